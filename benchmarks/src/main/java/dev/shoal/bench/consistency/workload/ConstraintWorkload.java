package dev.shoal.bench.consistency.workload;

import dev.shoal.bench.consistency.history.Anomaly;
import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.random.RandomGenerator;

/**
 * Races writers for a few unique keys and parents that lie on different shards. No snapshot may show a duplicate or an
 * orphan, a row that only changes shards must always be found by its key, and a key is taken exactly if a row has it.
 */
final class ConstraintWorkload implements Workload {
    private static final String UNIQUE_VIOLATION = "23505";
    private static final String FOREIGN_KEY_VIOLATION = "23503";
    private static final int TENANT_COUNT = 16;

    /** The keys of a round that are inserted and deleted. The next {@link #PERMANENT_KEY_COUNT} exist throughout. */
    private static final int CONTENDED_KEY_COUNT = 6;

    private static final int PERMANENT_KEY_COUNT = 2;
    private static final int KEY_COUNT = CONTENDED_KEY_COUNT + PERMANENT_KEY_COUNT;

    private static final String LIST_VIOLATIONS = """
            SELECT 'duplicate key', 'id ' || id FROM key_parent GROUP BY id HAVING count(*) > 1
            UNION ALL SELECT 'duplicate key', 'email ' || lower(email) FROM key_parent GROUP BY lower(email) HAVING count(email) > 1
            UNION ALL SELECT 'orphan', 'restricting ' || restricting FROM key_child c
                WHERE restricting IS NOT NULL AND NOT EXISTS (SELECT FROM key_parent WHERE id = c.restricting)
            UNION ALL SELECT 'orphan', 'cascading ' || cascading FROM key_child c
                WHERE cascading IS NOT NULL AND NOT EXISTS (SELECT FROM key_parent WHERE id = c.cascading)""";

    @Override
    public String getName() {
        return "constraints";
    }

    @Override
    public Set<String> getExpectedSqlStates() {
        return Set.of(UNIQUE_VIOLATION, FOREIGN_KEY_VIOLATION);
    }

    @Override
    public void createTables(Connection connection, boolean isSharded) throws SQLException {
        Jdbc.execute(
                connection,
                "CREATE TABLE key_parent (id int PRIMARY KEY, tenant int, email text, version int DEFAULT 0)",
                "CREATE UNIQUE INDEX ON key_parent (lower(email))",
                "CREATE TABLE key_child (tenant int, restricting int REFERENCES key_parent,"
                        + " cascading int REFERENCES key_parent ON DELETE CASCADE)");
        if (isSharded) {
            Jdbc.execute(
                    connection,
                    "SELECT create_distributed_table('key_parent', 'tenant', shard_count => 4),"
                            + " create_distributed_table('key_child', 'tenant', shard_count => 4)");
        }
    }

    @Override
    public Round startRound(Connection connection, int number) throws SQLException {
        int firstKey = number * KEY_COUNT;
        Jdbc.execute(
                connection,
                "DELETE FROM key_child WHERE coalesce(restricting, cascading) < " + firstKey,
                "DELETE FROM key_parent WHERE id < " + firstKey,
                "INSERT INTO key_parent (id, tenant) SELECT generate_series(%d, %d), 0"
                        .formatted(firstKey + CONTENDED_KEY_COUNT, firstKey + KEY_COUNT - 1));
        return new ConstraintRound(firstKey);
    }

    private static final class ConstraintRound implements Round {
        private final int firstKey;
        private final Queue<Anomaly> anomalies = new ConcurrentLinkedQueue<>();

        ConstraintRound(int firstKey) {
            this.firstKey = firstKey;
        }

        @Override
        public void runTransaction(Connection connection, RandomGenerator random) throws SQLException {
            switch (random.nextInt(10)) {
                case 0 -> anomalies.addAll(listViolations(connection));
                case 1 -> readPermanentKeys(connection, random);
                case 2, 3 -> Jdbc.execute(connection, "BEGIN", buildWrite(random), buildWrite(random), "COMMIT");
                case 4 ->
                    Jdbc.execute(
                            connection,
                            "BEGIN ISOLATION LEVEL REPEATABLE READ",
                            "SELECT count(*) FROM key_child",
                            buildWrite(random),
                            "COMMIT");
                default -> Jdbc.execute(connection, buildWrite(random));
            }
        }

