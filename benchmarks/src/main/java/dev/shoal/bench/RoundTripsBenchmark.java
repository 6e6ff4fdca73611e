package dev.shoal.bench;

import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.Target;
import dev.shoal.bench.harness.Testbed;
import dev.shoal.bench.report.Chart;
import dev.shoal.bench.report.Report;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "round-trips",
        description = "Counts the round trips that a statement waits for, by delaying every reply of the servers.")
final class RoundTripsBenchmark extends Benchmark {
    private static final int ROWS = 1000;
    private static final int RUNS = 30;
    private static final String UPDATE = "UPDATE test SET c = c + 1 WHERE id = ";

    private record Job(String name, List<String> statements) {}

    @Option(
            names = "--delay",
            paramLabel = "MS",
            description = "Added to each round trip between the router and a server.")
    private int delayMillis = 5;

    private final AtomicReference<Duration> delay = new AtomicReference<>(Duration.ZERO);

    @Override
    Report measure() throws Exception {
        requirePositive("--delay", delayMillis);
        Testbed testbed = startThrowawayTestbed(Testbed.FAST_SETTINGS);
        Login proxy = testbed.startDelayedShoal(delay::get).login();

        Report report = new Report(
                new Chart("Round trips between the router and the servers"),
                List.of("work", "ms without delay", "ms with delay", "round trips"));
        try (Connection connection = Dataset.test(ROWS)
                .loadInto(new Target(Target.Kind.SHOAL, proxy))
                .connect()) {
            for (Job job : jobs(connection)) {
                double near = bestMillis(connection, job, Duration.ZERO);
                double far = bestMillis(connection, job, Duration.ofMillis(delayMillis));
                long trips = Math.round((far - near) / delayMillis);
                report.add(List.of(job.name(), near, far, trips));
                report.chart().add(job.name(), "round trips", (double) trips);
            }
        }
        report.note(
                "Best of %d runs, with %d ms of delay. Trips that overlap count as one.".formatted(RUNS, delayMillis));
        return report;
    }

    private static List<Job> jobs(Connection connection) throws SQLException {
        List<String> keys = Jdbc.column(connection, """
                SELECT min(id) FROM generate_series(1, 100) id
                JOIN citus_shards ON shardid = get_shard_id_for_distribution_column('test', id)
                GROUP BY nodeport""");
        String here = UPDATE + keys.getFirst();
        return List.of(
                new Job("read one row", List.of("SELECT * FROM test WHERE id = 1")),
                new Job("write one row", List.of(here)),
                new Job("BEGIN, two writes on one worker, COMMIT", List.of("BEGIN", here, here, "COMMIT")),
                new Job(
                        "BEGIN, writes on two workers, COMMIT",
                        List.of("BEGIN", here, UPDATE + keys.getLast(), "COMMIT")),
                new Job("read all shards", List.of("SELECT * FROM test WHERE b = 1")),
                new Job("aggregate all shards", List.of("SELECT a, sum(c) FROM test GROUP BY a")),
                new Job("write all shards", List.of("UPDATE test SET c = c + 1 WHERE b = 1")));
    }

    private double bestMillis(Connection connection, Job job, Duration added) throws SQLException {
        delay.set(added);
        double best = Double.POSITIVE_INFINITY;
        for (int run = 0; run < RUNS; run++) {
            long start = System.nanoTime();
            Jdbc.execute(connection, job.statements().toArray(String[]::new));
            best = Math.min(best, (System.nanoTime() - start) / 1e6);
        }
        return best;
    }
}
