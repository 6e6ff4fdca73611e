package dev.shoal.bench;

import dev.shoal.bench.harness.Workload;
import dev.shoal.bench.suite.Analytics;
import dev.shoal.bench.suite.Loads;
import dev.shoal.bench.suite.Pgbench;
import dev.shoal.bench.suite.TenantTransactions;
import dev.shoal.bench.suite.Tpch;
import dev.shoal.bench.suite.VariedWorkloads;
import dev.shoal.bench.suite.WebAnalytics;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "compare",
        description = {
            "Runs the whole speed suite on Shoal, on one PostgreSQL and on any Citus.",
            "Rows are named by group, for --only: scan/, approx/, exact/, group/, load/, oltp/, tenant/, web/, tpch-reference/, width/."
        })
final class CompareBenchmark extends ComparingBenchmark {
    private static final int MIN_ROW_COUNT = 1000;

    @Option(
            names = "--rows",
            paramLabel = "N",
            description =
                    "Rows of the main table. COPY loads a quarter as many, there are a fifth as many web events, and the width tables hold a tenth.")
    private int rows = 20_000_000;

    @Option(names = "--pgbench-scale", paramLabel = "N", description = "pgbench's scale: 100,000 accounts each.")
    private int pgbenchScale = 10;

    @Option(names = "--tpch-scale", paramLabel = "F", description = "TPC-H's scale factor.")
    private double tpchScale = 0.5;

    @Option(names = "--seconds", paramLabel = "N", description = "The length of one run of a throughput row.")
    private int seconds = 3;

    @Override
    List<Workload> workloads() throws IOException {
        if (rows < MIN_ROW_COUNT) {
            throw new IllegalArgumentException("--rows must be at least " + MIN_ROW_COUNT);
        }
        requirePositive("--pgbench-scale", pgbenchScale);
        requirePositive("--seconds", seconds);
        return Stream.of(
                        Analytics.workloads(rows),
                        Loads.workloads(rows / 4),
                        Pgbench.workloads(pgbenchScale, seconds),
                        TenantTransactions.createWorkloads(seconds),
                        WebAnalytics.createWorkloads(rows / 5),
                        Tpch.workloads(tpchScale, Tpch.Layout.REFERENCE),
                        VariedWorkloads.workloads(rows / 10, seconds))
                .flatMap(List::stream)
                .toList();
    }
}
