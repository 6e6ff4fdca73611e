package dev.shoal.router.executor.distinct;

import dev.shoal.hll.DistinctCounter;
import dev.shoal.hll.LongSorter;
import dev.shoal.hll.MemoryBudget;
import dev.shoal.hll.Sketch;
import dev.shoal.router.plan.distinct.DistinctAggregate;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** The state of one group at a time, for each distinct aggregate of a statement. */
final class DistinctAccumulators implements AutoCloseable {
    /** One budget for every statement in the process, so that many at once take no more heap than one. */
    private static final MemoryBudget BUDGET =
            new MemoryBudget(Runtime.getRuntime().maxMemory() / 4, BufferSpillSpace::new);

    private final List<DistinctCounter> counters = new ArrayList<>();
    private final List<OrderStatisticSelector> selectors = new ArrayList<>();
    private final int resultCount;
    private final RowBuilder results;

    /** @param fractions as {@link OrderStatistic#argument} indexes them, with NaN for NULL */
    DistinctAccumulators(List<DistinctAggregate> aggregates, double[] fractions) {
        int statisticCount = 0;
        for (DistinctAggregate aggregate : aggregates) {
            switch (aggregate) {
                case DistinctAggregate.Packed packed ->
                    counters.add(packed.packing().newCounter(BUDGET));
                case DistinctAggregate.Sketched sketched -> counters.add(new Sketch(sketched.precision()));
                case DistinctAggregate.Ordered ordered -> {
                    selectors.add(new OrderStatisticSelector(ordered, fractions, new LongSorter(BUDGET)));
                    statisticCount += ordered.statistics().size();
                }
            }
        }
        resultCount = counters.size() + statisticCount;
        results = new RowBuilder(resultCount);
    }

    List<DistinctCounter> getCounters() {
        return counters;
    }

    int getAggregateCount() {
        return counters.size() + selectors.size();
    }

    int getResultCount() {
        return resultCount;
    }

    /** Adds a sketch, or whole packed values. */
    void add(int aggregateIndex, ByteBuffer batch) {
        if (aggregateIndex < counters.size()) {
            counters.get(aggregateIndex).add(batch);
        } else {
            selectors.get(aggregateIndex - counters.size()).add(batch);
        }
    }

    /** Returns the group's results as the fields of a binary row, and starts the next group. */
    byte[] finishGroup() {
        for (DistinctCounter counter : counters) {
            results.int8(counter.finish());
        }
        for (OrderStatisticSelector selector : selectors) {
            selector.finishGroup(results);
        }
        return results.takeFields();
    }

    @Override
    public void close() {
        counters.forEach(DistinctCounter::close);
        selectors.forEach(OrderStatisticSelector::close);
    }
}
