package dev.shoal.hll;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.SplittableRandom;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LongSorterTest {
    /** A budget of 0 makes it spill a run for every 65,536 values. */
    @ParameterizedTest
    @CsvSource({
        "0, 0, 0",
        "100, 60, 0",
        "5000, 63, 0",
        "5000, 0, 0",
        "200000, 0, 0",
        "200000, 52, 0",
        "200000, 30, 100000000"
    })
    void visitsEachValueOnceInAscendingOrder(int valueCount, int droppedBits, long budgetBytes) {
        MemoryBudget budget = new MemoryBudget(budgetBytes, HeapSpace::new);
        SplittableRandom random = new SplittableRandom(1);
        try (LongSorter sorter = new LongSorter(budget)) {
            for (int group = 0; group < 2; group++) {
                long[] values = random.longs(valueCount)
                        .map(value -> value >> droppedBits)
                        .toArray();
                LongStream.of(values).forEach(sorter::add);
                assertThat(sorter.size()).isEqualTo(valueCount);

                LongStream.Builder distinct = LongStream.builder();
                LongStream.Builder repeated = LongStream.builder();
                sorter.drain((value, count) -> {
                    distinct.add(value);
                    LongStream.range(0, count).forEach(copy -> repeated.add(value));
                });

                assertThat(repeated.build().toArray())
                        .isEqualTo(LongStream.of(values).sorted().toArray());
                assertThat(distinct.build().count())
                        .isEqualTo(LongStream.of(values).distinct().count());
                assertThat(budget.free()).isEqualTo(budgetBytes);
            }
        }
    }
}
