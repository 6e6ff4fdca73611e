package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.clients.Program;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.Moves;
import dev.shoal.it.fixture.ShoalCommand;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Jdbc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.util.PSQLException;

/** What case files cannot show of global constraints: errors, privileges, batches, moves, dumps and {@code shoal check}. */
class GlobalConstraintTest {
    private static final String ROLE = "constraint_writer";

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @BeforeAll
    static void createTables() {
        db.run("""
                SET citus.shard_count = 3;
                CREATE TABLE account (id int PRIMARY KEY, tenant int, email text, CONSTRAINT account_email UNIQUE (email));
                CREATE TABLE invoice (id int PRIMARY KEY, tenant int, account int REFERENCES account ON DELETE CASCADE,
                    previous int REFERENCES invoice);
                CREATE TABLE favorite (account int REFERENCES account ON DELETE CASCADE);
                SELECT create_distributed_table('account', 'tenant'), create_distributed_table('invoice', 'tenant');
                INSERT INTO account SELECT g, g % 10, 'user' || g FROM generate_series(1, 100) g;
                INSERT INTO invoice SELECT g, g % 7, g FROM generate_series(1, 100) g;
                INSERT INTO favorite VALUES (1), (90)""");
        db.newSuperuserSession()
                .assertSameAsPostgres("CREATE ROLE %s LOGIN PASSWORD '%s'".formatted(ROLE, Cluster.PASSWORD));
        db.run("GRANT INSERT, DELETE, SELECT (id) ON account TO " + ROLE + "; GRANT INSERT ON invoice, favorite TO "
                + ROLE);
    }

    private static List<String> describeError(Connection connection, String sql) throws SQLException {
        try {
            Jdbc.execute(connection, sql);
        } catch (PSQLException e) {
            var error = e.getServerErrorMessage();
            return List.of(
                    error.getSQLState(),
                    error.getMessage(),
                    String.valueOf(error.getDetail()),
                    error.getSchema(),
                    error.getTable(),
                    error.getConstraint());
        }
        throw new AssertionError("no error from: " + sql);
    }

    private static void assertSameError(DifferentialSession session, String sql) throws SQLException {
        assertThat(describeError(session.shoal(), sql)).isEqualTo(describeError(session.oracle(), sql));
    }

    private static void assertEnforced(DifferentialSession session) {
        for (int id = 1; id <= 12; id++) {
            session.assertFails("23505", "INSERT INTO account VALUES (" + id + ", " + (id + 1) + ")");
        }
        session.assertFails("23503", "INSERT INTO invoice VALUES (-1, 1, -1)");
        session.assertFails("23503", "INSERT INTO favorite VALUES (-1)");
    }

    @Test
    void errorsHavePostgresFields() throws SQLException {
        assertSameError(db.session(), "INSERT INTO account VALUES (-1, 2, 'user1')");
        assertSameError(db.session(), "INSERT INTO invoice VALUES (-1, 2, 999)");
        assertSameError(db.session(), "UPDATE account SET id = -2 WHERE id = 2");
        db.run("INSERT INTO account VALUES (200, 1, 'twice'), (201, 2, 'Twice')");
        assertSameError(db.session(), "CREATE UNIQUE INDEX folded ON account (lower(email))");
    }

    @Test
    void aRoleNeedsNoPrivilegeOnTheOtherTablesAndSeesNoneOfTheirValues() throws SQLException {
        DifferentialSession writer = db.newSession(db.login(Frontend.PROXY).as(ROLE, Cluster.PASSWORD));

        writer.assertSameAsPostgres("""
                INSERT INTO account VALUES (300, 1); INSERT INTO invoice VALUES (300, 2, 300); INSERT INTO favorite VALUES (300);
                DELETE FROM account WHERE id IN (90, 300)""");
        db.run("SELECT * FROM invoice; SELECT * FROM favorite; INSERT INTO invoice VALUES (90, 3)");
        assertSameError(writer, "INSERT INTO account VALUES (-1, 2, 'user1')");
        assertSameError(writer, "INSERT INTO invoice VALUES (-1, 2, 999)");
        assertThat(writer.assertRefused(
                        "INSERT INTO account SELECT 1, g FROM generate_series(1, 9) g ON CONFLICT DO NOTHING"))
                .contains("SELECT privilege");
    }

