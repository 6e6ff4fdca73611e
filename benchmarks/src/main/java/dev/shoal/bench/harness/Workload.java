package dev.shoal.bench.harness;

import java.util.List;

/**
 * One row of a comparison.
 *
 * @param errorRate of distinct counts on the sharded targets. Columns named {@code approx} may be off by a few times that.
 * @param throughDriver whether Shoal is reached through {@code jdbc:shoal:} and not the proxy
 * @param before statements for Shoal alone, untimed
 * @param after their undoing
 */
public record Workload(
        String name,
        Dataset data,
        TimedOperation work,
        double errorRate,
        boolean throughDriver,
        List<String> before,
        List<String> after) {
    public Workload(String name, Dataset data, TimedOperation work) {
        this(name, data, work, 0, false, List.of(), List.of());
    }

    public Workload atErrorRate(double rate) {
        return new Workload(name, data, work, rate, throughDriver, before, after);
    }

    public Workload inDriver() {
        return new Workload(name + ", driver", data, work, errorRate, true, before, after);
    }

    public Workload withMaterializedSketch(String table, String expression) {
        String arguments = "_distinct_sketch('" + table + "', '" + expression + "')";
        return new Workload(
                name + ", materialized sketch",
                data,
                work,
                errorRate,
                throughDriver,
                List.of("SELECT create" + arguments),
                List.of("SELECT drop" + arguments));
    }
}
