package dev.shoal.hll;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** A set of byte strings: the strings end to end in one array, and an open-addressing table of their positions. */
final class BytesSet extends ExactSet {
    private static final VarHandle LONGS = MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
    private static final int FIRST_SLOTS = 16;
    private static final int FIRST_BYTES = 256;
    private static final int MAX_BYTES = 1 << 30;
    private static final long HIGH_HALF = -1L << Integer.SIZE;

    /** The high half of a value's hash beside the position of its bytes, which is never 0. A free slot is 0. */
    private long[] table = new long[FIRST_SLOTS];

    /** Each value after its 4-byte length. */
    private ByteBuffer values = ByteBuffer.allocate(FIRST_BYTES);

    private int size;

    BytesSet(Packing packing, MemoryBudget budget) {
        super(packing, budget);
    }

    @Override
    public void add(ByteBuffer batch) {
        add(batch, packing);
    }

    @Override
    long size() {
        return size;
    }

    @Override
    void spillEntries() {
        for (int at = 0; at < values.position(); ) {
            int length = values.getInt(at);
            int entry = Integer.BYTES + length;
            spillTo(hash(values.array(), at + Integer.BYTES, length), entry).put(values.array(), at, entry);
            at += entry;
        }
    }

    @Override
    void addEntries(ByteBuffer block) {
        add(block, Packing.LENGTH_PREFIXED);
    }

    @Override
    void reset() {
        table = new long[FIRST_SLOTS];
        values = values.capacity() == FIRST_BYTES ? values.clear() : ByteBuffer.allocate(FIRST_BYTES);
        size = 0;
    }

    private void add(ByteBuffer batch, Packing layout) {
        while (batch.hasRemaining()) {
            int length = layout.nextLength(batch);
            if (length >= 0) {
                put(batch.array(), batch.arrayOffset() + batch.position(), length);
                batch.position(batch.position() + length);
            }
        }
    }

    private void put(byte[] bytes, int offset, int length) {
        long tag = hash(bytes, offset, length) & HIGH_HALF;
        for (int at = home(tag); table[at] != 0; at = next(at)) {
            int start = (int) table[at];
            if ((table[at] & HIGH_HALF) == tag
                    && values.getInt(start - Integer.BYTES) == length
                    && Arrays.equals(values.array(), start, start + length, bytes, offset, offset + length)) {
                return;
            }
        }
        if (size >= table.length / 2 || values.remaining() < Integer.BYTES + length) {
            makeRoom(Integer.BYTES + length);
        }
        values.putInt(length);
        place(tag | values.position());
        values.put(bytes, offset, length);
        size++;
    }

    private void place(long slot) {
        int at = home(slot);
        while (table[at] != 0) {
            at = next(at);
        }
        table[at] = slot;
    }

    private void makeRoom(int entry) {
        int slots = size >= table.length / 2 ? 2 * table.length : table.length;
        long capacity = values.remaining() < entry ? values.position() * 3L / 2 + entry : values.capacity();
        // While an array grows, the old one is alive too.
        long peak = (long) Long.BYTES * (slots + table.length / 2) + capacity + values.capacity();
        // A value of any size must fit in an empty table, or spilling would never end.
        if (size > 0 && (capacity > MAX_BYTES || !mayHold(peak))) {
            spillEntries();
            Arrays.fill(table, 0);
            size = 0;
            values = values.capacity() < entry ? ByteBuffer.allocate(entry) : values.clear();
            return;
        }
        if (capacity > values.capacity()) {
            values = ByteBuffer.allocate((int) capacity).put(values.flip());
        }
        if (slots > table.length) {
            long[] old = table;
            table = new long[slots];
            for (long slot : old) {
                if (slot != 0) {
                    place(slot);
                }
            }
        }
    }

    private int home(long slot) {
        return (int) (slot >>> Integer.SIZE) & (table.length - 1);
    }

    private int next(int at) {
        return (at + 1) & (table.length - 1);
    }

    private long hash(byte[] bytes, int offset, int length) {
        long hash = seed + length;
        int end = offset + length;
        int at = offset;
        for (; end - at >= Long.BYTES; at += Long.BYTES) {
            hash = mix(hash ^ (long) LONGS.get(bytes, at));
        }
        long rest = 0;
        for (; at < end; at++) {
            rest = rest << Byte.SIZE | (bytes[at] & 0xff);
        }
        return mix(mix(hash) ^ rest);
    }
}
