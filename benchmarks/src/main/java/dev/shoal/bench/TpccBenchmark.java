package dev.shoal.bench;

import dev.shoal.bench.harness.Workload;
import dev.shoal.bench.suite.Tpcc;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "tpcc",
        description =
                "Runs a TPC-C-style mix as stored procedures and as client statements, and checks its consistency conditions.")
final class TpccBenchmark extends ComparingBenchmark {
    @Option(
            names = "--warehouses",
            paramLabel = "N",
            description = "The number of warehouses, by which the tables are distributed.")
    private int warehouseCount = 16;

    @Option(names = "--items", paramLabel = "N", description = "The number of items. TPC-C has 100,000.")
    private int itemCount = 20_000;

    @Option(
            names = "--customers",
            paramLabel = "N",
            description = "Customers, and initial orders, in each district. TPC-C has 3,000.")
    private int customerCount = 300;

    @Option(names = "--seconds", paramLabel = "N", description = "The duration of each run.")
    private int seconds = 10;

    @Override
    List<Workload> workloads() {
        requirePositive("--warehouses", warehouseCount);
        requirePositive("--customers", customerCount);
        requirePositive("--seconds", seconds);
        if (itemCount < Tpcc.MAX_ORDER_LINES) {
            throw new IllegalArgumentException(
                    "--items must be at least " + Tpcc.MAX_ORDER_LINES + ", and is " + itemCount);
        }
        return new Tpcc(warehouseCount, itemCount, customerCount).createWorkloads(seconds);
    }
}
