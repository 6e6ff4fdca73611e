package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Pause;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.Server;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Recurring short queries on several workers, which go without the snapshot barrier while no one writes. */
class OptimisticReadTest {
    private static final String THRESHOLD_PROPERTY = "shoal.maxShortReadMillis";
    private static final String SUM = "SELECT sum(balance) FROM account";

    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final Scenario scenario = new Scenario(db);

    private final Client reader = scenario.openClient();

    @BeforeAll
    static void treatEveryReadAsShort() {
        System.setProperty(THRESHOLD_PROPERTY, "3600000");
    }

    @AfterAll
    static void restoreThreshold() {
        System.clearProperty(THRESHOLD_PROPERTY);
    }

    @BeforeEach
    void createAccounts() {
        scenario.createAccounts("account");
    }

    @Test
    void needsNoBarrierWhileNoOneWrites() {
        Client committer = openWorkerClient(1);
        assertThat(repeatUntilOptimistic(buildKeyQuery(), committer)).containsExactly("100", "100");
    }

    @Test
    void readsALargeResultUnderTheBarrier() {
        Client committer = openWorkerClient(1);
        String query = "SELECT id, repeat('x', balance * balance * 10) FROM account WHERE id <= ";
        repeatUntilOptimistic(query + 1, committer);

        committer.execute("SELECT pg_advisory_lock_shared(1936224097, 31)");
        CompletableFuture<Client.Result> read = reader.startAndAwaitBlocked(query + 100);
        boolean hasPassed = read.isDone();
        committer.execute("SELECT pg_advisory_unlock_all()");

        assertThat(read.join().assertSuccess().firstColumn()).hasSize(100).doesNotHaveDuplicates();
        assertThat(hasPassed).isFalse();
    }

    @Test
    void waitsForACommitThatIsInDoubt() {
        repeatQuery(SUM);
        CompletableFuture<Client.Result> read;
        try (Pause pause = new Pause()) {
            Future<?> transfer = pause.runUntilFaultPoint(
                    "commit.after-decision",
                    db.newSession(scenario.getLogin()),
                    buildUpdate(1, -7) + "; " + buildUpdate(2, 7));
            read = reader.startAndAwaitBlocked(SUM);
            pause.finish(transfer);
        }

        assertThat(read.join().assertSuccess().firstColumn()).containsExactly("10000");
    }

    @Test
    void discardsRowsThatPrecedeACommitWhichOtherRowsFollow() {
        String query = buildKeyQuery();
        String firstUpdate = buildUpdate(1, 1);
        int secondKey = scenario.getKeyOnWorker("account", 2);
        String secondShard = scenario.admin
                .execute(
                        "SELECT shard_name FROM citus_shards WHERE shardid = get_shard_id_for_distribution_column('account', "
                                + secondKey + ") AND table_name = 'account'::regclass")
                .firstColumn()
                .getFirst();
        Client secondWorker = openWorkerClient(2);
        repeatQuery(query);

        secondWorker.execute("BEGIN", "LOCK TABLE " + secondShard);
        CompletableFuture<Client.Result> read = reader.startAndAwaitBlocked(query);
        scenario.admin.execute(firstUpdate);
        secondWorker.execute("UPDATE " + secondShard + " SET balance = 101 WHERE id = " + secondKey, "COMMIT");

        assertThat(read.join().assertSuccess().firstColumn()).containsExactly("101", "101");
    }

    @Test
    void reportsErrorsAndSchemaChanges() {
        String query = "SELECT 100 / (balance - 99) FROM account WHERE balance < ";
        repeatQuery(query + 101);
        scenario.admin.execute(buildUpdate(2, -1));
        repeatQuery(query + 50);

        assertThat(reader.tryExecute(query + 101).sqlState()).isEqualTo("22012");
        repeatQuery(query + 50);
        scenario.admin.execute("ALTER TABLE account RENAME balance TO amount");
        assertThat(reader.tryExecute(query + 50).sqlState()).isEqualTo("42703");
    }

    /** Returns the first column of the first result that {@code query} gets while {@code committer} blocks the barrier. */
    private List<String> repeatUntilOptimistic(String query, Client committer) {
        AtomicReference<Client.Result> result = new AtomicReference<>();
        Await.waitUntil("a read passes a worker that is held for a commit", () -> {
            repeatQuery(query);
            committer.execute("SELECT pg_advisory_lock_shared(1936224097, 31)");
            CompletableFuture<Client.Result> read = reader.startAndAwaitBlocked(query);
            boolean hasPassed = read.isDone();
            committer.execute("SELECT pg_advisory_unlock_all()");
            result.set(read.join().assertSuccess());
            return hasPassed;
        });
        return result.get().firstColumn();
    }

    private void repeatQuery(String query) {
        for (int i = 0; i < 8; i++) {
            reader.execute(query);
        }
    }

    private String buildKeyQuery() {
        return "SELECT balance FROM account WHERE id IN (%d, %d)"
                .formatted(scenario.getKeyOnWorker("account", 1), scenario.getKeyOnWorker("account", 2));
    }

    private String buildUpdate(int workerNumber, int amount) {
        return "UPDATE account SET balance = balance + %d WHERE id = %d"
                .formatted(amount, scenario.getKeyOnWorker("account", workerNumber));
    }

    private Client openWorkerClient(int workerNumber) {
        Server worker = db.cluster().worker(workerNumber);
        return scenario.openClient(db.getDirectLogin(worker));
    }
}
