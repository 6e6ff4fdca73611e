package dev.shoal.bench;

import dev.shoal.bench.harness.Testbed;
import dev.shoal.bench.load.ClientSimulator;
import dev.shoal.bench.load.MixedWorkload;
import dev.shoal.bench.report.Chart;
import dev.shoal.bench.report.ProgressBar;
import dev.shoal.bench.report.Report;
import dev.shoal.local.LocalCluster;
import dev.shoal.local.LocalProxy;
import dev.shoal.local.RouterProcess;
import dev.shoal.local.Server;
import dev.shoal.local.Subprocesses;
import dev.shoal.local.client.Jdbc;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "load",
        description = "Runs mixed reads, writes and analytics from many clients over a small pool."
                + " It fails on any error, on a stall, on too many connections and on a growing heap.")
final class LoadBenchmark extends Benchmark {
    /** A router's own connections to a server: for the catalog, recovery and the search for deadlocks. */
    private static final int OWN_CONNECTIONS = 5;
    /** Over the second half of the run. By then each client has prepared its statements. */
    private static final double MAX_HEAP_GROWTH = 1.25;

    private static final Pattern HISTOGRAM_TOTAL = Pattern.compile("Total\\s+\\d+\\s+(\\d+)");

    @Option(names = "--clients", paramLabel = "N", description = "Clients, each with a connection of its own.")
    private int clients = 1000;

    @Option(names = "--pool-size", paramLabel = "N", description = "The router's connections to each server.")
    private int poolSize = 20;

    @Option(names = "--seconds", paramLabel = "N", description = "The length of the run.")
    private int seconds = 600;

    @Option(names = "--samples", paramLabel = "N", description = "Rows of the report, evenly spaced in time.")
    private int samples = 10;

    private final Report report = new Report(
            new Chart("Router heap after a full collection, MB"),
            List.of(
                    "second",
                    "transactions per s",
                    "errors",
                    "most coordinator connections",
                    "most worker connections",
                    "heap MB"));

    @Override
    Report measure() throws Exception {
        requirePositive("--clients", clients);
        requirePositive("--pool-size", poolSize);
        requirePositive("--seconds", seconds);
        requirePositive("--samples", samples);
        Testbed testbed = startThrowawayTestbed(Map.of("synchronous_commit", "off", "jit", "off"));
        LocalCluster cluster = testbed.cluster();
        RouterProcess router =
                testbed.startRouter(cluster.login(), "--pool-size=" + poolSize, "--max-clients=" + (clients + 2));
        LocalProxy.join(
                router.login(), cluster.workers().stream().map(Server::port).toList());
        try (Connection connection = router.login().connect()) {
            MixedWorkload.create(connection);
        }
        ClientSimulator simulator = new ClientSimulator();
        try (simulator) {
            try (ProgressBar progress = new ProgressBar("Connecting", clients)) {
                for (int client = 0; client < clients; client++) {
                    simulator.add(router.login(), client);
                    progress.advance(1);
                }
            }
            simulator.start();
            observe(simulator, cluster, router);
        }
        simulator.errors().forEach((error, count) -> report.fault(count + " clients got " + error));
        report.note(clients + " clients over a pool of " + poolSize + ".");
        return report;
    }

    private void observe(ClientSimulator simulator, LocalCluster cluster, RouterProcess router) throws Exception {
        List<Connection> servers = new ArrayList<>();
        for (Server server : cluster.servers()) {
            servers.add(
                    lifetime().open(() -> cluster.login().atPort(server.port()).connect()));
        }
        List<Double> heaps = new ArrayList<>();
        Instant start = Instant.now();
        Instant previous = start;
        try (ProgressBar progress = new ProgressBar("Running", samples)) {
            for (int sample = 1; sample <= samples; sample++) {
                int[] peaks = peakConnections(servers, start.plusMillis(1000L * seconds * sample / samples));
                heaps.add(liveMegabytes(router));
                Instant now = Instant.now();
                double rate = 1000.0
                        * simulator.takeSteps()
                        / Duration.between(previous, now).toMillis();
                previous = now;
                long errors = simulator.errors().values().stream()
                        .mapToLong(count -> count)
                        .sum();
                long second = Duration.between(start, now).toSeconds();
                report.add(List.of(second, rate, errors, peaks[0], peaks[1], heaps.getLast()));
                report.chart().add(second + " s", "heap", heaps.getLast());
                check(rate > 0, "no transaction finished before second " + second);
                check(
                        Math.max(peaks[0], peaks[1]) <= poolSize + OWN_CONNECTIONS,
                        "too many connections before second " + second);
                progress.advance(1);
            }
        }
        check(heaps.getLast() <= MAX_HEAP_GROWTH * heaps.get((samples - 1) / 2), "the heap keeps growing");
    }

    private void check(boolean holds, String fault) {
        if (!holds) {
            report.fault(fault);
        }
    }

    /** The most that the coordinator has until then, and the most that any worker has. */
    private static int[] peakConnections(List<Connection> servers, Instant until)
            throws SQLException, InterruptedException {
        int[] peaks = new int[2];
        do {
            Thread.sleep(200);
            for (int i = 0; i < servers.size(); i++) {
                int count = Integer.parseInt(Jdbc.value(
                        servers.get(i),
                        "SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'"));
                peaks[Math.min(i, 1)] = Math.max(peaks[Math.min(i, 1)], count);
            }
        } while (Instant.now().isBefore(until));
        return peaks;
    }

    /** A histogram begins with a full collection. */
    private static double liveMegabytes(RouterProcess router) throws IOException {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        String histogram = Subprocesses.run(
                new ProcessBuilder(jcmd, Long.toString(router.process().pid()), "GC.class_histogram"));
        return HISTOGRAM_TOTAL
                        .matcher(histogram)
                        .results()
                        .mapToLong(total -> Long.parseLong(total.group(1)))
                        .sum()
                / (double) (1 << 20);
    }
}
