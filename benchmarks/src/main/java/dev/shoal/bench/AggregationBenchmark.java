package dev.shoal.bench;

import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.LargeQuery;
import dev.shoal.bench.harness.Profile;
import dev.shoal.bench.harness.Table;
import dev.shoal.bench.harness.Testbed;
import dev.shoal.bench.harness.TimedOperation.Client;
import dev.shoal.bench.harness.TimedOperation.Sample;
import dev.shoal.bench.report.Chart;
import dev.shoal.bench.report.Report;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import dev.shoal.local.client.QueryResult;
import java.sql.Connection;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "aggregation",
        description =
                "Tabulates time and peak memory of hash and of sorted aggregation, by the number of groups and aggregates.")
final class AggregationBenchmark extends Benchmark {
    private static final int COLUMNS = 9;
    private static final double KILOBYTES_PER_MEGABYTE = 1024;

    @Option(names = "--rows", paramLabel = "N", description = "Rows to load.")
    private int rows = 1_000_000;

    @Option(
            names = "--groups",
            paramLabel = "N",
            split = ",",
            description = "Numbers of groups. A unique key always follows.")
    private List<Integer> groups = List.of(200, 20_000);

    @Option(
            names = "--aggregates",
            paramLabel = "9|27",
            split = ",",
            description = "9 is the sum of nine numeric columns, and 27 adds their max and avg.")
    private List<Integer> widths = List.of(COLUMNS, 3 * COLUMNS);

    private final Report report = new Report(
            new Chart("GROUP BY across shards, in seconds"),
            List.of(
                    "key",
                    "groups",
                    "aggregates",
                    "strategy",
                    "seconds",
                    "task MB",
                    "task disk MB",
                    "merge MB",
                    "merge disk MB"));

    @Override
    Report measure() throws Exception {
        requirePositive("--rows", rows);
        groups.forEach(count -> requirePositive("--groups", count));
        if (!List.of(COLUMNS, 3 * COLUMNS).containsAll(widths)) {
            throw new IllegalArgumentException("--aggregates takes 9, 27 or both");
        }
        Dataset data = Dataset.of(
                "measures",
                Table.generated(
                        "measures",
                        "id int, k int, " + eachColumn(i -> "v" + i + " numeric(12, 2)"),
                        "id",
                        rows,
                        "g, g, " + eachColumn(i -> Table.random(i, 1_000_000) + " * 0.01")));
        List<String> keys = Stream.concat(groups.stream().map(count -> "k % " + count), Stream.of("k", "id"))
                .toList();
        Testbed testbed = startTestbed(Testbed.FAST_SETTINGS);
        Login shoalLogin = data.loadInto(testbed.shoal());
        Login postgresLogin = data.loadInto(testbed.postgres());
        try (Connection shoal = shoalLogin.connect();
                Connection postgres = postgresLogin.connect()) {
            for (String key : keys) {
                for (int width : widths) {
                    String aggregates = eachColumn(
                            i -> (width == COLUMNS ? "sum(v%d)" : "sum(v%d), max(v%<d), avg(v%<d)").formatted(i));
                    LargeQuery query =
                            new LargeQuery("SELECT " + key + ", " + aggregates + " FROM measures GROUP BY 1");
                    QueryResult expected = query.run(new Client(postgres, postgresLogin, false))
                            .answer();
                    for (String strategy : List.of("hash", "sorted")) {
                        measure(new Client(shoal, shoalLogin, true), query, expected, key, width, strategy);
                    }
                }
            }
        }
        report.note(rows
                + " rows, distributed by id; k is unique too. Memory is the peak of one task and of the merge query.");
        report.note(
                "A sort that spills fills work_mem, and reports only its disk. Every answer is checked against one PostgreSQL.");
        return report;
    }

    private void measure(Client client, LargeQuery query, QueryResult expected, String key, int width, String strategy)
            throws Exception {
        boolean hash = strategy.equals("hash");
        Jdbc.execute(client.connection(), "SET enable_hashagg = " + hash, "SET enable_sort = " + !hash);
        Profile profile = Profile.of(client.connection(), query.sql());
        Sample sample = query.run(client);
        String label = key + ", " + width + " aggregates";
        System.err.println(label + ", " + strategy + ": " + Report.round(sample.seconds()) + " s");
        sample.answer()
                .differenceFrom(expected, 0)
                .ifPresent(difference -> report.fault(label + ", " + strategy + ": " + difference));
        report.chart().add(label, strategy, sample.seconds());
        report.add(List.of(
                key,
                expected.rows().getFirst().getFirst(),
                width,
                strategy,
                sample.seconds(),
                profile.task().memoryKilobytes() / KILOBYTES_PER_MEGABYTE,
                profile.task().diskKilobytes() / KILOBYTES_PER_MEGABYTE,
                profile.merge().memoryKilobytes() / KILOBYTES_PER_MEGABYTE,
                profile.merge().diskKilobytes() / KILOBYTES_PER_MEGABYTE));
    }

    private static String eachColumn(IntFunction<String> text) {
        return IntStream.rangeClosed(1, COLUMNS).mapToObj(text).collect(Collectors.joining(", "));
    }
}
