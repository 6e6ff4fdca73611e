package dev.shoal.bench;

import dev.shoal.bench.harness.Workload;
import dev.shoal.bench.suite.Tpch;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(name = "tpch", description = "Checks and times TPC-H's 22 queries beside one PostgreSQL.")
final class TpchBenchmark extends ComparingBenchmark {
    @Option(names = "--scale", description = "TPC-H's scale factor: 1 is 6 million line items.")
    private double scale = 0.5;

    @Option(
            names = "--layout",
            split = ",",
            description = "reference: lineitem and orders are distributed, and the rest are reference tables."
                    + " distributed: every large table is distributed by its own key.")
    private List<Tpch.Layout> layouts = List.of(Tpch.Layout.values());

    @Override
    List<Workload> workloads() throws IOException {
        List<Workload> workloads = new ArrayList<>();
        for (Tpch.Layout layout : layouts) {
            workloads.addAll(Tpch.workloads(scale, layout));
        }
        return workloads;
    }
}
