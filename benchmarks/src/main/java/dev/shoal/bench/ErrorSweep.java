package dev.shoal.bench;

import dev.shoal.bench.harness.Profile;
import dev.shoal.bench.harness.TimedOperation.Sample;
import dev.shoal.bench.report.Chart;
import dev.shoal.bench.report.ProgressBar;
import dev.shoal.bench.report.Report;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import dev.shoal.local.client.QueryResult;
import java.sql.Connection;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Runs distinct counts at several error rates, and holds each estimate against the exact count. */
final class ErrorSweep {
    /**
     * @param sql its last column is a count, and any before it name a group
     * @param known the true count, where it follows from the data
     */
    record Count(String label, String sql, OptionalLong known) {
        /** Over the table {@code test}, whose ids go from 1 to {@code rows}. */
        static Count ofCardinality(long values, long rows) {
            long count = Math.min(values, rows);
            return new Count(
                    count + " values", "SELECT count(DISTINCT id % " + count + ") FROM test", OptionalLong.of(count));
        }
    }

    private record Estimate(long value, long truth) {
        double error() {
            return (double) (value - truth) / Math.max(1, truth);
        }
    }

    private final List<Double> rates;
    private final Report report = new Report(
            new Chart("Error of count(DISTINCT) in percent, by the rate that was asked for"),
            List.of("query", "rate", "estimate", "true count", "error %", "ms", "bytes moved"));
    private int estimates;
    private int withinRate;

    /** The exact count always runs, and first. */
    ErrorSweep(List<Double> rates) {
        if (!rates.stream().allMatch(rate -> rate >= 0 && rate <= 1)) {
            throw new IllegalArgumentException("an error rate must lie between 0 and 1");
        }
        this.rates = rates.stream().filter(rate -> rate > 0).toList();
    }

    Report run(Login login, List<Count> counts) throws Exception {
        try (Connection connection = login.connect();
                ProgressBar progress = new ProgressBar("Counting", counts.size() * (rates.size() + 1L))) {
            for (Count count : counts) {
                Map<List<String>, Long> truth = Map.of();
                for (int i = 0; i <= rates.size(); i++) {
                    double rate = i == 0 ? 0 : rates.get(i - 1);
                    Jdbc.execute(connection, "SET citus.count_distinct_error_rate = " + rate);
                    // The profile's run also warms the caches for the timed one.
                    long bytes = Profile.of(connection, count.sql()).networkBytes();
                    Sample sample = Sample.time(() -> QueryResult.of(connection, count.sql()));
                    Map<List<String>, Long> answer = countsByGroup(sample.answer());
                    if (rate == 0) {
                        truth = count.known().isPresent()
                                ? Map.of(List.of(), count.known().getAsLong())
                                : answer;
                    }
                    add(count.label(), rate, compare(answer, truth), sample.seconds(), bytes);
                    progress.advance(1);
                }
            }
        }
        report.note(withinRate + " of " + estimates
                + " estimates lie within their rate. The promise is 90% over many counts.");
        return report;
    }

    /** The row of a grouped query is its worst group, and a note gives the distribution over all groups. */
    private void add(String label, double rate, List<Estimate> groups, double seconds, long bytes) {
        Estimate worst = groups.stream()
                .max(Comparator.comparingDouble(estimate -> Math.abs(estimate.error())))
                .orElseThrow(() -> new IllegalArgumentException("the query gives no rows"));
        report.add(List.of(label, rate, worst.value(), worst.truth(), 100 * worst.error(), 1000 * seconds, bytes));
        if (rate > 0) {
            report.chart().add(label, "rate " + Report.round(rate), 100 * Math.abs(worst.error()));
            if (groups.size() > 1) {
                report.note(describeDistribution(label, rate, groups));
            }
            estimates += groups.size();
            withinRate += (int) groups.stream()
                    .filter(estimate -> Math.abs(estimate.error()) <= rate)
                    .count();
        } else if (worst.error() != 0) {
            report.fault("the exact count of " + label + " gave " + worst.value());
        }
    }

    private static String describeDistribution(String label, double rate, List<Estimate> groups) {
        double[] errors = groups.stream()
                .mapToDouble(estimate -> Math.abs(estimate.error()))
                .sorted()
                .toArray();
        String percentiles = IntStream.of(50, 90, 99, 100)
                .mapToObj(percentile -> "p%d %s%%"
                        .formatted(
                                percentile,
                                Report.round(100
                                        * errors[(int) Math.ceilDiv((long) percentile * errors.length, 100) - 1])))
                .collect(Collectors.joining(", "));
        long withinRateCount =
                Arrays.stream(errors).filter(error -> error <= rate).count();
        return "%s at rate %s: %d of %d groups lie within the rate; absolute errors %s."
                .formatted(label, Report.round(rate), withinRateCount, errors.length, percentiles);
    }

    private static List<Estimate> compare(Map<List<String>, Long> answer, Map<List<String>, Long> truth) {
        return answer.entrySet().stream()
                .filter(group -> truth.containsKey(group.getKey()))
                .map(group -> new Estimate(group.getValue(), truth.getOrDefault(group.getKey(), 0L)))
                .toList();
    }

    private static Map<List<String>, Long> countsByGroup(QueryResult result) {
        if (result.columns().isEmpty() || !result.columns().getLast().endsWith(" int8")) {
            throw new IllegalArgumentException(
                    "the query's last column must be a count, but its columns are " + result.columns());
        }
        Map<List<String>, Long> counts = new HashMap<>();
        result.rows().stream()
                .filter(row -> row.getLast() != null)
                .forEach(row -> counts.put(row.subList(0, row.size() - 1), Long.valueOf(row.getLast())));
        return counts;
    }
}
