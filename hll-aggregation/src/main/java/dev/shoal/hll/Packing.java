package dev.shoal.hll;

import java.nio.ByteBuffer;

/** How values lie end to end in a batch. Two values are equal when their bytes are. */
public enum Packing {
    FOUR_BYTES(4),
    EIGHT_BYTES(8),
    SIXTEEN_BYTES(16),
    /** A 4-byte length before each value, as in a binary PostgreSQL array. A length of -1 is a NULL and not counted. */
    LENGTH_PREFIXED(0);

    private final int width;

    Packing(int width) {
        this.width = width;
    }

    /** A counter of values packed this way, which spills when the budget is spent. */
    public DistinctCounter newCounter(MemoryBudget budget) {
        return newSet(budget);
    }

    /** How many of the remaining bytes hold whole values, where the last value may have been cut off. */
    public int wholeBytes(ByteBuffer batch) {
        if (this != LENGTH_PREFIXED) {
            return batch.remaining() - batch.remaining() % width;
        }
        int at = batch.position();
        while (batch.limit() - at >= Integer.BYTES && batch.limit() - at - Integer.BYTES >= batch.getInt(at)) {
            at += Integer.BYTES + Math.max(0, batch.getInt(at));
        }
        return at - batch.position();
    }

    ExactSet newSet(MemoryBudget budget) {
        return switch (this) {
            case FOUR_BYTES, EIGHT_BYTES -> new LongSet(this, budget);
            case SIXTEEN_BYTES, LENGTH_PREFIXED -> new BytesSet(this, budget);
        };
    }

    /** The length of the next value, after moving past its prefix if it has one. */
    int nextLength(ByteBuffer batch) {
        return this == LENGTH_PREFIXED ? batch.getInt() : width;
    }
}
