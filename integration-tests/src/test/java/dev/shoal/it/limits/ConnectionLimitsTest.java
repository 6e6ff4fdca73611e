package dev.shoal.it.limits;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.shoal.it.clients.Messages;
import dev.shoal.it.clients.ProtocolClient;
import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.StatementResult;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.it.fixture.TestRouter;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** How many clients a proxy takes, how long it waits for them, and how it lets them go. */
class ConnectionLimitsTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @BeforeAll
    static void createTable() {
        db.run("CREATE TABLE t (id int, note text); SELECT create_distributed_table('t', 'id', shard_count => 4)");
    }

    private static Messages beginInsert(String note) {
        return new Messages().query("BEGIN; INSERT INTO t SELECT g, '" + note + "' FROM generate_series(1, 10) g");
    }

    private static String countRows(String note) {
        return db.session().queryValue("SELECT count(*) FROM t WHERE note = '" + note + "'");
    }

    @Test
    void clientOverTheLimitIsRejectedUntilAnotherDisconnects() throws Exception {
        try (TestRouter router = db.startRouter("--max-clients=1")) {
            try (Connection only = router.login().connect()) {
                assertThat(catchThrowableOfType(SQLException.class, router.login()::connect)
                                .getSQLState())
                        .isEqualTo("53300");
                assertThat(only.isValid(0)).isTrue();
            }
            Await.waitUntil("the seat is free", () -> ProtocolClient.connects(router.login()));
        }
    }

    @Test
    void aLoginHasALimitedTimeAndSize() throws Exception {
        try (TestRouter router = db.startRouter("--login-timeout=1");
                ProtocolClient silent = ProtocolClient.open(router.login());
                ProtocolClient withoutPassword = ProtocolClient.open(router.login());
                ProtocolClient wordy = ProtocolClient.open(router.login())) {
            withoutPassword.send(new Messages().packet(ProtocolClient.PROTOCOL_3_0, "user", Cluster.OWNER, ""));
            wordy.send(new Messages().raw(10_001));

            assertThat(wordy.readUntil('Z')).containsExactly("E FATAL 54000", ProtocolClient.CLOSED);
            assertThat(silent.readUntil('Z')).containsExactly(ProtocolClient.CLOSED);
            assertThat(withoutPassword.readUntil('Z')).containsExactly("R 00000003", ProtocolClient.CLOSED);
        }
    }

    @Test
    void sigtermLetsOpenTransactionsFinish() throws Exception {
        try (TestRouter router = db.startRouter("--shutdown-grace=600");
                ProtocolClient idle = ProtocolClient.loggedIn(router.login());
                ProtocolClient busy = ProtocolClient.loggedIn(router.login())) {
            busy.exchange(beginInsert("in time"));
            Future<Integer> exit = CompletableFuture.supplyAsync(router::terminate, Thread.ofPlatform()::start);

            assertThat(idle.readUntil('Z')).containsExactly("E FATAL 57P01", ProtocolClient.CLOSED);
            assertThat(ProtocolClient.connects(router.login())).isFalse();
            assertThat(busy.exchange(beginInsert("in time").query("COMMIT"))).endsWith("C COMMIT\\00", "Z I");
            assertThat(busy.readUntil('Z')).containsExactly("E FATAL 57P01", ProtocolClient.CLOSED);
            exit.get(StatementResult.TIMEOUT_SECONDS, TimeUnit.SECONDS);
        }
        assertThat(countRows("in time")).isEqualTo("20");
    }

    @Test
    void transactionsThatExceedTheGracePeriodAreRolledBack() throws Exception {
        try (TestRouter router = db.startRouter("--shutdown-grace=1");
                ProtocolClient waiting = ProtocolClient.loggedIn(router.login());
                ProtocolClient running = ProtocolClient.loggedIn(router.login())) {
            waiting.exchange(beginInsert("late"));
            running.exchange(beginInsert("late"));
            running.send(new Messages().query("SELECT pg_sleep(600); COMMIT"));
            router.terminate();

            assertThat(waiting.readUntil('Z')).endsWith("E FATAL 57P01", ProtocolClient.CLOSED);
            assertThat(running.readUntil('Z')).endsWith("E FATAL 57P01", ProtocolClient.CLOSED);
        }
        assertThat(countRows("late")).isEqualTo("0");
    }
}
