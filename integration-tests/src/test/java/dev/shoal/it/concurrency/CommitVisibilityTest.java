package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.TestDatabase;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.PGNotification;

/** Once anything of a commit can be observed, every later statement sees all of it. */
class CommitVisibilityTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final Scenario scenario = new Scenario(db);

    private static final int COMMIT_COUNT = 120;

    private int firstKey;
    private int secondKey;

    @BeforeEach
    void createAccounts() {
        scenario.createAccounts("account");
        firstKey = scenario.getKeyOnWorker("account", 1);
        secondKey = scenario.getKeyOnWorker("account", 2);
    }

    @Test
    void advisoryLockPreventsLostUpdate() {
        assertLockSerializesIncrements(
                "SELECT pg_advisory_xact_lock(4711)",
                "UPDATE account SET balance = balance - 1 WHERE id = " + secondKey);
    }

    @Test
    void localRowLockPreventsLostUpdate() {
        scenario.admin.execute("CREATE TABLE mutex (id int PRIMARY KEY)", "INSERT INTO mutex VALUES (1)");
        assertLockSerializesIncrements("SELECT FROM mutex WHERE id = 1 FOR UPDATE", "SELECT 1");
    }

    private void assertLockSerializesIncrements(String lockStatement, String otherStatement) {
        String read = "SELECT balance FROM account WHERE id = " + firstKey;
        List<Client> clients = scenario.openClients(4);
        clients.stream()
                .map(client -> startRepeating(COMMIT_COUNT / clients.size(), number -> {
                    client.execute("BEGIN", lockStatement);
                    String write =
                            "UPDATE account SET balance = " + (client.queryInt(read) + 1) + " WHERE id = " + firstKey;
                    client.execute(write, otherStatement, "COMMIT");
                }))
                .toList()
                .forEach(CompletableFuture::join);

        assertThat(scenario.admin.queryInt(read)).isEqualTo(100 + COMMIT_COUNT);
    }

    @Test
    void notificationFollowsCommit() throws SQLException {
        Client writer = scenario.openClient();
        Client listener = scenario.openClient();
        listener.execute("LISTEN balance_changed");
        CompletableFuture<?> writing = startRepeating(
                COMMIT_COUNT,
                number -> writer.execute(
                        "BEGIN",
                        "UPDATE account SET balance = %d WHERE id IN (%d, %d)"
                                .formatted(100 + number, firstKey, secondKey),
                        "NOTIFY balance_changed, '" + (100 + number) + "'",
                        "COMMIT"));

        for (int notified = 0; notified < 100 + COMMIT_COUNT && !writing.isCompletedExceptionally(); ) {
            listener.execute("SELECT 1");
            for (PGNotification notification :
                    listener.getConnection().unwrap(PGConnection.class).getNotifications()) {
                notified = Integer.parseInt(notification.getParameter());
            }
            assertThat(listener.queryInt("SELECT balance FROM account WHERE id = " + secondKey))
                    .isGreaterThanOrEqualTo(notified);
        }
        writing.join();
    }

    @Test
    void observedCommitStaysVisible() {
        Client writer = scenario.openClient();
        CompletableFuture<?> writing = startRepeating(
                COMMIT_COUNT,
                number -> writer.execute("UPDATE account SET balance = balance + 1 WHERE id IN (%d, %d)"
                        .formatted(firstKey, secondKey)));

        List<Integer> balances = new ArrayList<>();
        while (!writing.isDone()) {
            for (int key : List.of(firstKey, secondKey)) {
                balances.add(scenario.admin.queryInt("SELECT balance FROM account WHERE id = " + key));
            }
        }
        writing.join();
        assertThat(balances).isSorted();
    }

    private static CompletableFuture<?> startRepeating(int count, IntConsumer action) {
        return CompletableFuture.runAsync(
                () -> IntStream.rangeClosed(1, count).forEach(action),
                Thread.ofPlatform().daemon()::start);
    }
}
