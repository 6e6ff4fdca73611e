package dev.shoal.it.generator;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The source of every choice. It records its draws, and a draw of 0 always makes the simplest choice, so replaying
 * fewer or lower draws gives a simpler statement.
 */
final class RandomSource {
    private final IntUnaryOperator source;
    private final List<Integer> draws = new ArrayList<>();

    private RandomSource(IntUnaryOperator source) {
        this.source = source;
    }

    static RandomSource seeded(long seed) {
        SplittableRandom generator = new SplittableRandom(seed);
        return new RandomSource(position -> generator.nextInt(Integer.MAX_VALUE));
    }

    static RandomSource replaying(List<Integer> draws) {
        return new RandomSource(position -> position < draws.size() ? draws.get(position) : 0);
    }

    List<Integer> getDraws() {
        return List.copyOf(draws);
    }

    int nextInt(int bound) {
        int draw = source.applyAsInt(draws.size()) % bound;
        draws.add(draw);
        return draw;
    }

    boolean nextChance(int percent) {
        return nextInt(100) >= 100 - percent;
    }

    <T> T pick(List<T> options) {
        return options.get(nextInt(options.size()));
    }

    String pick(String... options) {
        return pick(List.of(options));
    }

    /** The clause, or nothing. */
    String generateOptional(int percent, Supplier<String> clause) {
        return nextChance(percent) ? clause.get() : "";
    }

    /** From one to {@code maxCount} of them. */
    <T> List<T> generateList(int maxCount, Supplier<T> element) {
        return Stream.generate(element).limit(1 + nextInt(maxCount)).toList();
    }
}
