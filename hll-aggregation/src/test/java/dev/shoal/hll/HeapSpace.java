package dev.shoal.hll;

import java.io.ByteArrayOutputStream;

/** Spill space that, like a file, may return fewer bytes than were asked for. */
final class HeapSpace implements SpillSpace {
    private final Buffer buffer = new Buffer();

    @Override
    public long size() {
        return buffer.size();
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        buffer.write(bytes, offset, length);
    }

    @Override
    public int read(long position, byte[] into, int offset, int length) {
        int count = Math.min(length, 200);
        System.arraycopy(buffer.array(), (int) position, into, offset, count);
        return count;
    }

    @Override
    public void close() {}

    private static final class Buffer extends ByteArrayOutputStream {
        byte[] array() {
            return buf;
        }
    }
}
