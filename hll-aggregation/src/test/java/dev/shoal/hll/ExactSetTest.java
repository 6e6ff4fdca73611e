package dev.shoal.hll;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Set;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class ExactSetTest {
    private final SplittableRandom random = new SplittableRandom(2);

    @ParameterizedTest
    @EnumSource
    void countsAlikeInMemoryAndSpilled(Packing packing) {
        for (long bytes : new long[] {0, 3 << 20, 1 << 30}) {
            MemoryBudget budget = new MemoryBudget(bytes, HeapSpace::new);
            try (DistinctCounter counter = packing.newCounter(budget)) {
                for (int count : new int[] {300_000, 0, 1, 50}) {
                    Set<ByteBuffer> expected = new HashSet<>();
                    for (int i = 0; i < count; i++) {
                        ByteBuffer value = value(packing, random.nextInt(count));
                        counter.add(value.duplicate());
                        expected.add(value);
                    }
                    assertThat(counter.finish()).isEqualTo(expected.size());
                    assertThat(budget.free()).isEqualTo(bytes);
                }
            }
        }
    }

    @Test
    void partitionsThatAreStillTooLargeSpillAgain() {
        int count = 3_000_000;
        ByteBuffer batch = ByteBuffer.allocate(count * Long.BYTES);
        for (long i = 0; i < count; i++) {
            batch.putLong((i - count / 2) << 20);
        }
        try (DistinctCounter counter = Packing.EIGHT_BYTES.newCounter(new MemoryBudget(0, HeapSpace::new))) {
            counter.add(batch.flip());
            counter.add(batch.flip());
            assertThat(counter.finish()).isEqualTo(count);
        }
    }

    @Test
    void valuesLargerThanTheBudgetAreCounted() {
        int length = 5 << 20;
        try (DistinctCounter counter = Packing.LENGTH_PREFIXED.newCounter(new MemoryBudget(0, HeapSpace::new))) {
            for (int i = 0; i < 6; i++) {
                counter.add(ByteBuffer.allocate(4 + length).putInt(0, length).putInt(length, i % 3));
            }
            assertThat(counter.finish()).isEqualTo(3);
        }
    }

    @Test
    void nullIsNotCountedButTheEmptyValueIs() {
        try (DistinctCounter counter = Packing.LENGTH_PREFIXED.newCounter(new MemoryBudget(0, HeapSpace::new))) {
            counter.add(ByteBuffer.allocate(12).putInt(-1).putInt(0).putInt(0).flip());
            assertThat(counter.finish()).isEqualTo(1);
        }
    }

    @Test
    void batchIsCutAfterItsLastWholeValue() {
        ByteBuffer batch =
                ByteBuffer.allocate(17).putInt(-1).putInt(2).putShort((short) 7).putInt(3);
        int[] expected = {0, 0, 0, 0, 4, 4, 4, 4, 4, 4, 10, 10, 10, 10, 10, 10, 10, 17};
        for (int limit = 0; limit <= batch.capacity(); limit++) {
            assertThat(Packing.LENGTH_PREFIXED.wholeBytes(batch.clear().limit(limit)))
                    .isEqualTo(expected[limit]);
        }
        assertThat(Packing.EIGHT_BYTES.wholeBytes(batch.clear())).isEqualTo(16);
    }

    /** Even identifiers give dense values and odd ones scattered values. */
    private static ByteBuffer value(Packing packing, int id) {
        long bits = id % 2 == 0 ? id - 1000 : new SplittableRandom(id).nextLong();
        ByteBuffer value = ByteBuffer.allocate(32);
        return switch (packing) {
            case FOUR_BYTES -> value.putInt((int) bits).flip();
            case EIGHT_BYTES -> value.putLong(bits).flip();
            case SIXTEEN_BYTES -> value.putLong(id % 3).putLong(bits).flip();
            case LENGTH_PREFIXED -> value.putInt(id % 20).putLong(bits).clear().limit(4 + id % 20);
        };
    }
}
