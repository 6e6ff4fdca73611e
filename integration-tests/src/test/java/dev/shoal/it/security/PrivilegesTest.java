package dev.shoal.it.security;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.SqlCase;
import dev.shoal.it.fixture.StatementResult;
import dev.shoal.it.fixture.TestDatabase;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Whichever way a statement reaches the shards, a role may do and see exactly what it may on one PostgreSQL. */
class PrivilegesTest {
    /** One statement for each way of reading the salaries. */
    private static final List<String> READS = List.of(
            "SELECT salary FROM %s WHERE id = 2",
            "SELECT salary FROM %s",
            "SELECT sum(salary), count(DISTINCT salary) FROM %s",
            "SELECT id FROM %s WHERE salary > 100 ORDER BY id LIMIT 3",
            "SELECT count(*) FROM %1$s a JOIN %1$s b ON a.salary = b.id * 10",
            "SELECT id FROM notes WHERE id * 10 IN (SELECT salary FROM %s)",
            "SELECT id, rank() OVER (ORDER BY salary DESC) FROM %s",
            "WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT salary FROM r JOIN %s ON id = n) SELECT * FROM r",
            "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY salary) FROM %s",
            "COPY (SELECT salary FROM %s) TO STDOUT",
            "BEGIN; DECLARE c CURSOR FOR SELECT sum(salary) FROM %s; FETCH c; COMMIT",
            "BEGIN; INSERT INTO notes SELECT salary FROM %s RETURNING id; ROLLBACK",
            "BEGIN; CREATE TEMP TABLE copied AS SELECT salary FROM %s; SELECT * FROM copied; ROLLBACK",
            "SET citus.count_distinct_error_rate = 0.01; SELECT count(DISTINCT salary) FROM %s;"
                    + " RESET citus.count_distinct_error_rate");

    private static final List<String> WRITES = List.of(
            "INSERT INTO staff VALUES (101, 'a', 1)",
            "INSERT INTO staff VALUES (101, 'a', 1), (102, 'b', 2)",
            "INSERT INTO staff SELECT id + 100, 'a', 1 FROM notes",
            "INSERT INTO staff VALUES (1, 'a', 1) ON CONFLICT (id) DO UPDATE SET salary = 0",
            "INSERT INTO staff VALUES (2, 'a', 1) ON CONFLICT (id) DO UPDATE SET salary = 0",
            "COPY staff FROM STDIN;\n101\ta\t1\n\\.\n",
            "UPDATE staff SET team = 'b'",
            "UPDATE staff SET salary = 0 WHERE id < 5 RETURNING salary",
            "UPDATE staff SET id = id + 100 WHERE id < 5",
            "DELETE FROM staff WHERE id IN (SELECT id + 1 FROM notes)",
            "MERGE INTO staff s USING notes n ON s.id = n.id WHEN MATCHED THEN UPDATE SET salary = 1",
            "SELECT id FROM staff FOR UPDATE",
            "UPDATE teams SET name = name",
            "TRUNCATE staff",
            "LOCK staff",
            "ALTER TABLE staff ADD extra int",
            "CREATE INDEX ON staff (team)",
            "DROP TABLE staff CASCADE");

    /** The one write that takes more privileges than on PostgreSQL. */
    private static final String MOVE_NEEDS_MORE = "to another shard, which needs the INSERT and DELETE privileges";

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final DifferentialSession clerk =
            db.newSession(db.login(Frontend.PROXY).as("clerk", "clerk"));

    @BeforeAll
    static void createRolesAndTables() {
        db.run("""
                SET citus.shard_count = 4;
                CREATE ROLE clerk LOGIN NOINHERIT PASSWORD 'clerk';
                CREATE ROLE auditor;
                GRANT auditor TO clerk;
                CREATE TABLE teams (name text PRIMARY KEY);
                CREATE TABLE staff (id int PRIMARY KEY, team text, salary int);
                CREATE TABLE notes (id int);
                SELECT create_reference_table('teams');
                SELECT create_distributed_table('staff', 'id');
                SELECT create_distributed_table('notes', 'id');
                INSERT INTO teams VALUES ('a'), ('b');
                INSERT INTO staff SELECT g, (ARRAY['a', 'b'])[1 + g % 2], g * 10 FROM generate_series(1, 30) g;
                INSERT INTO notes SELECT generate_series(1, 8);
                SELECT create_distinct_sketch('staff', 'salary');
                CREATE VIEW as_owner AS SELECT * FROM staff WHERE id < 20;
                CREATE VIEW as_caller WITH (security_invoker) AS SELECT * FROM staff;
                CREATE POLICY own_team ON staff USING (team = current_setting('app.team', true));
                CREATE FUNCTION enter(team text) RETURNS text LANGUAGE sql RETURN set_config('app.team', team, false);
                GRANT ALL ON notes, as_owner, as_caller TO clerk, auditor""");
    }

