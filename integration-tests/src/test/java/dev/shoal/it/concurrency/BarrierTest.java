package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.catalog.FaultPoint;
import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.TestDatabase;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Commits and snapshots on four workers, from which on a commit tries its workers' barriers in parallel. */
class BarrierTest {
    private static final Cluster cluster = Cluster.start(4);
    private static final TestDatabase db = cluster.newDatabase();

    @AutoClose
    private final Scenario scenario = new Scenario(db);

    @AfterAll
    static void stopCluster() {
        try (cluster) {
            db.close();
        }
    }

    @BeforeEach
    void createAccounts() {
        scenario.createAccounts("account");
    }

    @Test
    void writesOnAllWorkersQueueWithoutDeadlockAndAreSeenWhole() {
        String increment = "UPDATE account SET balance = balance + 1";
        Client reader = scenario.openClient();
        CompletableFuture<?> writing = CompletableFuture.allOf(scenario.openClients(2).stream()
                .map(writer -> startRepeating(20, number -> writer.execute("BEGIN", increment, "COMMIT")))
                .toArray(CompletableFuture<?>[]::new));

        while (!writing.isDone()) {
            assertThat(reader.queryInt("SELECT max(balance) - min(balance) FROM account"))
                    .isZero();
        }
        writing.join();
        assertThat(reader.queryInt("SELECT min(balance) FROM account")).isEqualTo(140);
    }

    @Test
    void snapshotNeverHasACommitWithoutAnEarlierOne() {
        List<Integer> keys = List.of(scenario.getKeyOnWorker("account", 1), scenario.getKeyOnWorker("account", 2));
        Client writer = scenario.openClient();
        CompletableFuture<?> writing = startRepeating(
                400,
                number ->
                        writer.execute("UPDATE account SET balance = balance + 1 WHERE id = " + keys.get(number % 2)));

        String difference =
                "SELECT sum(CASE id WHEN %1$d THEN balance ELSE -balance END) FROM account WHERE id IN (%1$d, %2$d)"
                        .formatted(keys.getFirst(), keys.getLast());
        while (!writing.isDone()) {
            assertThat(scenario.admin.queryInt(difference)).isIn(0, 1);
        }
        writing.join();
    }

    @Test
    void writeInABlockKeepsItsSnapshotWhileItWaits() {
        Client first = scenario.openClient();
        Client second = scenario.openClient();
        first.execute(
                "UPDATE account SET balance = 99 WHERE id % 2 = 0",
                "BEGIN", "UPDATE account SET balance = balance + 1");
        second.execute("BEGIN");

        CompletableFuture<Client.Result> deletion =
                second.startAndAwaitBlocked("DELETE FROM account WHERE balance = 100");
        first.execute("COMMIT");

        assertThat(deletion.join().assertSuccess().updateCount()).isZero();
    }

    @Test
    void queryThatWaitsForATableLockBlocksNoCommit() {
        scenario.createAccounts("invoice");
        Client maintainer = scenario.openClient();
        Client reader = scenario.openClient();
        String key = "id = " + scenario.getKeyOnWorker("invoice", 2);
        maintainer.execute("BEGIN", "LOCK invoice");
        CompletableFuture<Client.Result> reading =
                reader.startAndAwaitBlocked("BEGIN", "SELECT count(*) FROM invoice WHERE balance = 100");

        scenario.admin.execute("UPDATE account SET balance = 0");
        maintainer.execute("UPDATE invoice SET balance = 0 WHERE " + key, "COMMIT");

        assertThat(reading.join().assertSuccess().firstColumn()).containsExactly("99");
    }

    @Test
    void transactionThatBecomesReadOnlyCommitsItsWrites() {
        scenario.admin.execute("BEGIN", "UPDATE account SET balance = 1", "SET TRANSACTION READ ONLY", "COMMIT");

        assertThat(scenario.admin.queryInt("SELECT sum(balance) FROM account")).isEqualTo(100);
    }

    /** The later commit is on one worker, or prepares three, which it tries to lock in parallel. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void commitWaitsForEarlierPreparedCommitDespiteLockTimeout(boolean writesAllWorkers) {
        int key = scenario.getKeyOnWorker("account", 1);
        String laterRows = writesAllWorkers
                ? "id <> " + key
                : "id = " + scenario.getKeysOnWorker("account", 1).getLast();
        Client later = scenario.openClient();
        later.execute("BEGIN", "DELETE FROM account WHERE " + laterRows, "SET LOCAL lock_timeout = 1");
        Client earlier = scenario.openClient();
        earlier.execute(
                "BEGIN",
                "DELETE FROM account WHERE id = " + key,
                "INSERT INTO account SELECT g, 0 FROM generate_series(201, 300) g");
        CompletableFuture<Void> prepared = new CompletableFuture<>();
        CompletableFuture<Void> resumed = new CompletableFuture<>();
        FaultPoint.observe(name -> {
            if (name.equals("commit.after-prepare") && prepared.complete(null)) {
                resumed.join();
            }
        });
        try {
            CompletableFuture<Client.Result> earlierCommit = earlier.start("COMMIT");
            Await.waitUntil("the earlier transaction is prepared", prepared::isDone);
            CompletableFuture<Client.Result> laterCommit = later.startAndAwaitBlocked("COMMIT");
            assertThat(laterCommit).isNotDone();
            resumed.complete(null);

            earlierCommit.join().assertSuccess();
            laterCommit.join().assertSuccess();
        } finally {
            resumed.complete(null);
            FaultPoint.observe(name -> {});
        }
    }

    @Test
    void failedStatementLeavesNoBarrierHeld() {
        Client client = scenario.openClient();
        client.execute("BEGIN", "SAVEPOINT before_error");
        for (String sql : List.of("UPDATE account SET balance = 1 / (id - 50)", "SELECT 1 / (id - 50) FROM account")) {
            assertThat(client.tryExecute(sql).sqlState()).isEqualTo("22012");
            client.execute("ROLLBACK TO before_error");
        }

        for (var worker : cluster.workers()) {
            assertThat(db.queryColumnOn(worker, "SELECT objid FROM pg_locks WHERE locktype = 'advisory'"))
                    .isEmpty();
        }
    }

    private static CompletableFuture<?> startRepeating(int count, IntConsumer action) {
        return CompletableFuture.runAsync(
                () -> IntStream.range(0, count).forEach(action),
                Thread.ofPlatform().daemon()::start);
    }
}
