package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Finding and stopping a slow statement. The proxy and the driver are two routers. */
class ActivityTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private final DifferentialSession observer = db.session();

    @BeforeAll
    static void createTable() {
        db.run("CREATE TABLE t (id int, v text); SELECT create_distributed_table('t', 'id', shard_count => 4);"
                + " INSERT INTO t SELECT g, repeat('x', 1000) FROM generate_series(1, 100) g");
    }

    @Test
    void statisticsHaveTheClientsStatementWithoutConstants() {
        observer.execute("SELECT citus_stat_statements_reset()");
        for (int id = 1; id <= 3; id++) {
            db.session(Frontend.PROXY_SIMPLE)
                    .queryRows("SELECT v FROM t WHERE id = " + id + " /* secret */ AND v <> 'secret'");
        }
        observer.queryRows("SELECT v FROM t");

        assertThat(observer.queryRows("""
                        SELECT query, calls, rows, bytes_moved > 1000 * rows, total_exec_time >= max_exec_time AND max_exec_time > 0
                        FROM citus_stat_statements WHERE query LIKE 'SELECT v%' ORDER BY calls"""))
                .containsExactly(
                        List.of("SELECT v FROM t", "1", "100", "t", "t"),
                        List.of("SELECT v FROM t WHERE id = $1 AND v <> $2", "3", "3", "t", "t"));
        assertThat(observer.queryColumn(
                        "SELECT DISTINCT executor FROM citus_stat_statements WHERE query LIKE 'SELECT v%'"))
                .hasSize(2);
    }

    @ParameterizedTest
    @CsvSource({
        "PROXY,  pg_cancel_backend(pid) FROM pg_stat_activity,               57014",
        "DRIVER, pg_cancel_backend(global_pid) FROM citus_stat_activity,     57014",
        "DRIVER, pg_terminate_backend(pid) FROM pg_catalog.pg_stat_activity, 57P01"
    })
    void aStatementIsStoppedByThePidThatTheViewShows(Frontend frontend, String signal, String sqlState) {
        // Another router shows a statement for up to a second after it ends, so each case has its own text.
        String slow = "SELECT count(*) FROM t WHERE id = 1 AND pg_sleep(600 * id) IS NOT NULL AND " + signal.length()
                + " > 0";
        try (DifferentialSession victim = db.newSession(frontend)) {
            CompletableFuture<?> running = CompletableFuture.runAsync(() -> victim.assertFails(sqlState, slow));

            Await.waitUntil(
                    "the statement is signalled",
                    () -> observer.queryColumn("SELECT " + signal + " WHERE state = 'active' AND query = '" + slow
                                    + "' AND query_start < now() - interval '0.5 s'")
                            .contains("t"));

            running.join();
        }
    }

    @Test
    void aSessionWithItsOwnBackendIsOneRow() {
        try (DifferentialSession session = db.newSession(Frontend.PROXY)) {
            String pid = session.queryValue("SELECT pg_backend_pid()");
            session.execute("BEGIN", "UPDATE t SET v = v WHERE id = 2");

            assertThat(observer.queryRows("SELECT state, query FROM pg_stat_activity WHERE pid = " + pid))
                    .containsExactly(List.of("idle in transaction", "UPDATE t SET v = v WHERE id = 2"));
            assertThat(session.queryColumn("SELECT state FROM pg_stat_activity WHERE pid = pg_backend_pid()"))
                    .containsExactly("active");
        }
    }

    @Test
    void terminatingAllOtherConnectionsEndsAnIdleClient() throws SQLException {
        try (TestDatabase database = TestDatabase.create();
                Connection victim = database.login(Frontend.PROXY).connect()) {
            Await.waitUntil("the idle client has ended", () -> terminateOthers(database) && !victim.isValid(0));
        }
    }

    /** A periodic report precedes the first signal, and the pooled connections, which have the lower pids, end first. */
    private static boolean terminateOthers(TestDatabase database) {
        try (Connection connection = database.login(Frontend.PROXY).connect()) {
            Jdbc.column(connection, """
                    SELECT pg_terminate_backend(pid) FROM (
                        SELECT pid FROM pg_stat_activity
                        WHERE (datname, usename) = (current_database(), current_user) AND pid <> pg_backend_pid() ORDER BY pid) other
                    WHERE (SELECT pg_sleep(1.1)) IS NOT NULL""");
            return true;
        } catch (SQLException pooledConnectionWasTerminated) {
            return false;
        }
    }

    @Test
    void anotherRolesTextIsHiddenAndItsSessionIsProtected() {
        try (DifferentialSession superuser = db.newSuperuserSession()) {
            superuser.execute("SET application_name = 'private'", "SELECT id AS confidential FROM t WHERE id = 3");
            String where = " FROM pg_stat_activity WHERE application_name = 'private' AND pid >= 1 << 30";

            assertThat(observer.queryColumn("SELECT query" + where)).containsExactly("<insufficient privilege>");
            assertThat(observer.queryColumn("SELECT query FROM citus_stat_statements"))
                    .contains("<insufficient privilege>")
                    .noneMatch(query -> query.contains("confidential"));
            observer.assertFails("42501", "SELECT pg_terminate_backend(pid)" + where);
            assertThat(superuser.queryValue("SELECT 1")).isEqualTo("1");
        }
    }
}
