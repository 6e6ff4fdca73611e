package dev.shoal.it.faults;

import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Jdbc;
import java.io.IOException;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.postgresql.PGConnection;

/** Something that commits on every server, and a way to tell how much of it is there. */
enum CommitScenario {
    UPDATE,
    COPY,
    DDL,
    DISTRIBUTE;

    static final int ROWS = 40;
    static final int SHARDS = 4;

    boolean changesSchema() {
        return this == DDL || this == DISTRIBUTE;
    }

    void setUp(Connection shoal, String table) throws SQLException {
        Jdbc.execute(
                shoal,
                "CREATE TABLE " + table + " (id int PRIMARY KEY, v int)",
                "INSERT INTO " + table + " SELECT g, 0 FROM generate_series(1, " + ROWS + ") g");
        if (this != DISTRIBUTE) {
            DISTRIBUTE.run(shoal, table);
        }
    }

    void run(Connection shoal, String table) throws SQLException {
        switch (this) {
            case UPDATE -> Jdbc.execute(shoal, "BEGIN", "UPDATE " + table + " SET v = 1", "COMMIT");
            case COPY -> copy(shoal, table);
            case DDL -> Jdbc.execute(shoal, "ALTER TABLE " + table + " ADD extra int DEFAULT 1");
            case DISTRIBUTE ->
                Jdbc.execute(
                        shoal, "SELECT create_distributed_table('" + table + "', 'id', shard_count => " + SHARDS + ")");
        }
    }

    private static void copy(Connection shoal, String table) throws SQLException {
        String rows =
                IntStream.rangeClosed(1, ROWS).mapToObj(id -> -id + "\t1\n").collect(Collectors.joining());
        try {
            shoal.unwrap(PGConnection.class)
                    .getCopyAPI()
                    .copyIn("COPY " + table + " FROM STDIN", new StringReader(rows));
        } catch (IOException e) {
            throw new SQLException(e);
        }
    }

    /** From 0 for nothing to 1 for all of it. Changes of schema are counted on the servers themselves. */
    double applied(TestDatabase db, Connection shoal, String table) throws SQLException {
        if (this == UPDATE || this == COPY) {
            return Double.parseDouble(Jdbc.value(shoal, "SELECT sum(v) FROM " + table)) / ROWS;
        }
        String columns = "SELECT count(*) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid"
                + " WHERE relkind = 'r' AND relname = '" + table + "' AND attname = '" + (this == DDL ? "extra" : "v")
                + "'";
        int parts = Integer.parseInt(Jdbc.value(
                shoal,
                this == DDL ? columns : "SELECT count(*) FROM citus_tables WHERE table_name::text = '" + table + "'"));
        for (var worker : db.cluster().workers()) {
            parts += Integer.parseInt(db.queryColumnOn(worker, columns).getFirst());
        }
        return parts / (SHARDS + 1.0);
    }
}
