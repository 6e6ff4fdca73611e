package dev.shoal.cli.advise;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Reads a {@link Schema} from any PostgreSQL database, with or without Shoal. */
final class SchemaReader {
    /** Each of the user's tables, with the name of its topmost partitioned table. */
    private static final String WITH_MEMBERS = """
            WITH member AS (
                SELECT c.*, coalesce(pg_partition_root(c.oid), c.oid::regclass)::text AS root
                FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
                WHERE (relkind IN ('r', 'p') OR relkind = 'f' AND relispartition) AND relpersistence <> 't'
                    AND nspname !~ '^(pg_|information_schema$|shoal$)'
                    AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'e')))
            """;

    private static final String TABLES = WITH_MEMBERS + """
            SELECT root, sum(pg_table_size(oid)) AS size, bool_or(relkind = 'p') AS partitioned,
                bool_or(relrowsecurity AND relforcerowsecurity) AS forces_row_security
            FROM member GROUP BY root""";

    private static final String COLUMNS = WITH_MEMBERS + """
            SELECT root, attname, attnotnull, CASE
                WHEN attgenerated <> '' OR attcollation IN (SELECT oid FROM pg_collation WHERE NOT collisdeterministic) THEN NULL
                WHEN t.typname IN ('int2', 'int4', 'int8') THEN 'integer'
                WHEN t.typname IN ('text', 'varchar') THEN 'text'
                WHEN t.typname IN ('uuid', 'numeric', 'bpchar', 'citext', 'bytea') THEN t.typname::text END AS hash_family
            FROM member JOIN pg_attribute ON attrelid = member.oid
            JOIN pg_type declared ON declared.oid = atttypid
            JOIN pg_type t ON t.oid = coalesce(nullif(declared.typbasetype, 0), declared.oid)
            WHERE NOT relispartition AND attnum > 0 AND NOT attisdropped ORDER BY attnum""";

    private static final String UNIQUE_KEYS = WITH_MEMBERS + """
            SELECT root, x.relname, indisprimary, indisexclusion, ARRAY(
                SELECT attname::text FROM generate_series(0, indnkeyatts - 1) n
                JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[n])
                WHERE NOT indisexclusion OR EXISTS (
                    SELECT FROM pg_constraint JOIN pg_operator o ON o.oid = conexclop[n + 1] WHERE conindid = x.oid AND oprcanhash)
                ORDER BY n) AS columns
            FROM member JOIN pg_index ON indrelid = member.oid JOIN pg_class x ON x.oid = indexrelid
            WHERE (indisunique OR indisexclusion) AND NOT x.relispartition ORDER BY root, x.relname""";

    private static final String FOREIGN_KEYS = WITH_MEMBERS + """
            SELECT child.root, conname, parent.root AS parent,
                ARRAY(SELECT attname::text FROM unnest(conkey) WITH ORDINALITY k (number, n)
                    JOIN pg_attribute ON (attrelid, attnum) = (conrelid, number) ORDER BY n) AS columns,
                ARRAY(SELECT attname::text FROM unnest(confkey) WITH ORDINALITY k (number, n)
                    JOIN pg_attribute ON (attrelid, attnum) = (confrelid, number) ORDER BY n) AS parent_columns
            FROM pg_constraint JOIN member child ON child.oid = conrelid JOIN member parent ON parent.oid = confrelid
            WHERE contype = 'f' AND conparentid = 0 ORDER BY child.root, conname""";

    private static final String OBSTACLES = WITH_MEMBERS + """
            SELECT DISTINCT root, cause FROM member, LATERAL (
                SELECT 'it takes part in table inheritance; use declarative partitioning'
                FROM pg_inherits WHERE member.oid IN (inhrelid, inhparent) AND relkind = 'r' AND NOT relispartition
                UNION ALL SELECT format('it has the rule "%s"; use a trigger', rulename) FROM pg_rewrite WHERE ev_class = member.oid
                UNION ALL SELECT format('its partition "%s" is a foreign table', relname) WHERE relkind = 'f'
                UNION ALL SELECT format('it is in the publication "%s"; publish its shards on each worker', pubname)
                FROM pg_publication p WHERE puballtables
                    OR p.oid IN (SELECT prpubid FROM pg_publication_rel WHERE prrelid = member.oid)
                UNION ALL SELECT format('its policy "%s" reads the table %s', polname, refobjid::regclass)
                FROM pg_policy y JOIN pg_depend ON (classid, objid, refclassid) = (y.tableoid, y.oid, 'pg_class'::regclass)
                WHERE polrelid = member.oid AND refobjid <> member.oid) obstacle (cause)
            ORDER BY 1, 2""";

    private interface RowHandler {
        void accept(ResultSet row) throws SQLException;
    }

    private final Connection connection;

    private SchemaReader(Connection connection) {
        this.connection = connection;
    }

    static Schema read(Connection connection) throws SQLException {
        connection.setAutoCommit(false);
        connection.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        connection.setReadOnly(true);
        return new SchemaReader(connection).readSchema();
    }

    private Schema readSchema() throws SQLException {
        Map<String, List<Schema.Column>> columns = new HashMap<>();
        forEachRow(
                COLUMNS,
                row -> columns.computeIfAbsent(row.getString("root"), table -> new ArrayList<>())
                        .add(new Schema.Column(
                                row.getString("attname"), row.getString("hash_family"), row.getBoolean("attnotnull"))));
        Map<String, Schema.Table> tables = new TreeMap<>();
        forEachRow(TABLES, row -> {
            String name = row.getString("root");
            tables.put(
                    name,
                    new Schema.Table(
                            name,
                            row.getLong("size"),
                            row.getBoolean("partitioned"),
                            row.getBoolean("forces_row_security"),
                            columns.getOrDefault(name, List.of())));
        });
        List<Schema.UniqueKey> uniqueKeys = new ArrayList<>();
        forEachRow(
                UNIQUE_KEYS,
                row -> uniqueKeys.add(new Schema.UniqueKey(
                        row.getString("root"),
                        row.getString("relname"),
                        row.getBoolean("indisprimary"),
                        row.getBoolean("indisexclusion"),
                        readNames(row, "columns"))));
        List<Schema.ForeignKey> foreignKeys = new ArrayList<>();
        forEachRow(
                FOREIGN_KEYS,
                row -> foreignKeys.add(new Schema.ForeignKey(
                        row.getString("root"),
                        row.getString("conname"),
                        readNames(row, "columns"),
                        row.getString("parent"),
                        readNames(row, "parent_columns"))));
        List<Schema.Obstacle> obstacles = new ArrayList<>();
        forEachRow(OBSTACLES, row -> obstacles.add(new Schema.Obstacle(row.getString("root"), row.getString("cause"))));
        return new Schema(tables, uniqueKeys, foreignKeys, obstacles);
    }

    private void forEachRow(String sql, RowHandler handler) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet rows = statement.executeQuery(sql)) {
            while (rows.next()) {
                handler.accept(rows);
            }
        }
    }

    private static List<String> readNames(ResultSet row, String column) throws SQLException {
        return List.of((String[]) row.getArray(column).getArray());
    }
}
