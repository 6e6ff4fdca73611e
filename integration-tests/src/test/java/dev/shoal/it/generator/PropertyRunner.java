package dev.shoal.it.generator;

import static java.util.stream.Collectors.joining;

import dev.shoal.it.generator.Verdict.Different;
import dev.shoal.it.generator.Verdict.Discarded;
import dev.shoal.it.generator.Verdict.Same;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Runs a trial for one seed after another, counts the verdicts, and reduces the first failures of each symptom. */
final class PropertyRunner {
    private static final int REPORTS_PER_SYMPTOM = 10;
    private static final int PROGRESS_INTERVAL = 2000;
    private static final int SHRINK_ATTEMPTS = 150;

    private final Supplier<Function<RandomSource, Verdict>> trialFactory;
    private final Map<String, Integer> same = new ConcurrentSkipListMap<>();
    private final Map<String, Integer> discarded = new ConcurrentSkipListMap<>();
    private final Map<String, Integer> different = new ConcurrentSkipListMap<>();
    private final List<String> reports = new CopyOnWriteArrayList<>();

    /** @param trialFactory gives each thread its trial */
    PropertyRunner(Supplier<Function<RandomSource, Verdict>> trialFactory) {
        this.trialFactory = trialFactory;
    }

    /** Continues until {@code count} statements are compared. Each depends on its own seed alone. */
    void run(long firstSeed, int count, int threadCount) {
        AtomicLong nextSeed = new AtomicLong(firstSeed);
        AtomicInteger started = new AtomicInteger();
        try (ExecutorService threads = Executors.newFixedThreadPool(threadCount)) {
            Stream.generate(trialFactory)
                    .limit(threadCount)
                    .map(trial -> CompletableFuture.runAsync(
                            () -> {
                                for (int number = started.incrementAndGet();
                                        number <= count;
                                        number = started.incrementAndGet()) {
                                    Verdict verdict;
                                    do {
                                        verdict = runTrial(trial, nextSeed.getAndIncrement());
                                    } while (verdict instanceof Discarded);
                                    if (number % PROGRESS_INTERVAL == 0) {
                                        System.out.printf(
                                                "%d of %d compared, %d different%n", number, count, total(different));
                                    }
                                }
                            },
                            threads))
                    .toList()
                    .forEach(CompletableFuture::join);
        }
    }

    private Verdict runTrial(Function<RandomSource, Verdict> trial, long seed) {
        RandomSource random = RandomSource.seeded(seed);
        Verdict verdict = trial.apply(random);
        switch (verdict) {
            case Same(String kind) -> same.merge(kind, 1, Integer::sum);
            case Discarded(String reason) -> discarded.merge(reason, 1, Integer::sum);
            case Different failure -> {
                if (different.merge(failure.symptom(), 1, Integer::sum) <= REPORTS_PER_SYMPTOM) {
                    String report = "seed " + seed + ", reduced: "
                            + shrink(trial, random.getDraws(), failure).report();
                    System.out.println(report);
                    reports.add(report);
                }
            }
        }
        return verdict;
    }

    List<String> reports() {
        return reports;
    }

    String formatSummary() {
        return formatSection("the same as PostgreSQL", same)
                + formatSection("different", different)
                + formatSection("discarded, as PostgreSQL rejects them", discarded);
    }

    /** Drops or zeroes runs of draws, and keeps each change that leaves the symptom in less text. */
    private Different shrink(Function<RandomSource, Verdict> trial, List<Integer> original, Different failure) {
        List<Integer> draws = original;
        Different best = failure;
        RandomSource chooser = RandomSource.seeded(0);
        for (int attempt = 0; attempt < SHRINK_ATTEMPTS; attempt++) {
            List<Integer> changed = new ArrayList<>(draws);
            int from = chooser.nextInt(draws.size());
            List<Integer> run = changed.subList(from, Math.min(draws.size(), from + (1 << chooser.nextInt(6))));
            if (chooser.nextChance(50)) {
                run.clear();
            } else {
                Collections.fill(run, 0);
            }
            RandomSource random = RandomSource.replaying(changed);
            if (!changed.equals(draws)
                    && trial.apply(random) instanceof Different smaller
                    && smaller.symptom().equals(failure.symptom())
                    && smaller.report().length() < best.report().length()) {
                best = smaller;
                draws = random.getDraws();
            }
        }
        return best;
    }

    private static String formatSection(String title, Map<String, Integer> counts) {
        return counts.entrySet().stream()
                .map(entry -> "%10d   %s%n".formatted(entry.getValue(), entry.getKey()))
                .collect(joining("", "%10d %s%n".formatted(total(counts), title), ""));
    }

    private static int total(Map<String, Integer> counts) {
        return counts.values().stream().mapToInt(Integer::intValue).sum();
    }
}
