package dev.shoal.router.executor.copy;

import dev.shoal.router.protocol.SpillBuffer;
import java.util.Arrays;

/** Consecutive rows in one buffer, without their line breaks, that are routed together. */
final class RowChunk {
    static final int CAPACITY = 8192;
    private static final int MAX_COPIED = 16 << 20;

    final int[] starts = new int[CAPACITY];
    final int[] ends = new int[CAPACITY];
    final long[] lines = new long[CAPACITY];
    byte[] bytes = {};
    int size;
    int rows;

    void addRow(int start, int end, long line) {
        starts[rows] = start;
        ends[rows] = end;
        lines[rows++] = line;
    }

    void append(byte[] more, int offset, int length) {
        if (length > bytes.length - size) {
            grow(Math.max(size + length, size + size / 2));
        }
        System.arraycopy(more, offset, bytes, size, length);
        size += length;
    }

    /** A huge row waits on disk meanwhile, since the heap may not hold the old buffer beside the new. */
    private void grow(int capacity) {
        if (size <= MAX_COPIED) {
            bytes = Arrays.copyOf(bytes, capacity);
            return;
        }
        try (SpillBuffer aside = new SpillBuffer()) {
            aside.write(bytes, 0, size);
            bytes = new byte[0];
            bytes = new byte[capacity];
            aside.readFully(bytes, size);
        }
    }

    /** Forgets the bytes before a position. */
    void discard(int before) {
        System.arraycopy(bytes, before, bytes, 0, size - before);
        size -= before;
    }
}
