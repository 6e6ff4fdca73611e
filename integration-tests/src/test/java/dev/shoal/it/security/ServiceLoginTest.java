package dev.shoal.it.security;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** SECURITY DEFINER routines that could detect that they run in a session of the service login. */
class ServiceLoginTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    @BeforeAll
    static void createTablesAndRoutines() {
        db.run("""
                SET citus.shard_count = 2;
                CREATE ROLE service_caller LOGIN PASSWORD 'caller';
                CREATE TABLE item (id serial, login text);
                SELECT create_distributed_table('item', 'id');
                INSERT INTO item (login) VALUES ('service_caller'), (current_user), (current_user);
                GRANT USAGE ON item_id_seq TO service_caller;
                CREATE TABLE item_log (id int);
                CREATE FUNCTION count_items() RETURNS bigint LANGUAGE sql SECURITY DEFINER SET search_path = public
                    AS 'SELECT count(*) FROM item';
                CREATE FUNCTION add_item() RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = public
                    AS 'INSERT INTO item DEFAULT VALUES';
                CREATE FUNCTION has_last_item() RETURNS bool LANGUAGE plpgsql SECURITY DEFINER SET search_path = public
                    AS 'DECLARE last_id int := lastval(); BEGIN RETURN EXISTS (SELECT FROM item WHERE id = last_id); END';
                CREATE FUNCTION try_lock() RETURNS bool LANGUAGE sql SECURITY DEFINER SET search_path = public
                    AS 'SELECT count(*) FROM item; SELECT pg_try_advisory_xact_lock(7)'""");
    }

    private static void assertCallerSeesNoDifference(String script) {
        try (DifferentialSession caller = db.newSession(db.login(Frontend.PROXY).as("service_caller", "caller"))) {
            assertThat(caller.differences(script)).isEmpty();
        }
    }

    @Test
    void writeThroughOperatorDoesNotOutliveCallersRollback() {
        db.run("""
                CREATE FUNCTION log_item(int) RETURNS int LANGUAGE sql AS 'INSERT INTO item_log VALUES ($1) RETURNING id';
                CREATE OPERATOR !# (FUNCTION = log_item, RIGHTARG = int);
                CREATE FUNCTION count_and_log() RETURNS int LANGUAGE plpgsql SECURITY DEFINER SET search_path = public
                    AS 'DECLARE item_count int := (SELECT count(*) FROM item); BEGIN RETURN !# item_count; END'""");

        assertCallerSeesNoDifference("""
                BEGIN;
                SELECT count_items();
                -- may-refuse
                SELECT count_and_log();
                ROLLBACK""");
        db.assertSameAsPostgres("TABLE item_log");
    }

    @Test
    void settingOfAnUnloadedLibraryIsNotMadeAsServiceLogin() {
        db.createExtension("pg_trgm");
        try (DifferentialSession caller = db.newSession(db.login(Frontend.PROXY).as("service_caller", "caller"))) {
            caller.assertSameAsPostgres("SET app.tenant = 1;\nSELECT count_items();\nSET pg_trgm.future_setting = 1");
            assertThat(caller.assertRefused("SELECT count_items()")).contains("pg_trgm.future_setting");
        }
    }

    @Test
    void sequenceValuesAreNeverStale() {
        assertCallerSeesNoDifference("""
                SELECT nextval('item_id_seq');
                SELECT count_items();
                SELECT lastval();
                -- may-refuse
                SELECT has_last_item();
                SELECT add_item();
                -- may-refuse
                SELECT currval('item_id_seq')""");
    }

    @Test
    void routineDoesNotConflictWithCallersAdvisoryLock() {
        assertCallerSeesNoDifference("""
                SELECT try_lock();
                SELECT pg_advisory_lock(7);
                SELECT count_items();
                -- may-refuse
                SELECT try_lock()""");
    }

    @Test
    void policyNeverSeesServiceLoginAsSessionUser() {
        db.run("""
                CREATE TABLE note (id int, login text);
                SELECT create_distributed_table('note', 'id');
                INSERT INTO note VALUES (1, 'service_caller'), (2, current_user), (3, current_user);
                CREATE FUNCTION get_login() RETURNS text LANGUAGE sql STABLE AS 'SELECT session_user::text';
                CREATE FUNCTION is_own(login text) RETURNS bool LANGUAGE sql STABLE AS 'SELECT login = public.get_login()';
                CREATE POLICY own ON note USING (is_own(login));
                ALTER TABLE note ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                CREATE FUNCTION list_notes() RETURNS SETOF int LANGUAGE sql SECURITY DEFINER SET search_path = public AS 'SELECT id FROM note'""");

        assertCallerSeesNoDifference("-- may-refuse\nSELECT list_notes()");
        db.run("ALTER POLICY own ON note USING (current_setting('role') <> 'service_caller')");
        assertCallerSeesNoDifference("SET ROLE service_caller;\n-- may-refuse\nSELECT list_notes()");
        db.run("DROP POLICY own ON note");
        assertCallerSeesNoDifference("SELECT count(*) FROM list_notes()");
    }

    @Test
    void domainOfAnotherRoleIsNotCheckedAsServiceLogin() {
        db.run("CREATE SCHEMA caller_types; GRANT ALL ON SCHEMA caller_types TO service_caller");
        assertCallerSeesNoDifference(
                "CREATE DOMAIN caller_types.own_id AS int CHECK (VALUE IS NULL OR current_user = 'service_caller')");
        db.run("""
                CREATE FUNCTION count_from(caller_types.own_id) RETURNS bigint LANGUAGE sql SECURITY DEFINER SET search_path = public
                    AS 'SELECT count(*) FROM item WHERE id >= $1'""");

        assertCallerSeesNoDifference("-- may-refuse\nSELECT count_from(1)");
    }
}
