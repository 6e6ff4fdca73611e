package dev.shoal.hll;

/** Room outside the heap for bytes that are appended and later read at any position. */
public interface SpillSpace extends AutoCloseable {
    long size();

    void write(byte[] bytes, int offset, int length);

    /** Copies at least one byte from a position below {@link #size()}, and returns how many. */
    int read(long position, byte[] into, int offset, int length);

    @Override
    void close();
}
