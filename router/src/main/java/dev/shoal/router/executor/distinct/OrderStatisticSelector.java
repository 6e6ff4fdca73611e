package dev.shoal.router.executor.distinct;

import dev.shoal.hll.LongSorter;
import dev.shoal.hll.Packing;
import dev.shoal.router.plan.distinct.DistinctAggregate;
import dev.shoal.router.plan.distinct.OrderStatistic;
import java.nio.ByteBuffer;
import java.util.List;

/** Sorts the values of one group at a time, and selects their order statistics with the arithmetic of PostgreSQL's aggregates. */
final class OrderStatisticSelector implements AutoCloseable {
    private static final long NO_INDEX = Long.MAX_VALUE;

    private final DistinctAggregate.Ordered aggregate;
    private final List<OrderStatistic> statistics;
    private final double[] fractions;
    private final LongSorter sorter;
    private final boolean isWide;

    /** For each statistic: the index of the value that it needs, that value's key, and the index of its first occurrence. */
    private final long[] indexes;

    private final long[] keys;
    private final long[] firstIndexes;
    private long visitedCount;
    private long nextIndex;
    private long modeKey;
    private long modeCount;

    OrderStatisticSelector(DistinctAggregate.Ordered aggregate, double[] fractions, LongSorter sorter) {
        this.aggregate = aggregate;
        this.statistics = aggregate.statistics();
        this.fractions = fractions;
        this.sorter = sorter;
        this.isWide = aggregate.values().packing() == Packing.EIGHT_BYTES;
        this.indexes = new long[statistics.size()];
        this.keys = new long[statistics.size()];
        this.firstIndexes = new long[statistics.size()];
    }

    void add(ByteBuffer batch) {
        while (batch.hasRemaining()) {
            sorter.add(toKey(isWide ? batch.getLong() : batch.getInt()));
        }
    }

    /** Appends a field for each statistic, and forgets the values. */
    void finishGroup(RowBuilder results) {
        long count = sorter.size();
        for (int i = 0; i < indexes.length; i++) {
            indexes[i] = getIndex(statistics.get(i), count);
        }
        visitedCount = 0;
        nextIndex = 0;
        modeCount = 0;
        sorter.drain(this::visitKey);
        for (int i = 0; i < indexes.length; i++) {
            OrderStatistic statistic = statistics.get(i);
            boolean isFound = indexes[i] < count;
            switch (statistic.kind()) {
                case COUNT -> results.int8(count);
                case COUNT_BEFORE_OFFSET -> results.int8(isFound ? firstIndexes[i] : count);
                case PROPORTION -> {
                    double position = getFraction(statistic) * (double) (count - 1);
                    results.int8(Double.doubleToLongBits(isFound ? position - Math.floor(position) : 0));
                }
                case MODE -> appendValue(results, count > 0, modeKey);
                case VALUE_AT_OFFSET -> appendValue(results, isFound && firstIndexes[i] > 0, keys[i]);
                case DISCRETE_PERCENTILE, LOWER_NEIGHBOR, UPPER_NEIGHBOR -> appendValue(results, isFound, keys[i]);
            }
        }
    }

    private long getIndex(OrderStatistic statistic, long count) {
        return switch (statistic.kind()) {
            case COUNT, MODE -> NO_INDEX;
            case VALUE_AT_OFFSET, COUNT_BEFORE_OFFSET -> statistic.argument();
            case DISCRETE_PERCENTILE -> toIndex(statistic, Math.ceil(getFraction(statistic) * (double) count) - 1);
            case LOWER_NEIGHBOR, PROPORTION ->
                toIndex(statistic, Math.floor(getFraction(statistic) * (double) (count - 1)));
            case UPPER_NEIGHBOR -> toIndex(statistic, Math.ceil(getFraction(statistic) * (double) (count - 1)));
        };
    }

    /** The final aggregate rejects a fraction that is out of range. */
    private long toIndex(OrderStatistic statistic, double position) {
        double fraction = getFraction(statistic);
        return fraction >= 0 && fraction <= 1 ? Math.max(0, (long) position) : NO_INDEX;
    }

    private double getFraction(OrderStatistic statistic) {
        return fractions[(int) statistic.argument()];
    }

    private void visitKey(long key, long count) {
        if (count > modeCount) {
            modeKey = key;
            modeCount = count;
        }
        long start = visitedCount;
        visitedCount += count;
        if (nextIndex < visitedCount) {
            nextIndex = NO_INDEX;
            for (int i = 0; i < indexes.length; i++) {
                if (indexes[i] >= visitedCount) {
                    nextIndex = Math.min(nextIndex, indexes[i]);
                } else if (indexes[i] >= start) {
                    keys[i] = key;
                    firstIndexes[i] = start;
                }
            }
        }
    }

    /** Returns an integer whose ascending order is that of the aggregate. Every NaN becomes the one above infinity. */
    private long toKey(long bits) {
        long key = aggregate.isFloat() ? flipIfNegative(Double.doubleToLongBits(Double.longBitsToDouble(bits))) : bits;
        return aggregate.isDescending() ? ~key : key;
    }

    private void appendValue(RowBuilder results, boolean isPresent, long key) {
        long ascending = aggregate.isDescending() ? ~key : key;
        if (!isPresent) {
            results.bytes(null);
        } else if (isWide) {
            results.int8(aggregate.isFloat() ? flipIfNegative(ascending) : ascending);
        } else {
            results.int4((int) ascending);
        }
    }

    /** Maps the bits of a double to an integer of the same order, and back. */
    private static long flipIfNegative(long bits) {
        return bits < 0 ? bits ^ Long.MAX_VALUE : bits;
    }

    @Override
    public void close() {
        sorter.close();
    }
}
