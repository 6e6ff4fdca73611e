package dev.shoal.bench;

import picocli.CommandLine.Command;

@Command(
        name = "bench",
        description =
                "Measures Shoal on a local cluster. Each benchmark checks its answers, prints a table, and writes CSV and an SVG chart.",
        subcommands = {
            ErrorRateBenchmark.class,
            AggregationBenchmark.class,
            SpatialBenchmark.class,
            TpchBenchmark.class,
            TpccBenchmark.class,
            TransfersBenchmark.class,
            ConsistencyBenchmark.class,
            GlobalKeysBenchmark.class,
            LoadBenchmark.class,
            RoundTripsBenchmark.class,
            CompareBenchmark.class
        })
public final class BenchCommand {
    BenchCommand() {}
}
