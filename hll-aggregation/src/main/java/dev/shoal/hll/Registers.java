package dev.shoal.hll;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.stream.IntStream;

/** The registers of a sketch. While few are in use, reading and clearing them costs only as much as those few. */
final class Registers {
    private static final int PER_PACK = Byte.SIZE;
    private static final long HIGH_BITS = 0x8080808080808080L;
    private static final VarHandle EIGHT_RANKS =
            MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.BIG_ENDIAN);

    private final byte[] ranks;

    /** The registers in use, as long as they all fit. */
    private final int[] used;

    private int usedCount;

    Registers(Precision precision) {
        ranks = new byte[precision.registers()];
        used = new int[precision.registers() / 16];
    }

    int get(int index) {
        return ranks[index];
    }

    byte[] toArray() {
        return ranks.clone();
    }

    void raise(int index, int rank) {
        int old = ranks[index];
        if (rank > old) {
            ranks[index] = (byte) rank;
            if (old == 0 && isSparse()) {
                used[usedCount++] = index;
            }
        }
    }

    /** Raises every register from the storage format's FULL body, where five bytes hold eight registers. */
    void raiseAll(ByteBuffer packed) {
        usedCount = used.length;
        for (int first = 0; first < ranks.length; first += PER_PACK) {
            long pack = Integer.toUnsignedLong(packed.getInt()) << Byte.SIZE | Byte.toUnsignedLong(packed.get());
            // Spreads the eight ranks over eight bytes, and takes the maximum of each byte without a branch.
            pack = (pack & 0xfffff00000L) << 12 | (pack & 0xfffffL);
            pack = (pack & 0x000ffc00000ffc00L) << 6 | (pack & 0x000003ff000003ffL);
            pack = (pack & 0x03e003e003e003e0L) << 3 | (pack & 0x001f001f001f001fL);
            long old = (long) EIGHT_RANKS.get(ranks, first);
            long isOldKept = ((((old | HIGH_BITS) - pack) & HIGH_BITS) >>> 7) * 0xff;
            EIGHT_RANKS.set(ranks, first, (old & isOldKept) | (pack & ~isOldKept));
        }
    }

    /** The registers in use, in order, each as {@code index << 5 | rank}. */
    long[] words() {
        IntStream indexes = isSparse() ? Arrays.stream(used, 0, usedCount).sorted() : IntStream.range(0, ranks.length);
        return indexes.filter(index -> ranks[index] != 0)
                .mapToLong(index -> (long) index << Precision.REGISTER_WIDTH | ranks[index])
                .toArray();
    }

    double estimate() {
        int[] histogram = new int[Precision.MAX_RANK + 1];
        if (isSparse()) {
            histogram[0] = ranks.length - usedCount;
            for (int i = 0; i < usedCount; i++) {
                histogram[ranks[used[i]]]++;
            }
        } else {
            for (byte rank : ranks) {
                histogram[rank]++;
            }
        }
        return Estimator.estimate(histogram, ranks.length);
    }

    void clear() {
        if (isSparse()) {
            for (int i = 0; i < usedCount; i++) {
                ranks[used[i]] = 0;
            }
        } else {
            Arrays.fill(ranks, (byte) 0);
        }
        usedCount = 0;
    }

    private boolean isSparse() {
        return usedCount < used.length;
    }
}