    @Test
    void aWorkerRefusesWhatNoRouterHasProcessed() throws SQLException {
        var worker = Moves.findWorkerWithKey(db, "account", 1);
        String schema = db.session().queryValue("""
                SELECT split_part(shard_name, '.', 1) FROM citus_shards
                WHERE shardid = get_shard_id_for_distribution_column('account', 1)""");
        String inSchema = " WHERE %s = '" + schema + "'::regnamespace AND ";
        String lookup = db.queryColumnOn(
                        worker,
                        "SELECT min(oid::regclass::text) FROM pg_class" + inSchema.formatted("relnamespace")
                                + "relname ~ '^shoal_key_' AND relkind = 'r'")
                .getFirst();
        String action = db.queryColumnOn(
                        worker,
                        "SELECT min(oid::regproc::text) FROM pg_proc" + inSchema.formatted("pronamespace")
                                + "proname ~ '_child$'")
                .getFirst();

        try (Connection connection =
                db.getDirectLogin(worker).as(ROLE, Cluster.PASSWORD).connect()) {
            assertFails("0A000", connection, "INSERT INTO " + schema + ".account VALUES (400, 1)");
            assertFails("42501", connection, "SELECT * FROM " + lookup);
            assertFails("42501", connection, "SELECT * FROM shoal.captured_change");
            assertFails("42501", connection, "SELECT " + action + "('D', false, ARRAY['{1}'::bytea], NULL)");
        }
    }

    private static void assertFails(String sqlState, Connection connection, String sql) {
        assertThatThrownBy(() -> Jdbc.execute(connection, sql))
                .isInstanceOfSatisfying(
                        SQLException.class,
                        e -> assertThat(e.getSQLState()).as(sql).isEqualTo(sqlState));
    }

    @Test
    void aKeyThatALocalTableRefersToCannotBeDropped() {
        db.run("CREATE TABLE subscriber (email text REFERENCES account (email))");

        assertThat(db.session().assertRefused("ALTER TABLE account DROP CONSTRAINT account_email"))
                .contains("subscriber_email_fkey");
    }

    @Test
    void aForeignKeyToATableOfAnotherRoleIsRefused() {
        db.run("GRANT CREATE ON SCHEMA public TO " + ROLE + "; GRANT REFERENCES ON account TO " + ROLE);
        DifferentialSession writer = db.newSession(db.login(Frontend.PROXY).as(ROLE, Cluster.PASSWORD));

        assertThat(writer.assertRefused("CREATE TABLE note (account int REFERENCES account)"))
                .contains("note_account_fkey", "another role");
    }

    @Test
    void aMergeThatMayMoveARowBetweenPartitionsIsRefused() {
        db.run("""
                CREATE TABLE period (tenant int, month int, note text, PRIMARY KEY (tenant, month)) PARTITION BY LIST (month);
                CREATE TABLE period_1 PARTITION OF period FOR VALUES IN (1);
                CREATE TABLE period_rest PARTITION OF period DEFAULT;
                SELECT create_distributed_table('period', 'tenant', shard_count => 2);
                CREATE TABLE fee (tenant int, month int, note text, FOREIGN KEY (tenant, month) REFERENCES period) PARTITION BY LIST (month);
                CREATE TABLE fee_1 PARTITION OF fee FOR VALUES IN (1);
                CREATE TABLE fee_rest PARTITION OF fee DEFAULT;
                INSERT INTO period VALUES (1, 1);
                INSERT INTO fee VALUES (1, 1)""");

        for (String table : new String[] {"period", "fee"}) {
            String merge = "MERGE INTO " + table
                    + " USING (SELECT 1) source ON tenant = 1 AND month = 1 WHEN MATCHED THEN UPDATE SET ";
            db.run(merge + "note = 'merged' WHEN NOT MATCHED THEN INSERT (tenant, month) VALUES (1, 1)");
            assertThat(db.session().assertRefused(merge + "month = 2")).contains("partition key column");

            db.run("CREATE OR REPLACE FUNCTION merge_month() RETURNS void LANGUAGE sql AS $$" + merge + "month = 2$$");
            db.session().assertRefused("SELECT merge_month()");

            db.run(
                    "CREATE OR REPLACE FUNCTION set_month() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.month := 2; RETURN NEW; END';\n"
                            + "CREATE TRIGGER set_month BEFORE UPDATE ON " + table
                            + " FOR EACH ROW EXECUTE FUNCTION set_month()");
            db.session().assertRefused(merge + "note = 'moved'");
        }
        db.run("DROP TABLE fee, period");
    }

