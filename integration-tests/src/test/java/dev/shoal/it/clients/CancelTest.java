package dev.shoal.it.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.StatementResult;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.it.fixture.TestRouter;
import dev.shoal.local.client.Jdbc;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** Whatever ends a statement stops all its tasks, and nothing else. */
class CancelTest {
    private static final String SLOW = "SELECT count(*) FROM customers WHERE sleep_on_shard(id)";
    private static final String SLOW_WRITE = "UPDATE customers SET name = 'late' WHERE sleep_on_shard(id)";
    private static final int CANCEL_REQUEST = 80877102;

    @AutoClose
    static final TestDatabase db = ShopSchema.create();

    @BeforeAll
    static void createSleepFunction() {
        // IMMUTABLE, so that it runs on the shards.
        db.run("""
                CREATE FUNCTION sleep_on_shard(int) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
                AS $$ BEGIN PERFORM pg_sleep(600); RETURN true; END $$""");
    }

    @AfterEach
    void assertTasksStoppedWithoutWriting() {
        Await.waitUntil("no worker is busy", () -> countBusyWorkers() == 0);
        assertThat(db.session().queryValue("SELECT count(*) FROM customers WHERE name = 'late'"))
                .isEqualTo("0");
    }

    private static long countBusyWorkers() {
        String busy = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
        return db.cluster().workers().stream()
                .filter(worker -> !db.queryColumnOn(worker, busy).isEmpty())
                .count();
    }

    private static void awaitTasks() {
        Await.waitUntil("both workers are busy", () -> countBusyWorkers() == 2);
    }

    /** Starts a statement, and gives the SQLSTATE that it will fail with. */
    private static Future<String> startStatement(DifferentialSession session, String sql) {
        Future<String> outcome =
                CompletableFuture.supplyAsync(() -> getSqlState(session, sql), Thread.ofPlatform()::start);
        awaitTasks();
        return outcome;
    }

    private static String getSqlState(DifferentialSession session, String sql) {
        return catchThrowableOfType(SQLException.class, () -> Jdbc.execute(session.shoal(), sql))
                .getSQLState();
    }

    private static void cancel(DifferentialSession session) throws SQLException {
        session.shoal().unwrap(PGConnection.class).cancelQuery();
    }

    @ParameterizedTest
    @EnumSource
    void cancelRequestStopsTasks(Frontend frontend) throws Exception {
        DifferentialSession session = db.session(frontend);
        for (String sql : List.of(SLOW, SLOW_WRITE)) {
            Future<String> outcome = startStatement(session, sql);
            cancel(session);

            assertThat(outcome.get()).isEqualTo("57014");
            assertThat(countBusyWorkers()).isZero();
        }
        session.assertSameAsPostgres("SELECT count(*) FROM customers");
    }

