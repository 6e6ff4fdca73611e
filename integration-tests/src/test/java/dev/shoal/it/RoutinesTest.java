package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.postgresql.util.PSQLWarning;

/** What case files cannot show about routines: privileges, notices, refusals, and where the code runs. */
class RoutinesTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @BeforeAll
    static void createTablesAndRoutines() {
        db.run("""
                SET citus.shard_count = 4;
                CREATE ROLE teller LOGIN PASSWORD 'teller';
                GRANT teller TO CURRENT_USER;
                CREATE TABLE account (id int PRIMARY KEY, entry_count int DEFAULT 0);
                CREATE TABLE entry (account_id int);
                SELECT create_distributed_table('account', 'id');
                SELECT create_distributed_table('entry', 'account_id');
                INSERT INTO account SELECT generate_series(1, 8);
                GRANT INSERT ON entry TO teller;
                CREATE FUNCTION count_entry() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
                BEGIN UPDATE account SET entry_count = entry_count + 1 WHERE id = NEW.account_id; RETURN NULL; END $$;
                CREATE TRIGGER count_entry AFTER INSERT ON entry FOR EACH ROW EXECUTE FUNCTION count_entry();
                CREATE FUNCTION count_as_owner() RETURNS bigint LANGUAGE sql SECURITY DEFINER AS 'SELECT count(*) FROM account';
                CREATE FUNCTION count_as_caller() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM account';
                CREATE FUNCTION get_entry_count(key int) RETURNS int LANGUAGE sql SET search_path = public
                    AS 'SELECT entry_count FROM account WHERE id = key';
                CREATE TABLE gate ();
                CREATE FUNCTION get_change(key int) RETURNS int LANGUAGE plpgsql STABLE AS $$
                DECLARE before int := (SELECT sum(entry_count) FROM account); gates int;
                BEGIN
                    SELECT count(*) INTO gates FROM gate;
                    RETURN gates + (SELECT sum(entry_count) FROM account) - before + (SELECT count(*) FROM account WHERE id = key);
                END $$;
                CREATE PROCEDURE add_to_all(amount int, OUT total int) LANGUAGE plpgsql SECURITY DEFINER SET search_path = public AS $$
                BEGIN
                    UPDATE account SET entry_count = entry_count + amount * current_setting('app.factor')::int;
                    SELECT sum(entry_count) / amount INTO total FROM account;
                END $$;
                CREATE FUNCTION list_as_owner(VARIADIC keys int[]) RETURNS TABLE (id int, role name) LANGUAGE sql STABLE SECURITY DEFINER
                    AS 'SELECT id, current_user FROM account WHERE id = ANY (keys) ORDER BY 1';
                CREATE FUNCTION get_login() RETURNS text LANGUAGE sql SECURITY DEFINER AS 'SELECT min(session_user::text) FROM account';
                CREATE FUNCTION set_count() RETURNS text LANGUAGE sql SECURITY DEFINER
                    AS $$ SELECT set_config('app.factor', (SELECT count(*)::text FROM account), false) $$;
                CREATE FUNCTION count_privately() RETURNS bigint LANGUAGE sql AS 'SELECT 0::bigint FROM entry LIMIT 0';
                REVOKE EXECUTE ON FUNCTION count_privately FROM PUBLIC""");
    }

    private static DifferentialSession logInAsTeller() {
        return db.newSession(db.login(Frontend.PROXY).as("teller", "teller"));
    }

    @Test
    void routineHasPrivilegesOfItsCaller() {
        try (DifferentialSession teller = logInAsTeller()) {
            teller.assertFails("42501", "SELECT count_as_caller()");
            teller.assertFails("42501", "SELECT get_entry_count(1)");
            assertThat(teller.assertFails("42501", "SELECT count_privately()").getMessage())
                    .contains("function count_privately");
        }
    }

    @Test
    void securityDefinerUsesOwnerWhereSessionUserMay() {
        db.assertSameAsPostgres("SET ROLE teller; SELECT count_as_owner(), current_user; RESET ROLE");
    }

    @Test
    void securityDefinerNeverSeesOwnerInRoleSetting() {
        db.run("""
                CREATE FUNCTION get_role() RETURNS text LANGUAGE sql AS $$ SELECT current_setting('role') $$;
                CREATE FUNCTION count_unless_teller() RETURNS bigint LANGUAGE sql SECURITY DEFINER
                    AS $$ SELECT count(*) FROM account WHERE get_role() <> 'teller' $$""");

        db.assertSameAsPostgres("SET ROLE teller;\n-- may-refuse\nSELECT count_unless_teller();\nRESET ROLE");
    }

    @Test
    void noHandlerCatchesRefusalOfSecurityDefiner() {
        try (DifferentialSession teller = logInAsTeller()) {
            assertThat(
                            teller.assertRefused(
                                    "DO $$ BEGIN PERFORM get_login(); EXCEPTION WHEN feature_not_supported OR OTHERS THEN NULL; END $$"))
                    .contains("SECURITY DEFINER");
        }
    }

    @Test
    void serviceLoginRunsItsSecurityDefinerRoutines() {
        try (DifferentialSession teller = logInAsTeller()) {
            teller.assertSameAsPostgres("""
                    SET app.factor = 2;
                    SELECT count_as_owner();
                    SELECT * FROM list_as_owner(1, 2, 3);
                    CALL add_to_all(1, NULL);
                    -- fails
                    CALL add_to_all(0, NULL);
                    BEGIN;
                    SELECT count_as_owner() + 1, current_user;
                    COMMIT;
                    -- fails
                    TABLE account;
                    -- refused
                    SELECT set_count();
                    BEGIN;
                    -- refused
                    CALL add_to_all(1, NULL);
                    ROLLBACK;
                    BEGIN;
                    INSERT INTO entry VALUES (1);
                    -- refused
                    SELECT count_as_owner();
                    ROLLBACK""");
        }
        db.assertSameAsPostgres("TABLE account");
    }

    @Test
    void stableFunctionSeesSnapshotOfCallingStatement() throws Exception {
        DifferentialSession reader = db.newSession(Frontend.PROXY);
        DifferentialSession writer = db.newSession(Frontend.PROXY);
        Map<String, List<String>> expectedRows = Map.of(
                "SELECT get_change(100)", List.of("0"),
                "SELECT get_change(100) + count(*) FROM account", List.of("8"),
                "UPDATE account SET entry_count = get_change(100) WHERE id IN (1, 100) RETURNING id + entry_count",
                        List.of("1"),
                "INSERT INTO account SELECT id + 200, get_change(100) FROM account WHERE id IN (1, 100) RETURNING id + entry_count",
                        List.of("201"));
        for (Map.Entry<String, List<String>> statement : expectedRows.entrySet()) {
            writer.execute(
                    "BEGIN", "LOCK gate", "INSERT INTO gate DEFAULT VALUES", "INSERT INTO account VALUES (100, 5)");
            reader.execute("BEGIN");
            CompletableFuture<List<String>> rows = CompletableFuture.supplyAsync(
                    () -> reader.queryColumn(statement.getKey()), Thread.ofVirtual()::start);
            Await.waitUntil(
                    "the function waits for the table gate",
                    () -> rows.isDone()
                            || !db.queryColumnOn(
                                            db.cluster().coordinator(),
                                            "SELECT pid FROM pg_locks WHERE relation = 'gate'::regclass AND NOT granted")
                                    .isEmpty());
            writer.execute("COMMIT");

            assertThat(rows.get()).as(statement.getKey()).isEqualTo(statement.getValue());
            reader.execute("ROLLBACK", "DELETE FROM gate", "DELETE FROM account WHERE id = 100");
        }
    }

    @Test
    void securityDefinerTriggerRunsOnShardForAnyCaller() {
        try (DifferentialSession teller = logInAsTeller()) {
            teller.assertSameAsPostgres("INSERT INTO entry VALUES (1), (2), (2)");
        }
        db.assertSameAsPostgres("TABLE account");
    }

    @Test
    void callWithinOneShardGroupRunsOnWorker() {
        db.assertSameAsPostgres("SELECT get_entry_count(3)");

        assertThat(
                        db.cluster().workers().stream()
                                .flatMap(worker -> db
                                        .queryColumnOn(
                                                worker, "SELECT prosrc FROM pg_proc WHERE proname ~ '^delegated_'")
                                        .stream()))
                .anyMatch(body -> body.contains("entry_count"));
    }

    @Test
    void delegatedCallResolvesNamesAsPostgres() {
        db.newSession(Frontend.PROXY).assertSameAsPostgres("""
                CREATE FUNCTION is_in_past(key int) RETURNS bool LANGUAGE plpgsql AS $$
                DECLARE found_row record; started timestamptz := now();
                BEGIN
                    SELECT now(), current_date::text, id INTO found_row FROM account WHERE id = key;
                    RETURN found_row.now < started OR found_row.current_date IS NULL;
                END $$;
                SELECT is_in_past(1);
                CREATE SCHEMA mock;
                CREATE FUNCTION mock.now() RETURNS timestamptz LANGUAGE sql STABLE AS $$ SELECT '2001-01-01Z'::timestamptz $$;
                CREATE FUNCTION get_mock_time(key int) RETURNS timestamptz LANGUAGE sql SET search_path = mock, pg_catalog, public
                    AS 'SELECT now() FROM account WHERE id = key';
                SELECT get_mock_time(1);
                DROP SCHEMA mock CASCADE;
                SELECT get_entry_count(1);
                CREATE TEMP TABLE account AS SELECT 1 AS id, 77 AS entry_count;
                SELECT get_entry_count(1);
                DROP TABLE pg_temp.account""");
    }

    @Test
    void raiseSendsNoticeWithContext() throws SQLException {
        try (Statement statement = db.session().shoal().createStatement()) {
            statement.execute(
                    "DO $$ BEGIN RAISE DEBUG 'hidden'; RAISE NOTICE '% accounts', (SELECT count(*) FROM account); END $$");

            SQLWarning notice = statement.getWarnings();
            assertThat(notice.getMessage()).isEqualTo("8 accounts");
            assertThat(((PSQLWarning) notice).getServerErrorMessage().getWhere())
                    .isEqualTo("PL/pgSQL function inline_code_block line 1 at RAISE");
        }
    }
}
