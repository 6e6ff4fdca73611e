package dev.shoal.hll;

import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * A set of integers: an open-addressing table of 64-bit bitmaps, keyed by all but a value's low six bits. Dense values,
 * such as most identifiers, take a few bits each and stay in the processor's cache.
 */
final class LongSet extends ExactSet {
    private static final int FIRST_SLOTS = 16;
    private static final int MAX_SLOTS = 1 << 28;
    private static final int SLOT_BYTES = 2 * Long.BYTES;

    /** Pairs of key and bitmap. A slot is free while its bitmap is 0. */
    private long[] table = new long[2 * FIRST_SLOTS];

    private int usedSlots;

    LongSet(Packing packing, MemoryBudget budget) {
        super(packing, budget);
    }

    @Override
    public void add(ByteBuffer batch) {
        boolean wide = packing == Packing.EIGHT_BYTES;
        while (batch.hasRemaining()) {
            long value = wide ? batch.getLong() : batch.getInt();
            put(value >>> 6, 1L << (value & 63));
        }
    }

    @Override
    long size() {
        long size = 0;
        for (int at = 1; at < table.length; at += 2) {
            size += Long.bitCount(table[at]);
        }
        return size;
    }

    @Override
    void spillEntries() {
        for (int at = 0; at < table.length; at += 2) {
            if (table[at + 1] != 0) {
                spillTo(hash(table[at]), SLOT_BYTES).putLong(table[at]).putLong(table[at + 1]);
            }
        }
    }

    @Override
    void addEntries(ByteBuffer block) {
        while (block.hasRemaining()) {
            put(block.getLong(), block.getLong());
        }
    }

    @Override
    void reset() {
        table = new long[2 * FIRST_SLOTS];
        usedSlots = 0;
    }

    private void put(long key, long bits) {
        int at = find(key);
        long old = table[at + 1];
        table[at + 1] = old | bits;
        if (old == 0) {
            table[at] = key;
            if (++usedSlots > table.length / 4) {
                makeRoom();
            }
        }
    }

    /** Where the key is, or else the free slot where it belongs. */
    private int find(long key) {
        int mask = table.length - 2;
        int at = (int) (hash(key) >>> Integer.SIZE) & mask;
        while (table[at] != key && table[at + 1] != 0) {
            at = (at + 2) & mask;
        }
        return at;
    }

    private void makeRoom() {
        long[] old = table;
        int slots = old.length / 2;
        // While the table doubles, the old one is alive too.
        if (slots < MAX_SLOTS && mayHold(3L * slots * SLOT_BYTES)) {
            table = new long[2 * old.length];
            for (int from = 0; from < old.length; from += 2) {
                if (old[from + 1] != 0) {
                    int to = find(old[from]);
                    table[to] = old[from];
                    table[to + 1] = old[from + 1];
                }
            }
        } else {
            spillEntries();
            Arrays.fill(table, 0);
            usedSlots = 0;
        }
    }

    private long hash(long key) {
        return mix(key ^ seed);
    }
}
