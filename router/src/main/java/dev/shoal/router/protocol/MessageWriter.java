package dev.shoal.router.protocol;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;

/** Writes messages through a buffer of fixed size, so each one states its length first. Failures are unchecked. */
public final class MessageWriter {
    private final byte[] buffer;
    private OutputStream out;
    private int length;
    private long drained;

    public MessageWriter(OutputStream out, int capacity) {
        this.out = out;
        this.buffer = new byte[capacity];
    }

    /** Continues on another stream, as when TLS begins. */
    public void redirect(OutputStream newOut) {
        flush();
        out = newOut;
    }

    public MessageWriter begin(char type, int bodyLength) {
        return int8(type).int32(bodyLength + 4);
    }

    public void message(char type, byte[] body, int offset, int bodyLength) {
        begin(type, bodyLength).bytes(body, offset, bodyLength);
    }

    /** A message whose body is one string. */
    public void message(char type, String text, Charset charset) {
        byte[] bytes = text.getBytes(charset);
        begin(type, bytes.length + 1).string(bytes);
    }

    public MessageWriter int8(int value) {
        ensureCapacity(1);
        buffer[length++] = (byte) value;
        return this;
    }

    public MessageWriter int16(int value) {
        ensureCapacity(2);
        Bytes.putInt16(buffer, length, value);
        length += 2;
        return this;
    }

    public MessageWriter int32(int value) {
        ensureCapacity(4);
        Bytes.putInt32(buffer, length, value);
        length += 4;
        return this;
    }

    /** The bytes and a terminating zero. */
    public MessageWriter string(byte[] bytes) {
        return bytes(bytes, 0, bytes.length).int8(0);
    }

    public MessageWriter bytes(byte[] bytes, int offset, int count) {
        ensureCapacity(count);
        if (count > buffer.length) {
            send(bytes, offset, count);
        } else {
            System.arraycopy(bytes, offset, buffer, length, count);
            length += count;
        }
        return this;
    }

    public void bytes(SpillBuffer spool) {
        for (long at = 0; at < spool.size(); ) {
            ensureCapacity(1);
            int count = spool.read(at, buffer, length, buffer.length - length);
            length += count;
            at += count;
        }
    }

    /** How many bytes were ever written. */
    public long position() {
        return drained + length;
    }

    /** How many more bytes can be written before any are sent. */
    public int getFreeByteCount() {
        return buffer.length - length;
    }

    /** Discards everything written since a position, unless some of it has left the buffer. */
    public boolean rewind(long position) {
        if (position < drained) {
            return false;
        }
        length = (int) (position - drained);
        return true;
    }

    public void flush() {
        if (length > 0) {
            int count = length;
            length = 0;
            send(buffer, 0, count);
        }
    }

    private void ensureCapacity(int count) {
        if (count > buffer.length - length) {
            flush();
        }
    }

    private void send(byte[] bytes, int offset, int count) {
        drained += count;
        try {
            out.write(bytes, offset, count);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
