package dev.shoal.hll;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import org.jspecify.annotations.Nullable;

/** An external sort of integers, for order statistics. It serves one group after another, and one thread at a time. */
public final class LongSorter implements AutoCloseable {
    private static final int INITIAL_CAPACITY = 64;

    /** Up to this capacity it reserves nothing, so that it makes progress when the budget is exhausted. */
    private static final int UNRESERVED_CAPACITY = 1 << 16;

    /** Bounds the time of one sort, during which nothing checks for cancellation. */
    private static final int MAX_CAPACITY = 1 << 23;

    private static final int MIN_RADIX_SORT_SIZE = 2048;
    private static final int DIGIT_BITS = 11;
    private static final int ENTRY_BYTES = 2 * Long.BYTES;
    private static final int BLOCK_BYTES = 4096;

    private final MemoryBudget budget;
    private final List<Run> runs = new ArrayList<>();
    private long[] values = new long[INITIAL_CAPACITY];
    private int valueCount;
    private long totalCount;
    private long reservedBytes;
    private @Nullable SpillSpace spillSpace;

    /** Receives each distinct value once, with the number of times that it was added. */
    public interface Visitor {
        void visit(long value, long count);
    }

    public LongSorter(MemoryBudget budget) {
        this.budget = budget;
    }

    public void add(long value) {
        if (valueCount == values.length) {
            growOrSpill();
        }
        values[valueCount++] = value;
        totalCount++;
    }

    public long size() {
        return totalCount;
    }

    /** Visits the values in ascending order, and forgets them. */
    public void drain(Visitor visitor) {
        if (runs.isEmpty()) {
            drainMemory(visitor);
        } else {
            spillRun();
            mergeRuns(visitor);
        }
        close();
    }

    @Override
    public void close() {
        valueCount = 0;
        totalCount = 0;
        runs.clear();
        if (reservedBytes > 0) {
            values = new long[INITIAL_CAPACITY];
            budget.release(reservedBytes);
            reservedBytes = 0;
        }
        if (spillSpace != null) {
            spillSpace.close();
            spillSpace = null;
        }
    }

    private void growOrSpill() {
        // The radix sort needs a second array of the same capacity.
        long addedBytes = values.length < UNRESERVED_CAPACITY ? 0 : 4L * values.length * Long.BYTES - reservedBytes;
        if (addedBytes == 0 || (values.length < MAX_CAPACITY && budget.tryReserve(addedBytes))) {
            reservedBytes += addedBytes;
            values = Arrays.copyOf(values, 2 * values.length);
        } else {
            spillRun();
        }
    }

    private void drainMemory(Visitor visitor) {
        long[] sorted = sortValues();
        for (int start = 0, end = 0; start < valueCount; start = end) {
            while (end < valueCount && sorted[end] == sorted[start]) {
                end++;
            }
            visitor.visit(sorted[start], end - start);
        }
        valueCount = 0;
    }

    /** Sorts by only those digits in which the values' distances from their minimum differ. */
    private long[] sortValues() {
        if (valueCount < MIN_RADIX_SORT_SIZE) {
            Arrays.sort(values, 0, valueCount);
            return values;
        }
        long minimum = Long.MAX_VALUE;
        long maximum = Long.MIN_VALUE;
        for (int i = 0; i < valueCount; i++) {
            minimum = Math.min(minimum, values[i]);
            maximum = Math.max(maximum, values[i]);
        }
        long[] source = values;
        long[] target = new long[valueCount];
        int mask = (1 << DIGIT_BITS) - 1;
        for (int shift = 0; shift < Long.SIZE && (maximum - minimum) >>> shift != 0; shift += DIGIT_BITS) {
            int[] starts = new int[mask + 2];
            for (int i = 0; i < valueCount; i++) {
                starts[((int) ((source[i] - minimum) >>> shift) & mask) + 1]++;
            }
            for (int digit = 1; digit <= mask; digit++) {
                starts[digit] += starts[digit - 1];
            }
            for (int i = 0; i < valueCount; i++) {
                target[starts[(int) ((source[i] - minimum) >>> shift) & mask]++] = source[i];
            }
            long[] sorted = target;
            target = source;
            source = sorted;
        }
        return source;
    }

    private void spillRun() {
        SpillSpace space = spillSpace == null ? budget.newSpillSpace() : spillSpace;
        spillSpace = space;
        long start = space.size();
        ByteBuffer entry = ByteBuffer.allocate(ENTRY_BYTES);
        drainMemory((value, count) ->
                space.write(entry.clear().putLong(value).putLong(count).array(), 0, ENTRY_BYTES));
        runs.add(new Run(space, start, space.size()));
    }

    private void mergeRuns(Visitor visitor) {
        PriorityQueue<Run> queue = new PriorityQueue<>(Comparator.comparingLong(run -> run.value));
        for (Run run : runs) {
            if (run.advance()) {
                queue.add(run);
            }
        }
        while (!queue.isEmpty()) {
            long value = queue.element().value;
            long count = 0;
            while (!queue.isEmpty() && queue.element().value == value) {
                Run run = queue.remove();
                count += run.count;
                if (run.advance()) {
                    queue.add(run);
                }
            }
            visitor.visit(value, count);
        }
    }

    /** A cursor over spilled pairs of value and count, in ascending order. */
    private static final class Run {
        private final SpillSpace space;
        private final long end;
        private final ByteBuffer block = ByteBuffer.allocate(BLOCK_BYTES).limit(0);
        private long position;
        private long value;
        private long count;

        Run(SpillSpace space, long start, long end) {
            this.space = space;
            this.position = start;
            this.end = end;
        }

        boolean advance() {
            if (!block.hasRemaining()) {
                int size = (int) Math.min(BLOCK_BYTES, end - position);
                if (size == 0) {
                    return false;
                }
                for (int readCount = 0; readCount < size; ) {
                    readCount += space.read(position + readCount, block.array(), readCount, size - readCount);
                }
                position += size;
                block.position(0).limit(size);
            }
            value = block.getLong();
            count = block.getLong();
            return true;
        }
    }
}