    @ParameterizedTest
    @EnumSource(names = {"PROXY", "DRIVER"})
    void queryTimeoutStopsTasks(Frontend frontend) throws SQLException {
        try (Statement statement = db.session(frontend).shoal().createStatement()) {
            statement.setQueryTimeout(1);
            assertThat(catchThrowableOfType(SQLException.class, () -> statement.execute(SLOW))
                            .getSQLState())
                    .isEqualTo("57014");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {SLOW, SLOW_WRITE, "SELECT pg_sleep(600)", "COPY (" + SLOW + ") TO STDOUT"})
    void statementTimeoutStopsTasks(String sql) {
        try (DifferentialSession session = db.newSession(Frontend.PROXY)) {
            session.execute("BEGIN", "SAVEPOINT s", "SET LOCAL statement_timeout = 200");

            assertThat(session.assertFails("57014", sql).getMessage()).contains("statement timeout");
            session.execute("ROLLBACK TO s", "SELECT pg_sleep(0.3)", "COMMIT");
        }
    }

    @Test
    void lockTimeoutStopsTasks() {
        try (DifferentialSession holder = db.newSession(Frontend.PROXY);
                DifferentialSession waiter = db.newSession(Frontend.DRIVER)) {
            holder.assertSameAsPostgres("BEGIN; SELECT id FROM customers WHERE id = 5 FOR UPDATE");
            waiter.assertSameAsPostgres("SET lock_timeout = 50");

            waiter.assertFailsAsPostgres("UPDATE customers SET name = 'late'");
            waiter.assertFailsAsPostgres("ALTER TABLE customers ADD late int");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {SLOW, SLOW_WRITE})
    void clientDisconnectStopsTasks(String sql) throws Exception {
        try (ProtocolClient protocolClient = ProtocolClient.loggedIn(db.login(Frontend.PROXY))) {
            protocolClient.send(new Messages().query(sql));
            awaitTasks();
            protocolClient.send(new Messages().query("SELECT '" + "still queued ".repeat(1000) + "'"));
            protocolClient.drop();
        }
    }

    @Test
    void abortingADriverConnectionStopsTasks() throws Exception {
        DifferentialSession session = db.newSession(Frontend.DRIVER);
        Future<String> outcome = startStatement(session, SLOW_WRITE);
        session.shoal().abort(Runnable::run);

        assertThat(outcome.get()).startsWith("08");
    }

    @ParameterizedTest
    @CsvSource({
        "PROXY, pg_cancel_backend, 57014",
        "DRIVER, pg_cancel_backend, 57014",
        "PROXY, pg_terminate_backend, 57P01"
    })
    void signalFromAnotherSessionStopsTasks(Frontend frontend, String function, String sqlState) throws Exception {
        try (DifferentialSession session = db.newSession(frontend)) {
            String pid = session.queryValue("SELECT pg_backend_pid()");
            Future<String> outcome = startStatement(session, SLOW_WRITE);

            assertThat(db.session(frontend).queryValue("SELECT " + function + "(" + pid + ")"))
                    .isEqualTo("t");
            assertThat(outcome.get(StatementResult.TIMEOUT_SECONDS, TimeUnit.SECONDS))
                    .isEqualTo(sqlState);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"PROXY", "DRIVER"})
    void terminatingAnIdleTransactionFreesItsLocks(Frontend frontend) {
        try (DifferentialSession session = db.newSession(frontend)) {
            String pid = session.queryValue("SELECT pg_backend_pid()");
            session.execute("BEGIN", "UPDATE customers SET name = 'late'");
            db.session(frontend).execute("SELECT pg_terminate_backend(" + pid + ")");

            db.run("UPDATE customers SET name = name");
            assertThat(getSqlState(session, "COMMIT")).isIn("57P01", "08006");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"PROXY", "DRIVER"})
    void anIdleTransactionTimesOutAndFreesItsLocks(Frontend frontend) {
        try (DifferentialSession session = db.newSession(frontend)) {
            session.execute("SET idle_in_transaction_session_timeout = 500", "BEGIN");
            session.execute("UPDATE customers SET name = 'late'");

            db.run("UPDATE customers SET name = name");
            assertThat(getSqlState(session, "COMMIT")).isIn("25P03", "08006");
        }
    }

    @ParameterizedTest
    @CsvSource({"idle_in_transaction_session_timeout, BEGIN, 25P03", "idle_session_timeout, SELECT, 57P05"})
    void idleClientReceivesTheTerminationError(String setting, String statement, String sqlState) throws Exception {
        try (ProtocolClient protocolClient = ProtocolClient.loggedIn(db.login(Frontend.PROXY))) {
            protocolClient.exchange(new Messages().query("SET " + setting + " = 50; " + statement));

            assertThat(protocolClient.readUntil('Z')).containsExactly("E FATAL " + sqlState, ProtocolClient.CLOSED);
        }
    }

    @Test
    void aTransactionThatIsBusyOnOneServerIsNotIdleOnTheOthers() throws Exception {
        try (ProtocolClient protocolClient = ProtocolClient.loggedIn(db.login(Frontend.PROXY))) {
            assertThat(protocolClient.exchange(new Messages().query("""
                            BEGIN; SET LOCAL idle_in_transaction_session_timeout = 100; UPDATE customers SET name = name;
                            SELECT pg_sleep(0.3); SHOW idle_in_transaction_session_timeout; COMMIT;
                            SELECT current_setting('idle_in_transaction_session_timeout')""")))
                    .containsSubsequence("D 100ms", "C COMMIT\\00", "D 0", "Z I");
        }
    }

    @Test
    void aWrongKeyCancelsNothing() throws Exception {
        DifferentialSession session = db.session();
        Future<String> outcome = startStatement(session, SLOW);
        try (ProtocolClient protocolClient = ProtocolClient.open(db.login(Frontend.PROXY))) {
            protocolClient.send(new Messages()
                    .packet(
                            CANCEL_REQUEST,
                            session.shoal().unwrap(PGConnection.class).getBackendPID(),
                            0));
            assertThat(protocolClient.read()).isEqualTo(ProtocolClient.CLOSED);
        }

        assertThat(countBusyWorkers()).isEqualTo(2);
        cancel(session);
        assertThat(outcome.get()).isEqualTo("57014");
    }

    @Test
    void lateCancelNeverAffectsTheNextBorrower() throws Exception {
        String sql = "SELECT sum(length(md5(name || g))) FROM customers, generate_series(1, 50) g";
        try (TestRouter router = db.startRouter("--pool-size=1");
                DifferentialSession cancelled = db.newSession(router.login());
                DifferentialSession bystander = db.newSession(router.login());
                ExecutorService threads = Executors.newCachedThreadPool()) {
            Future<List<String>> results = threads.submit(() ->
                    Stream.generate(() -> bystander.queryValue(sql)).limit(200).toList());
            Future<?> requests = threads.submit(() -> {
                while (!results.isDone()) {
                    cancel(cancelled);
                }
                return null;
            });
            while (!results.isDone()) {
                try {
                    Jdbc.execute(cancelled.shoal(), sql);
                } catch (SQLException e) {
                    assertThat(e.getSQLState()).as(e.getMessage()).isEqualTo("57014");
                }
            }
            requests.get();
            assertThat(results.get()).containsOnly("32000");
        }
    }
}
