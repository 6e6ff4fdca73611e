package dev.shoal.router.protocol;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.Charset;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Splits a byte stream into messages (a type byte, an int32 length that counts itself, a body) and reads the current one
 * in place. Bytes are either pulled from a stream or pushed by {@link #append}.
 */
public final class MessageReader {
    /** The type of a startup packet, which has no type byte. */
    public static final char STARTUP = 0;

    /** PostgreSQL's limit. */
    public static final int MAX_MESSAGE_BYTES = (1 << 30) - 1;

    private static final int MIN_OVERFLOW_BYTES = 1 << 20;

    /** Collects the bodies of large messages, and decides whether they may enter the heap. */
    public interface Overflow {
        void begin(char type, int length);

        void write(byte[] bytes, int offset, int length);

        /** Gives the body, or throws the refusal. */
        byte[] end();
    }

    private final int capacity;
    private int maxLength;
    private boolean startup;
    private byte[] buffer;
    private int filled;
    private char type;
    private int position;
    private int end;

    private @Nullable Overflow overflow;
    private int overflowing;
    private @Nullable ShoalException refusal;

    public MessageReader(int capacity, int maxLength) {
        this.capacity = capacity;
        this.maxLength = maxLength;
        this.buffer = new byte[capacity];
    }

    /** Sets the framing and the maximum length of the following messages. */
    public void expect(boolean startupPackets, int newMaxLength) {
        startup = startupPackets;
        maxLength = newMaxLength;
    }

    /** Takes ordinary messages of any length from the next one on, the large ones through an overflow. */
    public void expect(Overflow largeMessages) {
        expect(false, MAX_MESSAGE_BYTES);
        overflow = largeMessages;
    }

    /** Moves to the next message if all of it is buffered. */
    public boolean next() {
        refusal = null;
        if (overflow != null && overflowing > 0) {
            return transferToOverflow(overflow);
        }
        int header = startup ? 4 : 5;
        if (filled - end < header) {
            ensureCapacity(header);
            return false;
        }
        int length = Bytes.int32(buffer, end + header - 4);
        if (length < 4) {
            throw violation("invalid message length").fatal();
        }
        if (length > maxLength) {
            throw ShoalException.of(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "a message of " + length + " bytes is past the limit of " + maxLength)
                    .fatal();
        }
        if (overflow != null && length > MIN_OVERFLOW_BYTES) {
            type = (char) (buffer[end] & 0xff);
            end += header;
            overflowing = length - 4;
            overflow.begin(type, overflowing);
            return transferToOverflow(overflow);
        }
        int total = length + header - 4;
        if (filled - end < total) {
            ensureCapacity(total);
            return false;
        }
        type = startup ? STARTUP : (char) (buffer[end] & 0xff);
        position = end + header;
        end += total;
        return true;
    }

    /** Nothing past a large message is read until it is whole, so all that is buffered belongs to it. */
    private boolean transferToOverflow(Overflow target) {
        target.write(buffer, end, filled - end);
        overflowing -= filled - end;
        position = 0;
        end = 0;
        filled = 0;
        if (overflowing > 0) {
            return false;
        }
        try {
            buffer = target.end();
            filled = buffer.length;
            end = filled;
        } catch (ShoalException e) {
            refusal = e;
        }
        return true;
    }

    /** Throws if the current message was refused, in which case it has only its type. */
    public void checkAccepted() {
        if (refusal != null) {
            throw refusal;
        }
    }

    private int getRequiredCapacity() {
        return overflowing > 0 ? Math.min(overflowing, buffer.length) - filled : buffer.length - filled;
    }

    /** Moves to the next message, waiting for it. False at the end of the stream. */
    public boolean next(InputStream in) throws IOException {
        while (!next()) {
            if (!fill(in)) {
                return false;
            }
        }
        return true;
    }

    /** Reads once, after {@link #next()} has returned false. False at the end of the stream. */
    public boolean fill(InputStream in) throws IOException {
        int count = in.read(buffer, filled, getRequiredCapacity());
        filled += Math.max(count, 0);
        return count >= 0;
    }

    /** Takes as many bytes as fit, after {@link #next()} has returned false, and returns how many. */
    public int append(byte[] bytes, int offset, int length) {
        int count = Math.min(length, getRequiredCapacity());
        System.arraycopy(bytes, offset, buffer, filled, count);
        filled += count;
        return count;
    }

    /** A message that outgrows the buffer gets an array of its own, which is never written again. */
    private void ensureCapacity(int needed) {
        int size = Math.max(capacity, needed);
        if (end == 0 && buffer.length == size) {
            return;
        }
        byte[] target = size == capacity && buffer.length == capacity ? buffer : allocate(size);
        System.arraycopy(buffer, end, target, 0, filled - end);
        buffer = target;
        filled -= end;
        position = 0;
        end = 0;
    }

    private static byte[] allocate(int size) {
        try {
            return new byte[size];
        } catch (OutOfMemoryError e) {
            throw ShoalException.of(
                            SqlState.OUT_OF_MEMORY, "the router has no memory for a message of " + size + " bytes")
                    .with(ShoalException.HINT, "Give the router a larger heap.")
                    .fatal();
        }
    }

    public char type() {
        return type;
    }

    /** The type of the message after this one if it has begun to arrive, else -1. */
    public int peekType() {
        return end < filled ? buffer[end] & 0xff : -1;
    }

    public byte[] array() {
        return buffer;
    }

    public int position() {
        return position;
    }

    public int remaining() {
        return end - position;
    }

    /** An array that outlives the message, holding its unread part as its last {@link #remaining()} bytes. */
    public byte[] retain() {
        return buffer.length > capacity ? buffer : Arrays.copyOfRange(buffer, position, end);
    }

    /** Skips {@code count} bytes and returns their offset. */
    public int skip(int count) {
        if (count < 0 || count > remaining()) {
            checkAccepted();
            throw violation("insufficient data left in message");
        }
        position += count;
        return position - count;
    }

    public char int8() {
        return (char) (buffer[skip(1)] & 0xff);
    }

    public int uint16() {
        return Bytes.int16(buffer, skip(2)) & 0xffff;
    }

    public int int32() {
        return Bytes.int32(buffer, skip(4));
    }

    public String string(Charset charset) {
        int length = stringLength();
        return new String(buffer, skip(length + 1), length, charset);
    }

    /** A string in which bytes that the encoding forbids are an error, as they are in SQL. */
    public String validString(Charset charset) {
        int length = stringLength();
        return Encodings.decode(buffer, skip(length + 1), length, charset);
    }

    private int stringLength() {
        for (int at = position; at < end; at++) {
            if (buffer[at] == 0) {
                return at - position;
            }
        }
        checkAccepted();
        throw violation("invalid string in message");
    }

    public static ShoalException violation(String message) {
        return ShoalException.of(SqlState.PROTOCOL_VIOLATION, message);
    }
}