        private String buildWrite(RandomGenerator random) {
            int key = firstKey + random.nextInt(CONTENDED_KEY_COUNT);
            int anyKey = firstKey + random.nextInt(KEY_COUNT);
            int tenant = random.nextInt(TENANT_COUNT);
            String email =
                    (random.nextBoolean() ? "'user" : "'User") + (firstKey + random.nextInt(2 * KEY_COUNT)) + "'";
            String insert = "INSERT INTO key_parent VALUES (%d, %d, %s)".formatted(key, tenant, email);
            return switch (random.nextInt(11)) {
                case 0 -> insert;
                case 1 -> insert + " ON CONFLICT DO NOTHING";
                case 2 -> insert + " ON CONFLICT (id) DO UPDATE SET version = key_parent.version + 1";
                case 3, 4 -> "DELETE FROM key_parent WHERE id = " + key;
                case 5 -> "UPDATE key_parent SET email = " + email + " WHERE id = " + key;
                case 6 -> "UPDATE key_parent SET tenant = " + tenant + " WHERE id = " + anyKey;
                case 7 -> "INSERT INTO key_child (tenant, restricting) VALUES (" + tenant + ", " + anyKey + ")";
                case 8 -> "INSERT INTO key_child (tenant, cascading) VALUES (" + tenant + ", " + anyKey + ")";
                case 9 -> "UPDATE key_child SET tenant = " + tenant + " WHERE cascading = " + key;
                default -> "DELETE FROM key_child WHERE restricting = " + key;
            };
        }

        private void readPermanentKeys(Connection connection, RandomGenerator random) throws SQLException {
            int key = firstKey + CONTENDED_KEY_COUNT;
            boolean both = random.nextBoolean();
            String query =
                    "SELECT id FROM key_parent WHERE id " + (both ? "IN (" + key + ", " + (key + 1) + ")" : "= " + key);
            List<String> ids = Jdbc.column(connection, query);
            if (ids.size() != (both ? 2 : 1)) {
                anomalies.add(new Anomaly("row missed by its key", query + " returned " + ids));
            }
        }

        private static List<Anomaly> listViolations(Connection connection) throws SQLException {
            return Jdbc.rows(connection, LIST_VIOLATIONS).stream()
                    .map(row -> new Anomaly(row.getFirst(), row.getLast()))
                    .toList();
        }

        @Override
        public List<Anomaly> findAnomalies(Connection connection) throws SQLException {
            List<Anomaly> found = new ArrayList<>(anomalies);
            found.addAll(listViolations(connection));
            for (int key = firstKey; key < firstKey + KEY_COUNT; key++) {
                // The expression keeps the query from using the lookup table.
                String exists = "SELECT id FROM key_parent WHERE id + 0 = " + key;
                boolean stored = !Jdbc.column(connection, exists).isEmpty();
                if (stored != isKeyTaken(connection, key)
                        && stored == !Jdbc.column(connection, exists).isEmpty()) {
                    found.add(new Anomaly(stored ? "stored key not enforced" : "free key refused", "id " + key));
                }
            }
            return found;
        }

        /** Tries the key in two tenants, since the index of the row's own shard refuses it without the lookup table. */
        private static boolean isKeyTaken(Connection connection, int key) throws SQLException {
            for (int tenant = 1; tenant <= 2; tenant++) {
                try {
                    Jdbc.execute(connection, "BEGIN", "INSERT INTO key_parent VALUES (" + key + ", " + tenant + ")");
                    return false;
                } catch (SQLException e) {
                    if (!UNIQUE_VIOLATION.equals(e.getSQLState())) {
                        throw e;
                    }
                } finally {
                    Jdbc.execute(connection, "ROLLBACK");
                }
            }
            return true;
        }
    }
}