    @AfterEach
    void revoke() {
        db.run("""
                REVOKE ALL ON staff, teams FROM clerk, auditor;
                ALTER TABLE staff DISABLE ROW LEVEL SECURITY, NO FORCE ROW LEVEL SECURITY""");
    }

    /** Success or failure, whichever PostgreSQL gives. */
    private static List<String> findDifferences(
            DifferentialSession session, Stream<String> scripts, boolean mayRefuse) {
        List<String> found = new ArrayList<>();
        for (SqlCase statement :
                scripts.flatMap(script -> SqlCase.split(script).stream()).toList()) {
            StatementResult actual = StatementResult.executeStatement(statement, session.shoal());
            actual.findDifference(StatementResult.executeStatement(statement, session.oracle()), 0)
                    .filter(difference -> !(actual.isRefusal() && (mayRefuse || difference.contains(MOVE_NEEDS_MORE))))
                    .ifPresent(difference -> found.add(statement.sql() + ": " + difference));
        }
        return found;
    }

    private static void assertReadsAsPostgres(DifferentialSession session, String relation) {
        assertThat(findDifferences(session, READS.stream().map(read -> read.formatted(relation)), false))
                .isEmpty();
    }

    private static void assertAllAsPostgres(DifferentialSession session) {
        assertReadsAsPostgres(session, "staff");
        Stream<String> writes = WRITES.stream().map(write -> "BEGIN; " + write + "; ROLLBACK");
        assertThat(findDifferences(session, Stream.concat(Stream.of("COPY staff TO STDOUT"), writes), false))
                .isEmpty();
    }

