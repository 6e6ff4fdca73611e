package dev.shoal.bench.harness;

import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.regex.Pattern;

/** What Shoal's EXPLAIN ANALYZE says that a query cost. */
public record Profile(long networkBytes, Stage task, Stage merge) {
    private static final Pattern NETWORK = Pattern.compile("Network: \\d+ rows, (\\d+) bytes");
    private static final Pattern MERGE = Pattern.compile("Plan of the result on the coordinator:");
    private static final Pattern MEMORY = Pattern.compile("Memory(?: Usage)?: (\\d+)kB");
    private static final Pattern DISK = Pattern.compile("Disk(?: Usage)?: (\\d+)kB");

    /** The peaks among the plan nodes of one stage. A sort that spills reports only its disk. */
    public record Stage(long memoryKilobytes, long diskKilobytes) {
        private static Stage of(String plan) {
            return new Stage(largest(MEMORY, plan), largest(DISK, plan));
        }
    }

    public static Profile of(Connection shoal, String sql) throws SQLException {
        String plan = String.join("\n", Jdbc.column(shoal, "EXPLAIN (ANALYZE, TIMING OFF) " + sql));
        String[] stages = MERGE.split(plan, 2);
        return new Profile(largest(NETWORK, plan), Stage.of(stages[0]), Stage.of(stages.length > 1 ? stages[1] : ""));
    }

    private static long largest(Pattern figure, String plan) {
        return figure.matcher(plan)
                .results()
                .mapToLong(match -> Long.parseLong(match.group(1)))
                .reduce(0, Math::max);
    }
}
