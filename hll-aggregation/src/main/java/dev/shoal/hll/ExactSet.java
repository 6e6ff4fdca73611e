package dev.shoal.hll;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * A hash table of values in bounded memory. When it may not grow, it moves its entries to partitions in a file and
 * starts afresh. Equal values meet in one partition, so the count is the sum of the partitions' counts.
 */
abstract sealed class ExactSet implements DistinctCounter permits LongSet, BytesSet {
    /** What a set may hold without asking the budget, so that it gets on however little is left. */
    private static final long ALLOWANCE = 1 << 20;

    private static final int PARTITIONS = 64;
    private static final int BLOCK_BYTES = 16 << 10;

    final Packing packing;
    final MemoryBudget budget;

    /** Random, so that neither chosen values nor the partition that they came from cluster in one part of the table. */
    final long seed = new SplittableRandom().nextLong();

    private long reserved;
    private @Nullable Partitions partitions;

    ExactSet(Packing packing, MemoryBudget budget) {
        this.packing = packing;
        this.budget = budget;
    }

    /** The number of values in the table. */
    abstract long size();

    /** Writes every entry of the table with {@link #spillTo}. */
    abstract void spillEntries();

    /** Adds entries as {@link #spillEntries} wrote them. */
    abstract void addEntries(ByteBuffer block);

    /** Empties the table and returns it to its first size. */
    abstract void reset();

    @Override
    public final long finish() {
        if (partitions == null) {
            long count = size();
            close();
            return count;
        }
        spillEntries();
        try (Partitions spilled = partitions) {
            partitions = null;
            close();
            long count = 0;
            for (int partition = 0; partition < PARTITIONS; partition++) {
                try (ExactSet part = packing.newSet(budget)) {
                    spilled.read(partition, part);
                    count += part.finish();
                }
            }
            return count;
        }
    }

    @Override
    public final void close() {
        reset();
        if (reserved > 0) {
            budget.release(reserved);
            reserved = 0;
        }
        if (partitions != null) {
            partitions.close();
            partitions = null;
        }
    }

    /** Whether the table may take this many bytes in all. */
    final boolean mayHold(long bytes) {
        long more = bytes - ALLOWANCE - reserved;
        if (more <= 0) {
            return true;
        }
        boolean granted = budget.tryReserve(more);
        if (granted) {
            reserved += more;
        }
        return granted;
    }

    /** A buffer with room for one entry, in the partition of its hash. */
    final ByteBuffer spillTo(long hash, int bytes) {
        if (partitions == null) {
            partitions = new Partitions(budget.newSpillSpace());
        }
        return partitions.room((int) hash & (PARTITIONS - 1), bytes);
    }

    /** MurmurHash3's finalizer: one-to-one, and every bit of the input reaches every bit of the result. */
    static long mix(long bits) {
        long mixed = (bits ^ bits >>> 33) * 0xff51afd7ed558ccdL;
        mixed = (mixed ^ mixed >>> 33) * 0xc4ceb9fe1a85ec53L;
        return mixed ^ mixed >>> 33;
    }

    private static final class Partitions implements AutoCloseable {
        private final BlockChains file;
        private final long[] chains = new long[PARTITIONS];
        private final ByteBuffer[] blocks = new ByteBuffer[PARTITIONS];

        Partitions(SpillSpace space) {
            file = new BlockChains(space);
            Arrays.fill(chains, BlockChains.EMPTY);
            Arrays.setAll(blocks, partition -> ByteBuffer.allocate(BLOCK_BYTES));
        }

        ByteBuffer room(int partition, int bytes) {
            ByteBuffer block = blocks[partition];
            if (block.remaining() < bytes) {
                chains[partition] = file.append(chains[partition], block.flip());
                int capacity = Math.max(BLOCK_BYTES, bytes);
                blocks[partition] = capacity == block.capacity() ? block.clear() : ByteBuffer.allocate(capacity);
            }
            return blocks[partition];
        }

        void read(int partition, ExactSet into) {
            into.addEntries(blocks[partition].flip());
            file.read(chains[partition], into::addEntries);
        }

        @Override
        public void close() {
            file.close();
        }
    }
}
