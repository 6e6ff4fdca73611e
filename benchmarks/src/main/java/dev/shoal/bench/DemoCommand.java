package dev.shoal.bench;

import dev.shoal.bench.ErrorSweep.Count;
import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.Target;
import dev.shoal.bench.harness.Testbed;
import dev.shoal.bench.report.Report;
import dev.shoal.local.ResourceScope;
import dev.shoal.local.ServerOptions;
import dev.shoal.local.client.Login;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "demo",
        description =
                "Starts a throwaway cluster, distributes a table, and counts distinct values exactly and by sketches.")
public final class DemoCommand implements Callable<Integer> {
    private static final List<String> QUERIES = List.of(
            "SELECT count(DISTINCT c) FROM test",
            "SELECT count(DISTINCT (a, c)) FROM test",
            "SELECT a, count(DISTINCT c) FROM test GROUP BY a");

    @Option(names = "--rows", paramLabel = "N", description = "Rows to load.")
    private int rows = 2_000_000;

    @Mixin
    private final ServerOptions servers = new ServerOptions();

    DemoCommand() {}

    @Override
    public Integer call() throws Exception {
        Benchmark.requirePositive("--rows", rows);
        try (ResourceScope lifetime = new ResourceScope()) {
            Testbed testbed = new Testbed(
                    lifetime, servers, Map.of("fsync", "off", "jit", "off", "work_mem", "64MB"), null, "512m");
            Target shoal = testbed.shoal();
            System.out.println(testbed.describe() + " " + Testbed.chooseSketches(shoal, true));
            System.out.printf("""

                      CREATE TABLE test (id int, a int, b int, c int);
                      SELECT create_distributed_table('test', 'id');
                      -- %d rows, with 10, 100 and a million possible values in a, b and c
                      SET citus.count_distinct_error_rate = ...;

                    """, rows);
            Login login = Dataset.test(rows).loadInto(shoal);
            Report report = new ErrorSweep(List.of(0.1, 0.01, 0.005))
                    .run(
                            login,
                            QUERIES.stream()
                                    .map(sql -> new Count(sql, sql, OptionalLong.empty()))
                                    .toList());
            System.out.println("\n" + report.table());
            System.out.println(
                    "Rate 0 is exact. Above it, only sketches cross the network. A grouped query shows its worst group.");
            System.out.println(
                    "Next: 'shoal local' gives you a cluster to keep, and 'shoal bench error-rate' the long form of this.");
        }
        return 0;
    }
}
