package dev.shoal.bench.harness;

import dev.shoal.bench.report.ProgressBar;
import dev.shoal.local.client.Jdbc;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * A table of a dataset.
 *
 * @param key the distribution column, or null for a reference table
 */
public record Table(String name, String columns, @Nullable String key, long rows, Filler filler) {
    private static final long BATCH = 500_000;

    public interface Filler {
        void fill(Connection connection, ProgressBar progress) throws SQLException, IOException;
    }

    /** @param selectList the values of row number {@code g}, which counts from 1 */
    public static Table generated(String name, String columns, @Nullable String key, long rows, String selectList) {
        return new Table(name, columns, key, rows, (connection, progress) -> {
            for (long first = 1; first <= rows; first += BATCH) {
                long last = Math.min(rows, first + BATCH - 1);
                Jdbc.execute(
                        connection,
                        "INSERT INTO " + name + " SELECT " + selectList + " FROM generate_series(" + first + ", " + last
                                + ") g");
                progress.advance(last - first + 1);
            }
        });
    }

    /** SQL for a number below {@code bound} that looks random, and is the same for row {@code g} on every server. */
    public static String random(int seed, long bound) {
        return "(hashint4extended(g, " + seed + ") & 2147483647) % " + bound;
    }

    String distribution() {
        return key == null
                ? "SELECT create_reference_table('" + name + "')"
                : "SELECT create_distributed_table('" + name + "', '" + key + "')";
    }
}
