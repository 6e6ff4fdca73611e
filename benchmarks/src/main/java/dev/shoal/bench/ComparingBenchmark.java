package dev.shoal.bench;

import dev.shoal.bench.harness.ComparisonRunner;
import dev.shoal.bench.harness.Target;
import dev.shoal.bench.harness.Testbed;
import dev.shoal.bench.harness.Workload;
import dev.shoal.bench.report.Report;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.io.IOException;
import java.sql.Connection;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** A benchmark that runs its rows on Shoal, on one PostgreSQL and perhaps on a peer. */
abstract class ComparingBenchmark extends Benchmark {
    @Option(
            names = "--peer",
            paramLabel = "URL",
            description = "A Citus to measure too: postgresql://user@host:port/db, with the password in PGPASSWORD."
                    + " Its data stays there, in schemas named bench_*.")
    private @Nullable String peer;

    @Option(names = "--only", paramLabel = "REGEX", description = "Runs the rows whose name holds a match.")
    private Pattern only = Pattern.compile(".*");

    @Option(names = "--runs", paramLabel = "N", description = "Timed runs of each row.")
    private int runs = 3;

    @Option(
            names = "--warm-up",
            paramLabel = "MS",
            description = "Each row first runs untimed for this long, and at least once.")
    private int warmUpMillis = 1000;

    @Option(names = "--timeout", paramLabel = "SECONDS", description = "The longest that a statement may take.")
    private int timeoutSeconds = 300;

    @Option(names = "--no-hll", description = "Builds sketches in plain SQL even where the hll extension exists.")
    private boolean withoutHll;

    @Option(
            names = "--default-settings",
            description = "Leaves PostgreSQL's memory, JIT, commit and parallelism settings at their defaults.")
    private boolean withDefaultSettings;

    @Option(
            names = "--delay",
            paramLabel = "MS",
            description =
                    "Delays each server's replies to Shoal's proxy. Delay a peer's workers yourself. Not with --dir.")
    private int delayMillis;

    abstract List<Workload> workloads() throws IOException;

    /** What every target needs before data is loaded. */
    List<String> prerequisites() {
        return List.of();
    }

    @Override
    final Report measure() throws Exception {
        requirePositive("--runs", runs);
        List<Workload> all = workloads();
        List<Workload> chosen = all.stream()
                .filter(workload -> only.matcher(workload.name()).find())
                .toList();
        if (chosen.isEmpty()) {
            throw new IllegalArgumentException(all.stream()
                    .map(Workload::name)
                    .collect(Collectors.joining("\n  ", "--only matches none of:\n  ", "")));
        }
        List<Target> sharded = new ArrayList<>();
        if (peer != null) {
            sharded.add(prepare(new Target(Target.Kind.PEER, Login.parse(peer))));
        }
        Map<String, String> settings = withDefaultSettings ? Map.of() : Testbed.FAST_SETTINGS;
        Testbed testbed = delayMillis > 0 ? startThrowawayTestbed(settings) : startTestbed(settings);
        sharded.addFirst(prepare(
                delayMillis > 0 ? testbed.startDelayedShoal(() -> Duration.ofMillis(delayMillis)) : testbed.shoal()));
        String sketches = Testbed.chooseSketches(sharded.getFirst(), !withoutHll);
        Report report = new ComparisonRunner(
                        prepare(testbed.postgres()), sharded, Duration.ofMillis(warmUpMillis), runs, timeoutSeconds)
                .compare(chosen);
        if (chosen.stream().anyMatch(workload -> workload.errorRate() > 0)) {
            report.note(sketches);
        }
        return report;
    }

    private Target prepare(Target target) throws Exception {
        try (Connection connection = target.login().connect()) {
            Jdbc.execute(connection, prerequisites().toArray(String[]::new));
        }
        return target;
    }
}
