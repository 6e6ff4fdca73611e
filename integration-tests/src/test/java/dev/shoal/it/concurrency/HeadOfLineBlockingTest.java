package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.clients.Messages;
import dev.shoal.it.clients.ProtocolClient;
import dev.shoal.it.concurrency.Client.Result;
import dev.shoal.it.fixture.TestDatabase;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** A client waits only for the locks that it would wait for on one PostgreSQL. The blocker never ends by itself. */
class HeadOfLineBlockingTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final Scenario scenario = new Scenario(db);

    private static final String WRITE = "UPDATE invoice SET balance = 0 WHERE id = 2";

    private String[] transfer;

    @BeforeEach
    void createAccounts() {
        scenario.createAccounts("account");
        transfer = new String[] {
            "BEGIN",
            "UPDATE account SET balance = balance - 1 WHERE id = " + scenario.getKeyOnWorker("account", 1),
            "UPDATE account SET balance = balance + 1 WHERE id = " + scenario.getKeyOnWorker("account", 2),
            "COMMIT"
        };
    }

    /** A login, a commit on two workers, a scan and a point read, all of the table account alone. */
    private void assertUnrelatedClientIsServed() {
        Client client = scenario.openClient();
        client.execute(transfer);
        assertThat(client.queryInt("SELECT sum(balance) FROM account")).isEqualTo(10_000);
        assertThat(client.queryInt("SELECT id FROM account WHERE id = 1")).isEqualTo(1);
    }

    @Test
    void slowQueryAfterWriteBlocksNoClient() {
        scenario.createAccounts("invoice");
        CompletableFuture<Result> slowQuery = scenario.openClient().startAndAwaitBlocked("BEGIN", WRITE, """
                SELECT count(*) FROM invoice WHERE balance > (
                    SELECT avg(balance) FROM invoice WHERE pg_sleep(CASE WHEN id = 1 THEN 600 ELSE 0 END) IS NOT NULL)""");

        assertUnrelatedClientIsServed();
        assertThat(slowQuery).isNotDone();
    }

    @Test
    void unreadResultBlocksNoClient() throws Exception {
        scenario.createAccounts("invoice");
        try (ProtocolClient slowClient = ProtocolClient.loggedIn(scenario.getLogin())) {
            slowClient.exchange(new Messages().query("BEGIN; " + WRITE));
            slowClient.send(
                    new Messages()
                            .query(
                                    "SELECT repeat(id::text, 200000) FROM invoice WHERE balance > (SELECT avg(balance) FROM invoice)"));
            assertThat(slowClient.skip('D', 1)).isEqualTo(1);

            assertUnrelatedClientIsServed();
            slowClient.drop();
        }
    }

    @Test
    void unprivilegedRoleBlocksNoClient() {
        scenario.admin.execute("CREATE ROLE without_grants LOGIN PASSWORD 'unprivileged'");
        List<String> tables = scenario.admin
                .execute("SELECT 'shoal.' || tablename FROM pg_tables WHERE schemaname = 'shoal'")
                .firstColumn();
        Client client = scenario.openClient(scenario.getLogin().as("without_grants", "unprivileged"));
        client.execute("BEGIN");
        for (String table : tables) {
            client.tryExecute("SAVEPOINT attempt", "LOCK " + table, "SAVEPOINT attempt");
            client.execute("ROLLBACK TO attempt");
        }

        assertUnrelatedClientIsServed();
    }

    @Test
    void analyzeInTransactionBlocksNoClient() {
        scenario.openSuperuserClient().execute("BEGIN", "ANALYZE");

        assertUnrelatedClientIsServed();
    }

    @Test
    void tableLockDuringDdlCommitBlocksNoClient() {
        scenario.createDistributedTable("locked", "id int, status text DEFAULT 'new'");
        scenario.createDistributedTable("altered", "id int");
        scenario.admin.execute("BEGIN", "ALTER TABLE altered ADD note text", "UPDATE altered SET note = id");
        scenario.openClient().execute("BEGIN", "LOCK locked");
        scenario.admin.execute("COMMIT");

        assertUnrelatedClientIsServed();
    }

    @Test
    void tableLockAllowsUnrelatedDdl() {
        scenario.createDistributedTable("locked", "id int, status text DEFAULT 'new'");
        scenario.openClient().execute("BEGIN", "LOCK locked");

        scenario.admin.execute("ALTER TABLE account ADD note int");
        assertUnrelatedClientIsServed();
    }

    @Test
    void truncateAllowsUnrelatedTruncate() {
        scenario.createAccounts("staging");
        scenario.openClient().execute("BEGIN", "TRUNCATE staging");

        scenario.admin.execute("TRUNCATE account");
        assertThat(scenario.admin.queryInt("SELECT count(*) FROM account")).isZero();
    }

    @Test
    void concurrentIndexDropAllowsReads() {
        scenario.admin.execute(
                "CREATE INDEX balance_index ON account (balance)",
                "BEGIN",
                "UPDATE account SET balance = 0 WHERE id = 1");
        CompletableFuture<Result> dropping =
                scenario.openClient().startAndAwaitBlocked("DROP INDEX CONCURRENTLY balance_index");

        assertThat(scenario.openClient().queryInt("SELECT count(*) FROM account"))
                .isEqualTo(100);
        scenario.admin.execute("COMMIT");
        dropping.join().assertSuccess();
    }

    @Test
    void concurrentDetachIsRefusedBesideALongTransaction() {
        String detach = "ALTER TABLE visit DETACH PARTITION visit_low CONCURRENTLY";
        scenario.admin.execute(
                "CREATE TABLE visit (id int) PARTITION BY RANGE (id)",
                "CREATE TABLE visit_low PARTITION OF visit FOR VALUES FROM (0) TO (10)",
                "SELECT create_distributed_table('visit', 'id', shard_count => 2)");
        Client reader = scenario.openClient();
        reader.execute("BEGIN", "SELECT FROM visit WHERE id = 1");

        assertThat(scenario.admin.tryExecute(detach).sqlState()).isEqualTo("0A000");
        reader.execute("COMMIT");
        scenario.admin.execute(detach);
    }

    @Test
    void constraintValidationAllowsReadsAndWrites() {
        scenario.createDistributedTable("payment", "id int");
        scenario.admin.execute(
                "ALTER TABLE payment ADD CONSTRAINT payer FOREIGN KEY (id) REFERENCES account NOT VALID",
                "BEGIN",
                "INSERT INTO payment VALUES (1)");
        scenario.openClient().execute("BEGIN", "ALTER TABLE payment VALIDATE CONSTRAINT payer");

        assertThat(scenario.openClient().queryInt("SELECT count(*) FROM payment"))
                .isZero();
    }
}