    @Test
    void aKeyLeadsToTheShardsOfItsRows() {
        assertThat(db.session().queryText("EXPLAIN SELECT * FROM account WHERE email = 'user7'"))
                .contains("on 1 of");
        assertThat(db.session().queryText("EXPLAIN SELECT count(*) FROM account WHERE id IN (3, 13, -1)"))
                .contains("on 1 of");
        assertThat(db.session().queryText("EXPLAIN DELETE FROM account WHERE id = 7"))
                .contains("on 1 of");
    }

    @Test
    void aBatchIsCheckedStatementByStatement() throws SQLException {
        assertThat(runBatch("INSERT INTO account VALUES (?, ?)", 500, 1, 501, 2, 500, 3))
                .isEqualTo("23505");
        assertThat(runBatch("INSERT INTO invoice (id, tenant, previous) VALUES (?, 1, ?)", 500, 1, 501, 502, 502, 1))
                .isEqualTo("23503");
        assertThat(runBatch("INSERT INTO account VALUES (?, ?)", 500, 1, 501, 2, 502, 3))
                .isEqualTo("00000");
        db.session().assertFails("23505", "INSERT INTO account VALUES (501, 1)");
    }

    /** Executes {@code sql} for each pair of {@code values}, and returns the SQLSTATE. */
    private static String runBatch(String sql, int... values) {
        try (PreparedStatement insert = db.session().shoal().prepareStatement(sql)) {
            for (int index = 0; index < values.length; index += 2) {
                insert.setInt(1, values[index]);
                insert.setInt(2, values[index + 1]);
                insert.addBatch();
            }
            insert.executeBatch();
            return "00000";
        } catch (SQLException e) {
            return e.getSQLState();
        }
    }

    @Test
    void lookupTablesMoveAndSplitWithTheShards() throws IOException {
        db.session()
                .execute(
                        Moves.buildMoveSql("account", 1, Moves.findWorkerWithoutKey(db, "account", 1), "block_writes"),
                        "SELECT isolate_tenant_to_new_shard('account', 2, 'CASCADE', 'block_writes')");

        assertEnforced(db.session());
        assertThat(ShoalCommand.inspect("check", db).output()).contains("Faults: 0.");
    }

    @Test
    void checkFindsAndRepairsALostKey() throws IOException {
        var worker = db.cluster().worker(1);
        String lookup = db.queryColumnOn(
                        worker,
                        "SELECT min(oid::regclass::text) FROM pg_class WHERE relname ~ '^shoal_key_' AND relkind = 'r'")
                .getFirst();
        assertThat(db.queryColumnOn(worker, "DELETE FROM " + lookup + " RETURNING 1"))
                .isNotEmpty();

        assertThat(ShoalCommand.inspect("check", db).output()).contains("differs from the rows", "Faults: 1.");
        assertThat(ShoalCommand.inspect("check", db, "--repair").output())
                .contains("It has been rebuilt.", "Faults: 0.");
        assertEnforced(db.session());
    }

    @Test
    void aDumpHasNoHiddenTableAndRestoresTheConstraints(@TempDir Path directory) throws IOException {
        String dump = Program.of(db.cluster().findServerProgram("pg_dump")).run(db.login(Frontend.PROXY));
        assertThat(dump).doesNotContain("shoal_key_", "shoal_fk_", "captured_change");

        try (TestDatabase restored = TestDatabase.create()) {
            Path file = Files.writeString(directory.resolve("dump.sql"), dump);
            Program.psql("--file", file.toString()).run(restored.login(Frontend.PROXY));

            assertEnforced(restored.session());
            String constraints = "SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint"
                    + " WHERE connamespace = 'public'::regnamespace ORDER BY 1";
            assertThat(restored.session().queryRows(constraints))
                    .isEqualTo(Jdbc.rows(db.session().oracle(), constraints));
        } catch (SQLException e) {
            throw new AssertionError(e);
        }
    }
}
