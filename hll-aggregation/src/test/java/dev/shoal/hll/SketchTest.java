package dev.shoal.hll;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import net.agkn.hll.HLL;
import net.agkn.hll.HLLType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SketchTest {
    private final SplittableRandom random = new SplittableRandom(1);

    @ParameterizedTest
    @CsvSource({"1, 10", "0.1, 10", "0.05, 11", "0.01, 15", "0.005, 17"})
    void rateChoosesTheSmallestSketchThatKeepsThePromise(double rate, int log2m) {
        assertThat(Precision.forRate(rate)).contains(new Precision(log2m));
    }

    @ParameterizedTest
    @ValueSource(doubles = {0, 1e-300, 0.001, 0.004})
    void tooFineARateHasNoSketch(double rate) {
        assertThat(Precision.forRate(rate)).isEmpty();
    }

    @Test
    void smallCountsAreExact() {
        Sketch sketch = new Sketch(new Precision(10));
        for (int count = 0; count <= Precision.EXACT_LIMIT; count++) {
            long[] hashes = random.longs(count).toArray();
            sketch.add(asHashes(hashes));
            sketch.add(asStored(new Precision(10), hashes));
            assertThat(sketch.finish()).isEqualTo(count);
        }
    }

    @ParameterizedTest
    @ValueSource(doubles = {0.1, 0.05, 0.01, 0.005})
    void ninetyPercentOfEstimatesLieWithinTheRate(double rate) {
        Precision precision = Precision.forRate(rate).orElseThrow();
        Sketch sketch = new Sketch(precision);
        long hardest = precision.registers() * 5L / 2;
        for (long count : new long[] {1, 100, 257, 399, 1_000, 10_000, hardest, 1_000_000, 10_000_000}) {
            int trials = Math.clamp(40_000_000 / count, 10, 200);
            long within = LongStream.range(0, trials)
                    .filter(trial -> Math.abs(estimate(sketch, count) - count) <= rate * count)
                    .count();
            // The promise is about the long run: a sample may fall two standard errors short of it.
            assertThat((double) within / trials)
                    .as("share within the rate at %d values", count)
                    .isGreaterThanOrEqualTo(0.9 - 2 * Math.sqrt(0.9 * 0.1 / trials));
        }
    }

    @Test
    void estimateIsUnbiasedWhereTheClassicOneIsNot() {
        Sketch sketch = new Sketch(new Precision(14));
        long count = 5 << 13;
        double mean = LongStream.range(0, 400)
                .map(trial -> estimate(sketch, count))
                .average()
                .orElseThrow();
        assertThat(mean / count).isBetween(0.999, 1.001);
    }

    @ParameterizedTest
    @CsvSource({"10, 257", "10, 5000", "17, 300", "17, 3000", "17, 400000"})
    void everyEncodingGivesTheSameEstimate(int log2m, int count) {
        Precision precision = new Precision(log2m);
        Sketch sketch = new Sketch(precision);
        long[] hashes = random.longs(count).toArray();
        sketch.add(asHashes(hashes));
        long expected = sketch.finish();

        sketch.add(asLowHalves(precision, hashes));
        assertThat(sketch.finish()).isEqualTo(expected);
        sketch.add(asRanks(precision, hashes));
        assertThat(sketch.finish()).isEqualTo(expected);
        sketch.add(asStored(precision, hashes));
        assertThat(sketch.finish()).isEqualTo(expected);
        sketch.add(asHashes(Arrays.copyOfRange(hashes, 0, 100)));
        sketch.add(asStored(precision, Arrays.copyOfRange(hashes, 50, count)));
        assertThat(sketch.finish()).isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 256, 257, 3_000, 20_000, 400_000})
    void javaHllReadsTheStoredSketchAsItsOwn(int count) {
        long[] hashes = random.longs(count).toArray();
        Sketch sketch = new Sketch(Precision.FINEST);
        sketch.add(asHashes(hashes));
        byte[] stored = sketch.toBytes();
        long expected = sketch.finish();

        assertThat(HLL.fromBytes(stored).cardinality())
                .isEqualTo(HLL.fromBytes(asStored(Precision.FINEST, hashes).array())
                        .cardinality());
        sketch.add(ByteBuffer.wrap(stored));
        assertThat(sketch.finish()).isEqualTo(expected);
    }

    @Test
    void ranksAreThoseOfTheHashes() {
        Precision precision = new Precision(10);
        Sketch sketch = new Sketch(precision);
        sketch.add(asHashes(LongStream.range(0, 1024)
                .map(index -> index | 1L << (12 + index % 3))
                .toArray()));
        assertThat(sketch.ranks()).hasSize(1024).startsWith(3, 4, 5, 3);
        assertThat(sketch.lowestRank()).isEqualTo(3);
    }

    @Test
    void filterDropsOnlyHashesThatChangeNothing() {
        Precision precision = new Precision(12);
        long[] early = random.longs(50_000).toArray();
        long[] late = random.longs(500_000).toArray();
        Sketch sketch = new Sketch(precision);
        sketch.add(asHashes(early));
        sketch.add(asHashes(late));
        long expected = sketch.finish();

        sketch.add(asHashes(early));
        BitSet bitmap = BitSet.valueOf(sketch.createFilterBitmap());
        int mask = (precision.registers() << Sketch.FILTER_RANK_BITS) - 1;
        long[] passed = Arrays.stream(late)
                .filter(hash -> bitmap.get((int) hash & mask))
                .toArray();
        sketch.add(asHashes(passed));

        assertThat(sketch.finish()).isEqualTo(expected);
        assertThat(passed.length).isLessThan(late.length / 10);
    }

    @Test
    void sketchOfAnotherSizeIsRejected() {
        ByteBuffer other = asStored(new Precision(11), random.longs(5000).toArray());
        assertThatIllegalArgumentException().isThrownBy(() -> new Sketch(new Precision(12)).add(other));
    }

    private long estimate(Sketch sketch, long count) {
        for (long i = 0; i < count; i++) {
            sketch.addHash(random.nextLong());
        }
        return sketch.finish();
    }

    private static ByteBuffer asHashes(long[] hashes) {
        ByteBuffer batch = ByteBuffer.allocate(1 + Long.BYTES * hashes.length).put(Sketch.HASHES);
        Arrays.stream(hashes).forEach(batch::putLong);
        return batch.flip();
    }

    private static ByteBuffer asLowHalves(Precision precision, long[] hashes) {
        ByteBuffer batch = ByteBuffer.allocate(1 + Long.BYTES * hashes.length).put(Sketch.LOW_HALVES);
        for (long hash : hashes) {
            batch.putInt((int) hash);
            if ((int) hash >>> precision.log2m() == 0) {
                batch.putInt((int) (hash >>> Integer.SIZE));
            }
        }
        return batch.flip();
    }

    private static ByteBuffer asRanks(Precision precision, long[] hashes) {
        ByteBuffer batch = ByteBuffer.allocate(1 + 3 * hashes.length).put(Sketch.RANKS);
        for (long hash : hashes) {
            int word = precision.index(hash) << Precision.REGISTER_WIDTH | precision.rank(hash);
            batch.put((byte) (word >>> Short.SIZE)).putShort((short) word);
        }
        return batch.flip();
    }

    private static ByteBuffer asStored(Precision precision, long[] hashes) {
        int explicitUpTo256 = 9;
        HLL hll = new HLL(precision.log2m(), Precision.REGISTER_WIDTH, explicitUpTo256, true, HLLType.EMPTY);
        Arrays.stream(hashes).forEach(hll::addRaw);
        return ByteBuffer.wrap(hll.toBytes());
    }
}