    @Test
    void withoutAGrantNothingIsAllowed() {
        assertAllAsPostgres(clerk);
        clerk.assertFailsAsPostgres("SELECT count(*) FROM staff");
        clerk.assertFailsAsPostgres("SELECT salary FROM staff WHERE id = 1 AND id = 2");
        clerk.assertFailsAsPostgres("EXPLAIN SELECT salary FROM staff");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT",
                "SELECT (id, team)",
                "SELECT (salary)",
                "INSERT",
                "UPDATE, DELETE",
                "SELECT (id), UPDATE (team), INSERT (id)",
                "ALL"
            })
    void aGrantAllowsWhatItNamesUntilItIsRevoked(String privileges) {
        db.run("GRANT " + privileges + " ON staff TO clerk");
        assertAllAsPostgres(clerk);

        db.run("REVOKE " + privileges + " ON staff FROM clerk");
        clerk.assertFailsAsPostgres("SELECT salary FROM staff WHERE id = 2");
        clerk.assertFailsAsPostgres("UPDATE staff SET team = 'b'");
    }

    @Test
    void setRoleAndResetRoleChangePrivileges() {
        db.run("GRANT SELECT, UPDATE ON staff, teams TO auditor");
        clerk.assertSameAsPostgres("SET ROLE auditor; SELECT DISTINCT current_user, session_user FROM staff");
        assertAllAsPostgres(clerk);
        clerk.assertSameAsPostgres("""
                RESET ROLE;
                -- fails
                SELECT salary FROM staff WHERE id = 2;
                BEGIN; SAVEPOINT s; SET LOCAL ROLE auditor; SELECT salary FROM staff; ROLLBACK TO s;
                -- fails
                SELECT salary FROM staff;
                ROLLBACK;
                SELECT set_config('role', 'auditor', false); SELECT salary FROM staff; DISCARD ALL;
                -- fails
                SELECT salary FROM staff;
                -- fails
                SET ROLE shoal_owner;
                -- fails
                SET SESSION AUTHORIZATION shoal_owner""");
    }

    @Test
    void aViewHasItsOwnersRightsOrIsRefused() {
        assertReadsAsPostgres(clerk, "as_caller");
        assertThat(findDifferences(
                        clerk,
                        READS.stream()
                                .filter(read -> !read.startsWith("BEGIN"))
                                .map(read -> read.formatted("as_owner")),
                        true))
                .isEmpty();
        db.run("GRANT SELECT ON staff TO clerk");
        assertReadsAsPostgres(clerk, "as_owner");

        db.run("ALTER TABLE staff ENABLE ROW LEVEL SECURITY");
        clerk.assertSameAsPostgres("SET app.team = 'a'");
        assertReadsAsPostgres(clerk, "as_caller");
        clerk.assertSameAsPostgres("-- may-refuse\nSELECT count(*) FROM as_owner");
    }

    @Test
    void policiesHoldOnEveryPath() {
        db.run("GRANT ALL ON staff TO clerk; ALTER TABLE staff ENABLE ROW LEVEL SECURITY");
        assertReadsAsPostgres(clerk, "staff");
        clerk.assertSameAsPostgres("SET app.team = 'a'");
        assertAllAsPostgres(clerk);
        clerk.assertSameAsPostgres("SET row_security = off");
        assertReadsAsPostgres(clerk, "staff");

        db.run("ALTER TABLE staff FORCE ROW LEVEL SECURITY");
        assertReadsAsPostgres(db.session(), "staff");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT set_config('app.team', 'b', false)",
                "SELECT set_config('app.' || 'team', name, false) FROM teams WHERE name = 'b'",
                "SELECT set_config('app.team', (ARRAY['a', 'b'])[id], false) FROM notes WHERE id = 2",
                "SELECT enter('b')",
                "DO $$ BEGIN PERFORM set_config('app.team', 'b', false); END $$",
                "BEGIN; SELECT count(*) FROM staff; SELECT set_config('app.team', 'b', true)",
                "BEGIN; SELECT set_config('app.team', 'b', true); COMMIT",
                "BEGIN; SELECT enter('b'); SELECT count(*) FROM staff; ROLLBACK",
                "PREPARE p (text) AS SELECT set_config($1, 'b', false); EXECUTE p ('app.team')"
            })
    void theTenantIsWhatTheSessionLastSet(String change) {
        db.run("GRANT SELECT ON staff, teams TO clerk; ALTER TABLE staff ENABLE ROW LEVEL SECURITY");
        String look = "SELECT id FROM staff; SELECT id FROM staff WHERE id = 2;";

        clerk.assertSameAsPostgres("SET app.team = 'a';" + look + change + ";" + look + "ROLLBACK;" + look);
    }

    @Test
    void ownershipMovesWithTheTable() {
        db.run("""
                GRANT CREATE ON SCHEMA public TO clerk;
                GRANT clerk TO shoal_owner;
                CREATE TABLE gift (id int);
                SELECT create_distributed_table('gift', 'id')""");
        clerk.assertFailsAsPostgres("ALTER TABLE gift ADD n int");

        db.run(
                "ALTER TABLE gift OWNER TO clerk; REVOKE clerk FROM shoal_owner; REVOKE CREATE ON SCHEMA public FROM clerk");
        clerk.assertSameAsPostgres("ALTER TABLE gift ADD n int; INSERT INTO gift VALUES (1, 1), (2, 2); TABLE gift");
        db.session().assertFailsAsPostgres("SELECT * FROM gift");
        clerk.assertSameAsPostgres("DROP TABLE gift");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT citus_add_node('127.0.0.1', %d)",
                "SELECT citus_remove_node('127.0.0.1', %d)",
                "SELECT citus_update_node(1, '127.0.0.1', %d)",
                "SELECT citus_drain_node('127.0.0.1', %d)",
                "SELECT citus_set_node_property('127.0.0.1', %d, 'shouldhaveshards', false)",
                "SELECT rebalance_table_shards()",
                "SELECT citus_rebalance_start()",
                "SELECT citus_rebalance_stop()",
                "SELECT isolate_tenant_to_new_shard('staff', 1, 'CASCADE')",
                "SELECT create_distributed_table('staff', 'id')",
                "SELECT create_reference_table('teams')",
                "SELECT undistribute_table('staff')",
                "SELECT alter_distributed_table('staff', shard_count => 2)",
                "SELECT create_distinct_sketch('staff', 'team')",
                "SELECT drop_distinct_sketch('staff', 'salary')",
                "UPDATE shoal.node SET port = %d"
            })
    void adminFunctionsCheckTheirCaller(String call) {
        db.run("GRANT ALL ON staff, teams TO clerk");

        clerk.assertFails("42501", call.formatted(db.cluster().worker(1).port()));
    }

    @Test
    void signalingASessionRequiresPostgresPrivileges() {
        try (DifferentialSession owner = db.newSession(Frontend.PROXY)) {
            String pid = owner.queryValue("SELECT pg_backend_pid()");

            clerk.assertFails("42501", "SELECT pg_terminate_backend(" + pid + ")");
            clerk.execute("DO $$ BEGIN RAISE INFO '" + pid + "'; END $$");
            assertThat(owner.queryValue("SELECT pg_backend_pid()")).isEqualTo(pid);
        }
    }
}
