package dev.shoal.it.security;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Login;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** With a pool of one connection to each server, nothing that a client leaves behind reaches another. */
class SessionIsolationTest {

    private static final String READ_SESSION_STATE = """
            SELECT current_user, current_schemas(false), current_setting('work_mem'), current_setting('TimeZone'),
                   current_setting('app.tenant', true), current_setting('transaction_isolation'),
                   (SELECT count(*) FROM pg_cursors WHERE name = 'c'), (SELECT count(*) FROM pg_listening_channels()),
                   (SELECT count(*) FROM pg_prepared_statements WHERE name = 'p'), to_regclass('pg_temp.scratch');
            SELECT DISTINCT tenant(id), current_user, date '2024-01-02' + 0 * id, id / 3.0::float8 FROM t;
            -- fails
            SELECT currval('s');
            -- fails
            EXECUTE p""";

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private static Login pooled;

    @BeforeAll
    static void startRouter() {
        db.run("""
                CREATE ROLE deputy_role; GRANT deputy_role TO shoal_owner;
                CREATE SEQUENCE s;
                CREATE TABLE t (id int);
                SELECT create_distributed_table('t', 'id', shard_count => 4);
                INSERT INTO t SELECT generate_series(1, 10);
                GRANT SELECT ON t TO deputy_role;
                CREATE FUNCTION tenant(int) RETURNS text IMMUTABLE LANGUAGE plpgsql
                AS $$ BEGIN RETURN current_setting('app.tenant', true); END $$;
                CREATE FUNCTION set_tenant(int) RETURNS text IMMUTABLE LANGUAGE plpgsql
                AS $$ BEGIN RETURN set_config('app.tenant', 'leaked', false); END $$;
                CREATE VIEW calling_view AS SELECT set_tenant(id) FROM t;
                CREATE VIEW setting AS SELECT set_config('app.tenant', 'leaked', id < 0) FROM t""");
        pooled = db.startRouter("--pool-size=1").login();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SET work_mem = '9MB'; SET TIME ZONE 'Asia/Tokyo'; SET extra_float_digits = -5; SET app.tenant = 'mine'",
                "SET search_path = pg_catalog, public; SET ROLE deputy_role",
                "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                "SELECT set_config('app.' || 'tenant', 'mine', false)",
                "DO $$ BEGIN EXECUTE 'SET app.' || 'tenant = mine'; END $$",
                "-- fails\nSELECT set_config('app.tenant', 'mine', false), 1 / (random() * 0)::int",
                "SELECT set_tenant(id) FROM t",
                "SELECT * FROM calling_view",
                "SELECT * FROM setting",
                "CREATE TEMP TABLE scratch (id int); LISTEN news; SELECT pg_advisory_lock(1)",
                "DECLARE c CURSOR WITH HOLD FOR SELECT * FROM t",
                "PREPARE p AS SELECT 1",
                "DO $$ BEGIN EXECUTE 'PREPARE p AS SELECT 1'; END $$",
                "SELECT nextval('s')"
            })
    void stateStaysWithItsClient(String script) {
        try (DifferentialSession second = db.newSession(pooled)) {
            try (DifferentialSession first = db.newSession(pooled)) {
                assertThat(first.findUnexpectedOutcomes(script + "; SELECT count(*) FROM t"))
                        .isEmpty();
                second.assertSameAsPostgres(READ_SESSION_STATE);
            }
            second.assertSameAsPostgres(READ_SESSION_STATE);
            Await.waitUntil(
                    "no lock is left",
                    () -> second.queryColumn("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objid = 1")
                            .isEmpty());
        }
    }

    @Test
    void anOpenTransactionIsRolledBack() {
        try (DifferentialSession first = db.newSession(pooled)) {
            first.execute("BEGIN", "SET app.tenant = 'mine'", "DELETE FROM t");
        }
        try (DifferentialSession second = db.newSession(pooled)) {
            second.assertSameAsPostgres(READ_SESSION_STATE);
        }
    }

    @Test
    void aProcessIdAndASeedNeverReachAnotherClient() {
        String sql = "SELECT pg_backend_pid(), random()";
        List<String> firstRow;
        try (DifferentialSession first = db.newSession(pooled)) {
            first.execute("SELECT setseed(0)");
            firstRow = first.queryRows(sql).getFirst();
            first.execute("SELECT setseed(0)");
        }
        try (DifferentialSession second = db.newSession(pooled)) {
            assertThat(second.queryRows(sql).getFirst()).doesNotContainAnyElementsOf(firstRow);
        }
    }
}
