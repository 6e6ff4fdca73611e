package dev.shoal.bench.harness;

import dev.shoal.bench.harness.Outcome.Failed;
import dev.shoal.bench.harness.Outcome.Timed;
import dev.shoal.bench.harness.Target.Kind;
import dev.shoal.bench.report.Chart;
import dev.shoal.bench.report.Report;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Lays outcomes out as a report of ratios. Numbered queries such as {@code tpch/q1} also get a total. */
final class Comparison {
    private static final int MIN_ROWS_FOR_MEAN = 5;
    private static final Pattern NUMBERED = Pattern.compile("(.*)/q\\d+");

    private final List<Kind> rivals;
    private final Report report;
    private final Map<String, DoubleSummaryStatistics> logRatiosByGroup = new LinkedHashMap<>();
    private final Map<String, List<Map<Kind, Outcome>>> series = new LinkedHashMap<>();

    Comparison(boolean withPeer, int runs) {
        rivals = withPeer ? List.of(Kind.PEER, Kind.POSTGRES) : List.of(Kind.POSTGRES);
        List<String> columns = new ArrayList<>(List.of("work", "unit", Kind.SHOAL.toString()));
        rivals.forEach(rival -> columns.addAll(List.of(rival.toString(), "x " + rival, "spread to " + rival)));
        report = new Report(
                Chart.ofRatios("Shoal's speed as a multiple of the other's (log scale; to the right, Shoal is faster)"),
                columns);
        report.note(
                "Best of %d runs after a warm-up; work of over %d s ran once. A ratio above 1 means that Shoal is faster."
                        .formatted(runs, ComparisonRunner.TIME_BUDGET.toSeconds()));
        report.note("A spread goes from Shoal's worst run against the other's best to the reverse.");
    }

    /** Returns the row as a line of progress. */
    String add(Workload workload, Map<Kind, Outcome> outcomes) {
        outcomes.forEach((kind, outcome) -> {
            if (outcome instanceof Failed(String verdict, String reason)) {
                String message = "%s on %s %s: %s".formatted(workload.name(), kind, verdict, reason);
                if (kind == Kind.PEER) {
                    report.note(message.lines().findFirst().orElseThrow());
                } else {
                    report.fault(message);
                }
            }
        });
        for (Kind rival : rivals) {
            if (outcomes.get(Kind.SHOAL) instanceof Timed ours && outcomes.get(rival) instanceof Timed theirs) {
                String group = workload.name().replaceFirst("/.*", "/") + " against " + rival;
                logRatiosByGroup
                        .computeIfAbsent(group, key -> new DoubleSummaryStatistics())
                        .accept(Math.log(theirs.best() / ours.best()));
            }
        }
        Matcher numbered = NUMBERED.matcher(workload.name());
        if (numbered.matches() && outcomes.values().stream().allMatch(Timed.class::isInstance)) {
            series.computeIfAbsent(numbered.group(1), name -> new ArrayList<>()).add(outcomes);
        }
        return addRow(workload.name(), workload.work().isThroughput(), outcomes);
    }

    Report finish() {
        series.forEach((name, rows) -> {
            Map<Kind, Outcome> totals = new EnumMap<>(Kind.class);
            rows.forEach(row ->
                    row.forEach((kind, outcome) -> totals.merge(kind, outcome, (a, b) -> ((Timed) a).plus((Timed) b))));
            addRow(name + "/the " + rows.size() + " that all answer", false, totals);
        });
        logRatiosByGroup.forEach((group, logRatios) -> {
            if (logRatios.getCount() >= MIN_ROWS_FOR_MEAN) {
                report.note("Geometric mean of the %d rows of %s: %s."
                        .formatted(logRatios.getCount(), group, Report.round(Math.exp(logRatios.getAverage()))));
            }
        });
        return report;
    }

    private String addRow(String name, boolean throughput, Map<Kind, Outcome> outcomes) {
        Outcome shoal = Objects.requireNonNull(outcomes.get(Kind.SHOAL));
        String unit = throughput ? "per s" : "ms";
        List<String> cells = new ArrayList<>(List.of(name, unit, figure(shoal, throughput)));
        StringBuilder progress = new StringBuilder(name + " (" + unit + "): Shoal " + cells.getLast());
        for (Kind kind : rivals) {
            Outcome rival = Objects.requireNonNull(outcomes.get(kind));
            cells.add(figure(rival, throughput));
            progress.append(", ").append(kind).append(' ').append(cells.getLast());
            if (shoal instanceof Timed ours && rival instanceof Timed theirs) {
                double ratio = theirs.best() / ours.best();
                cells.add(Report.round(ratio));
                cells.add(Report.round(theirs.best() / ours.worst()) + " to "
                        + Report.round(theirs.worst() / ours.best()));
                report.chart().add(name, kind.toString(), ratio);
            } else {
                cells.addAll(List.of("", ""));
            }
        }
        report.add(cells);
        return progress.toString();
    }

    private static String figure(Outcome outcome, boolean throughput) {
        return switch (outcome) {
            case Timed timed -> Report.round(throughput ? 1 / timed.best() : timed.best() * 1000);
            case Failed failed -> failed.verdict();
        };
    }
}
