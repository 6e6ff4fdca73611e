package dev.shoal.bench;

import dev.shoal.bench.consistency.Deployment;
import dev.shoal.bench.consistency.FaultInjector;
import dev.shoal.bench.consistency.FaultInjector.Fault;
import dev.shoal.bench.consistency.Findings;
import dev.shoal.bench.consistency.WorkloadRunner;
import dev.shoal.bench.consistency.history.Anomaly;
import dev.shoal.bench.consistency.workload.Workload;
import dev.shoal.bench.consistency.workload.Workloads;
import dev.shoal.bench.harness.Testbed;
import dev.shoal.bench.report.Chart;
import dev.shoal.bench.report.Report;
import dev.shoal.local.RouterProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "consistency",
        description = "Runs random transactions through two routers, with optional kills, pauses and shard moves."
                + " It fails on any history that READ COMMITTED and REPEATABLE READ on one PostgreSQL do not allow.")
final class ConsistencyBenchmark extends Benchmark {
    private static final Duration RECOVERY_TIMEOUT = Duration.ofSeconds(60);

    private enum TargetType {
        SHOAL,
        POSTGRES
    }

    @Option(names = "--seconds", paramLabel = "N", description = "The duration. The faults may extend it.")
    private int seconds = 60;

    @Option(names = "--seed", paramLabel = "N", description = "Chooses the transactions and the faults.")
    private long seed = 1;

    @Option(names = "--clients", paramLabel = "N", description = "Concurrent connections.")
    private int clientCount = 8;

    @Option(names = "--rate", paramLabel = "N", description = "The most transactions a second, or 0 for no limit.")
    private int maxRate;

    @Option(names = "--kills", paramLabel = "N", description = "Crashes of a router, a worker or the coordinator.")
    private int killCount;

    @Option(names = "--pauses", paramLabel = "N", description = "SIGSTOPs of one of them, for up to 8 s each.")
    private int pauseCount;

    @Option(names = "--moves", paramLabel = "N", description = "Shard moves.")
    private int moveCount;

    @Option(
            names = "--failovers",
            paramLabel = "N",
            description = "Promotions. Each server then has a synchronous standby.")
    private int failoverCount;

    @Option(names = "--workloads", paramLabel = "NAME", split = ",", description = "By default all of them.")
    private List<String> workloadNames = new ArrayList<>();

    @Option(names = "--target", paramLabel = "TYPE", description = "shoal, or postgres for one plain server.")
    private TargetType targetType = TargetType.SHOAL;

    @Option(
            names = "--router-jar",
            paramLabel = "FILE",
            description = "The shoal.jar of another version, for the routers.")
    private @Nullable Path routerJar;

    private final Findings findings = new Findings();

    @Override
    Report measure() throws Exception {
        validateOptions();
        List<Workload> workloads = Workloads.create(workloadNames);
        Testbed testbed = startThrowawayTestbed(Map.of("deadlock_timeout", "100ms", "jit", "off"));
        if (moveCount > 0 && testbed.cluster().workers().size() < 2) {
            throw new IllegalArgumentException("--moves needs --workers of at least 2");
        }
        Deployment deployment = targetType == TargetType.POSTGRES
                ? Deployment.ofPostgres(testbed)
                : Deployment.startShoal(testbed, getRouterArguments(), failoverCount > 0);
        WorkloadRunner runner = new WorkloadRunner(
                deployment,
                workloads,
                new WorkloadRunner.Options(clientCount, maxRate, seed, killCount + pauseCount + failoverCount > 0),
                findings);
        runner.createTables();
        FaultInjector faults = new FaultInjector(
                deployment,
                Map.of(
                        Fault.KILL,
                        killCount,
                        Fault.PAUSE,
                        pauseCount,
                        Fault.MOVE,
                        moveCount,
                        Fault.FAILOVER,
                        failoverCount),
                new SplittableRandom(seed));
        int roundCount = runClientsAndFaults(runner, faults);
        checkRecovery(deployment);
        return createReport(runner, faults, roundCount);
    }

    private void validateOptions() {
        requirePositive("--seconds", seconds);
        requirePositive("--clients", clientCount);
        if (maxRate < 0 || killCount < 0 || pauseCount < 0 || moveCount < 0 || failoverCount < 0) {
            throw new IllegalArgumentException("--rate, --kills, --pauses, --moves and --failovers must be at least 0");
        }
        if (targetType == TargetType.POSTGRES && (moveCount + failoverCount > 0 || routerJar != null)) {
            throw new IllegalArgumentException(
                    "--target=postgres has no routers or shards: leave out --moves, --failovers and --router-jar");
        }
        if (routerJar != null && !Files.isRegularFile(routerJar)) {
            throw new IllegalArgumentException("--router-jar " + routerJar + " is not a file");
        }
    }

    /** The optimizing compiler would cost more than it saves in a router that is soon killed. */
    private List<String> getRouterArguments() {
        List<String> arguments = new ArrayList<>(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
        arguments.addAll(routerJar == null ? List.of(RouterProcess.SHOAL_MAIN) : List.of("-jar", routerJar.toString()));
        return arguments;
    }

    /** Returns the number of rounds that were checked. */
    private int runClientsAndFaults(WorkloadRunner runner, FaultInjector faults) throws Exception {
        FutureTask<Integer> clients = new FutureTask<>(runner::runUntilStopped);
        Thread.ofPlatform().daemon().name("workload").start(clients);
        try {
            if (!faults.run(Duration.ofSeconds(seconds), runner::getCommitCount)) {
                findings.add(new Anomaly("no progress", "  commits stopped after " + faults.getCountsByName()));
            }
        } finally {
            runner.stop();
        }
        try {
            return clients.get();
        } catch (ExecutionException e) {
            findings.add(new Anomaly("run ended early", "  " + e.getCause()));
            return 0;
        }
    }

    private void checkRecovery(Deployment deployment) throws Exception {
        Instant deadline = Instant.now().plus(RECOVERY_TIMEOUT);
        while (deployment.countPreparedTransactions() > 0) {
            if (Instant.now().isAfter(deadline)) {
                findings.add(new Anomaly(
                        "unrecovered transaction",
                        "  " + deployment.countPreparedTransactions() + " are still prepared after "
                                + RECOVERY_TIMEOUT.toSeconds() + " s"));
                return;
            }
            Thread.sleep(200);
        }
    }

    private Report createReport(WorkloadRunner runner, FaultInjector faults, int roundCount) {
        Report report = new Report(new Chart("Transactions"), List.of("measure", "count"));
        report.add(List.of("transactions without an error", runner.getCommitCount()));
        report.chart().add("no error", "transactions", (double) runner.getCommitCount());
        runner.getErrorCountsBySqlState().forEach((sqlState, count) -> {
            report.add(List.of("errors " + sqlState, count));
            report.chart().add(sqlState, "transactions", count);
        });
        faults.getCountsByName().forEach((name, count) -> report.add(List.of(name, count)));
        report.add(List.of("rounds checked", roundCount));
        Map<String, Integer> anomalyCounts = findings.getCountsByType();
        anomalyCounts.forEach((type, count) -> report.add(List.of("anomaly: " + type, count)));
        report.add(List.of(
                "anomalies",
                anomalyCounts.values().stream().mapToInt(count -> count).sum()));
        findings.getExamples().forEach(anomaly -> report.fault(anomaly.type() + "\n" + anomaly.evidence()));
        report.note("Seed " + seed + ".");
        return report;
    }
}
