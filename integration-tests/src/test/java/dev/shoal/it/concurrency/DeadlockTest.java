package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.concurrency.Client.Result;
import dev.shoal.it.fixture.TestDatabase;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A deadlock is detected, and none arises that one PostgreSQL would not have. */
class DeadlockTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final Scenario scenario = new Scenario(db);

    @Test
    void truncateCommitsDuringQuery() {
        scenario.createAccounts("invoice");
        scenario.createAccounts("staging");
        String query = "SELECT count(*) FROM staging WHERE balance >= (SELECT avg(balance) FROM invoice)";
        Client reader = scenario.openClient();
        // The first run caches the plan, so the second waits on a worker and not on the coordinator.
        reader.execute(query, "BEGIN", "UPDATE invoice SET balance = 0 WHERE id = 1");
        scenario.admin.execute("BEGIN", "TRUNCATE staging");
        CompletableFuture<Result> reading = reader.startAndAwaitBlocked(query);
        scenario.admin.execute("COMMIT");

        assertThat(reading.join().assertSuccess().firstColumn()).containsExactly("0");
        assertThat(scenario.admin.queryInt("SELECT count(*) FROM invoice")).isEqualTo(100);
    }

    @Test
    void deferredConstraintDeadlockIsDetected() {
        scenario.createDistributedTable("seat", "id int, UNIQUE (id) DEFERRABLE INITIALLY DEFERRED");
        String firstInsert = "INSERT INTO seat VALUES (" + scenario.getKeyOnWorker("seat", 1) + ")";
        String secondInsert = "INSERT INTO seat VALUES (" + scenario.getKeyOnWorker("seat", 2) + ")";
        Client first = scenario.openClient();
        Client second = scenario.openClient();
        first.execute("BEGIN", firstInsert);
        second.execute("BEGIN", secondInsert, firstInsert);
        first.execute(secondInsert);

        List<CompletableFuture<Result>> commits = List.of(first.start("COMMIT"), second.start("COMMIT"));

        assertThat(commits.stream().map(commit -> commit.join().sqlState()))
                .containsExactlyInAnyOrder("40P01", Result.SUCCESS);
    }

    @Test
    void sessionAdvisoryLockDeadlockIsDetected() {
        scenario.createAccounts("wallet");
        String update = "UPDATE wallet SET balance = balance + 1 WHERE id = 1";
        Client lockHolder = scenario.openClient();
        Client rowHolder = scenario.openClient();
        // With a cached plan, the blocked UPDATE does not use the coordinator connection that holds the advisory lock.
        lockHolder.execute("SELECT pg_advisory_lock(4711)", update, update);
        rowHolder.execute("BEGIN", update);

        CompletableFuture<Result> updating = lockHolder.startAndAwaitBlocked(update);
        CompletableFuture<Result> locking = rowHolder.start("SELECT pg_advisory_xact_lock(4711)");
        String updateState = updating.join().sqlState();
        lockHolder.execute("SELECT pg_advisory_unlock(4711)");

        assertThat(List.of(updateState, locking.join().sqlState())).containsExactlyInAnyOrder("40P01", Result.SUCCESS);
    }

    @Test
    void orderedRowLocksAvoidDeadlock() {
        scenario.createAccounts("account");
        int lowId = scenario.getKeyOnWorker("account", 2);
        int highId = scenario.getKeysOnWorker("account", 1).getLast();
        scenario.admin.execute("BEGIN", "SELECT FROM account WHERE id = " + lowId + " FOR UPDATE");
        CompletableFuture<Result> locking = scenario.openClient()
                .startAndAwaitBlocked(
                        "SELECT id FROM account WHERE id IN (%d, %d) ORDER BY id FOR UPDATE".formatted(lowId, highId));

        scenario.admin.execute("SELECT FROM account WHERE id = " + highId + " FOR UPDATE", "COMMIT");
        assertThat(locking.join().assertSuccess().firstColumn()).containsExactly("" + lowId, "" + highId);
    }

    @Test
    void disjointReferenceWritesAvoidDeadlock() {
        scenario.createReferenceTable("country", "id int PRIMARY KEY");
        scenario.createReferenceTable("currency", "id int PRIMARY KEY");
        Client first = scenario.openClient();
        Client second = scenario.openClient();
        first.execute("BEGIN", "INSERT INTO country VALUES (1)");
        second.execute("BEGIN", "INSERT INTO currency VALUES (2)");
        first.execute("INSERT INTO currency VALUES (1)");
        second.execute("INSERT INTO country VALUES (2)", "COMMIT");
        first.execute("COMMIT");

        assertThat(scenario.admin.queryInt("SELECT count(*) FROM country, currency"))
                .isEqualTo(4);
    }
}
