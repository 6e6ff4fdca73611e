package dev.shoal.bench.suite;

import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.Query;
import dev.shoal.bench.harness.Workload;
import java.util.List;

/** Distinct counts and groupings over one large table. */
public final class Analytics {
    static final double ERROR_RATE = 0.005;

    static final Query SUM_BY_TWO = new Query("SELECT a, b, sum(c) FROM test GROUP BY a, b");

    // At rate 0 the tolerance of an approx column is 0, so one statement serves the exact row too.
    private static final Query DISTINCT = new Query("SELECT count(DISTINCT c) AS approx FROM test");
    private static final Query DISTINCT_ROW = new Query("SELECT count(DISTINCT (a, c)) AS approx FROM test");
    private static final Query DISTINCT_BY = new Query("SELECT b, count(DISTINCT c) AS approx FROM test GROUP BY b");

    private Analytics() {}

    public static List<Workload> workloads(int rows) {
        Dataset data = Dataset.test(rows);
        Workload approximate = new Workload("approx/count(DISTINCT c)", data, DISTINCT).atErrorRate(ERROR_RATE);
        return List.of(
                new Workload("scan/count(c)", data, new Query("SELECT count(c) FROM test")),
                approximate,
                approximate.inDriver(),
                approximate.withMaterializedSketch("test", "c"),
                new Workload("approx/count(DISTINCT (a,c))", data, DISTINCT_ROW).atErrorRate(ERROR_RATE),
                new Workload("approx/count(DISTINCT c) by b", data, DISTINCT_BY).atErrorRate(ERROR_RATE),
                new Workload("exact/count(DISTINCT c)", data, DISTINCT),
                new Workload("exact/count(DISTINCT (a,c))", data, DISTINCT_ROW),
                new Workload("exact/count(DISTINCT c) by b", data, DISTINCT_BY),
                new Workload("group/sum(c) by a, b", data, SUM_BY_TWO),
                new Workload(
                        "group/sum(c) by CUBE(a, b)",
                        data,
                        new Query("SELECT a, b, sum(c) FROM test GROUP BY CUBE (a, b)")));
    }
}
