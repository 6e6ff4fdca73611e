package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.concurrency.Client.Result;
import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.TestDatabase;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A worker that stops responding fails only the statements that need it. */
class UnresponsiveWorkerTest {
    @Test
    void onlyStatementsThatNeedTheWorkerFail() throws IOException, SQLException {
        try (Cluster cluster = Cluster.start(3);
                TestDatabase db = cluster.newDatabase();
                Scenario scenario = new Scenario(db)) {
            scenario.createAccounts("account");
            int firstKey = scenario.getKeyOnWorker("account", 1);
            int secondKey = scenario.getKeyOnWorker("account", 2);
            int stoppedKey = scenario.getKeyOnWorker("account", 3);
            String sum = "SELECT sum(balance) FROM account";
            String update = "UPDATE account SET balance = balance + 1 WHERE id = ";
            List<Client> clients = scenario.openClients(4);
            // Leaves a pooled connection to each worker for each client.
            clients.forEach(client -> client.execute("BEGIN", sum));
            clients.forEach(client -> client.execute("COMMIT", sum));
            clients.subList(0, 3).forEach(client -> client.execute("SET statement_timeout = '1s'"));
            clients.getFirst().execute(update + stoppedKey);

            cluster.worker(3).suspend();
            CompletableFuture<Result> timedWrite = clients.get(0).start(update + stoppedKey);
            CompletableFuture<Result> timedScan = clients.get(1).start(sum);
            CompletableFuture<Result> timedRead =
                    clients.get(2).start("SELECT * FROM account WHERE id = " + stoppedKey);
            CompletableFuture<Result> untimedScan = clients.get(3).start(sum);

            Client bystander = scenario.openClient();
            bystander.execute("BEGIN", update + firstKey, update + secondKey, "COMMIT");
            assertThat(bystander.queryInt(sum + " WHERE id IN (" + firstKey + ", " + secondKey + ")"))
                    .isEqualTo(202);
            // A snapshot leaves the worker out before the router gives up on it, which the last scan waits for.
            bystander.execute("BEGIN ISOLATION LEVEL REPEATABLE READ", sum + " WHERE id = " + firstKey);
            assertThat(bystander.tryExecute(sum).sqlState()).isIn("40001", "08006");
            bystander.execute("ROLLBACK");
            assertThat(timedScan.join().sqlState()).isEqualTo("57014");
            assertThat(timedRead.join().sqlState()).isEqualTo("57014");
            assertThat(untimedScan.join().sqlState()).isEqualTo("08006");
            bystander.execute("BEGIN ISOLATION LEVEL REPEATABLE READ", update + firstKey, "COMMIT");

            String writeSqlState = timedWrite.join().sqlState();
            cluster.worker(3).resume();
            Await.waitUntil(
                    "the worker is used again",
                    () -> bystander.tryExecute(sum).sqlState().equals(Result.SUCCESS));
            // The worker may run the write after all, and then its client must not have been promised a rollback.
            assertThat(writeSqlState).isIn("57014", "08007");
            if (writeSqlState.equals("57014")) {
                assertThat(bystander.queryInt(sum + " WHERE id = " + stoppedKey))
                        .isEqualTo(101);
            }
        }
    }
}
