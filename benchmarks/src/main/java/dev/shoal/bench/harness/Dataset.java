package dev.shoal.bench.harness;

import dev.shoal.bench.report.ProgressBar;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/**
 * Tables in a schema of their own, loaded at first use and then kept.
 *
 * @param name tells these rows from any others, so it holds their number
 * @param layout tells this way of distributing them from any other
 * @param finish what runs after the rows are in, such as CREATE INDEX
 */
public record Dataset(String name, String layout, int shards, List<Table> tables, List<String> finish) {
    public static final int SHARDS = 32;

    public static Dataset of(String name, Table table, String... finish) {
        return new Dataset(name + "_" + table.rows(), "", SHARDS, List.of(table), List.of(finish));
    }

    /** The table of the headline figures. It has 10, 100 and a million values in {@code a}, {@code b} and {@code c}. */
    public static Dataset test(long rows) {
        String values = String.join(", ", "g", Table.random(1, 10), Table.random(2, 100), Table.random(3, 1_000_000));
        return of(
                "test",
                Table.generated("test", "id int, a int, b int, c int", "id", rows, values),
                "ALTER TABLE test ADD PRIMARY KEY (id)");
    }

    public Dataset withShards(int count) {
        return new Dataset(name, layout, count, tables, finish);
    }

    /** Loads the tables unless a target has them already. Returns its login with them on the search path. */
    public Login loadInto(Target target) throws SQLException, IOException {
        String schema = schema(target);
        Login login = select(target, target.login());
        try (Connection connection = login.connect()) {
            if (Jdbc.value(connection, "SELECT to_regclass('" + schema + ".loaded')") == null) {
                Jdbc.execute(connection, "DROP SCHEMA IF EXISTS " + schema + " CASCADE", "CREATE SCHEMA " + schema);
                load(target, connection);
                Jdbc.execute(connection, "CREATE TABLE loaded ()", "CHECKPOINT");
            }
        }
        return login;
    }

    Login select(Target target, Login login) {
        return login.with("options", "-c search_path=" + schema(target) + ",public");
    }

    String schema(Target target) {
        return "bench_" + name + (target.isSharded() ? "_" + layout + shards : "");
    }

    private void load(Target target, Connection connection) throws SQLException, IOException {
        long rows = tables.stream().mapToLong(Table::rows).sum();
        try (ProgressBar progress = new ProgressBar("Loading " + schema(target) + " into " + target.kind(), rows)) {
            for (Table table : tables) {
                Jdbc.execute(connection, "CREATE TABLE " + table.name() + " (" + table.columns() + ")");
                if (target.isSharded()) {
                    Jdbc.execute(connection, "SET citus.shard_count = " + shards, table.distribution());
                }
                table.filler().fill(connection, progress);
            }
            Jdbc.execute(connection, finish.toArray(String[]::new));
            for (Table table : tables) {
                Jdbc.execute(connection, "VACUUM ANALYZE " + table.name());
            }
        }
    }
}
