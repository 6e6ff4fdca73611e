package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.concurrency.Client.Result;
import dev.shoal.it.fixture.TestDatabase;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A statement has one snapshot, and re-checks a row that changed while it waited. */
class StatementSnapshotTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final Scenario scenario = new Scenario(db);

    @Test
    void archiveStatementLosesNoRows() {
        scenario.createDistributedTable("event", "id int PRIMARY KEY");
        scenario.createDistributedTable("archive", "id int PRIMARY KEY");
        scenario.admin.execute("INSERT INTO event SELECT generate_series(1, 200)");

        commitDuringLockWait(
                "SELECT FROM event FOR SHARE",
                "WITH copied AS (INSERT INTO archive SELECT * FROM event) DELETE FROM event",
                "INSERT INTO event SELECT generate_series(1001, 1100)");

        assertThat(scenario.admin.queryInt("SELECT (SELECT count(*) FROM event) + (SELECT count(*) FROM archive)"))
                .isEqualTo(300);
    }

    @Test
    void updateIgnoresLaterTransaction() {
        scenario.createDistributedTable("entry", "id int, batch int, is_settled bool DEFAULT false");
        scenario.admin.execute("INSERT INTO entry SELECT g, 1 FROM generate_series(1, 200) g");

        commitDuringLockWait(
                "SELECT FROM entry FOR SHARE",
                "UPDATE entry SET is_settled = true",
                "INSERT INTO entry SELECT unnest(ARRAY" + scenario.getKeysOnWorker("entry", 1) + "), 2");

        assertThat(scenario.admin.queryInt("SELECT count(*) FROM entry WHERE batch = 2 AND is_settled"))
                .isZero();
    }

    @Test
    void lockTableTakesNoRepeatableReadSnapshot() {
        scenario.createDistributedTable("ledger", "id int");
        scenario.createDistributedTable("journal", "id int");
        scenario.createDistributedTable("posting", "id int");
        scenario.admin.execute("CREATE TABLE local_posting (id int)", "CREATE VIEW journal_view AS TABLE journal");
        Client reader = scenario.openClient();
        reader.execute(
                "BEGIN ISOLATION LEVEL REPEATABLE READ",
                "LOCK ledger IN SHARE MODE",
                "SET LOCAL lock_timeout = '1min'",
                "SET LOCAL work_mem = '5MB'",
                "LOCK journal_view IN SHARE MODE");

        scenario.admin.execute(
                "BEGIN",
                "INSERT INTO posting SELECT generate_series(1, 20)",
                "INSERT INTO local_posting VALUES (1)",
                "COMMIT");
        CompletableFuture<Result> inserting = scenario.admin.startAndAwaitBlocked("INSERT INTO journal VALUES (1)");

        assertThat(reader.queryInt("SELECT count(*) FROM posting")).isEqualTo(20);
        assertThat(reader.queryInt("SELECT count(*) FROM local_posting")).isEqualTo(1);
        reader.execute("COMMIT");
        inserting.join().assertSuccess();
    }

    @Test
    void repeatableReadRetakesSnapshotAfterTimeoutInSavepoint() {
        scenario.createAccounts("deposit");
        Client barrierHolder = scenario.openClient(
                db.cluster().superuser(db.cluster().workers().getFirst()).inDatabase(db.name()));
        Client reader = scenario.openClient();
        String query = "SELECT balance FROM deposit WHERE id = 1";
        reader.execute(query, "BEGIN ISOLATION LEVEL REPEATABLE READ", "SAVEPOINT first_query");
        // The lock of a commit in progress, which a snapshot waits for.
        barrierHolder.execute("SELECT pg_advisory_lock_shared(1936224097, 31)");
        assertThat(reader.tryExecute("SET LOCAL statement_timeout = 200", query).sqlState())
                .isEqualTo("57014");
        barrierHolder.execute("SELECT pg_advisory_unlock_all()");

        reader.execute("ROLLBACK TO first_query", query);
        scenario.admin.execute("UPDATE deposit SET balance = 0");

        assertThat(reader.queryInt("SELECT count(*) FROM deposit WHERE balance = 0"))
                .isZero();
    }

    @Test
    void querySeesReferenceTableReloadedDuringLockWait() {
        scenario.createAccounts("loan");
        scenario.createReferenceTable("rate", "percent int");
        String query = "SELECT count(*) FROM rate WHERE percent < (SELECT avg(balance) FROM loan)";
        Client reader = scenario.openClient();
        for (String preamble : List.of("SELECT", "BEGIN")) {
            // With a cached plan, the query takes its snapshot before it waits for the table lock.
            reader.execute(query, query, preamble);
            scenario.admin.execute("BEGIN", "TRUNCATE rate", "INSERT INTO rate VALUES (5)");
            CompletableFuture<Result> reading = reader.startAndAwaitBlocked(query);
            scenario.admin.execute("COMMIT");

            assertThat(reading.join().assertSuccess().firstColumn()).containsExactly("1");
        }
    }

    @Test
    void writeTakesItsSnapshotAfterTheLockOfItsTarget() {
        scenario.createAccounts("loan");
        Client writer = scenario.openClient();
        for (String preamble : List.of("SELECT", "BEGIN")) {
            String insert = "INSERT INTO loan SELECT max(id) + 1 FROM loan";
            writer.execute(insert, insert, preamble);
            scenario.admin.execute("BEGIN", "LOCK loan IN EXCLUSIVE MODE", insert);
            CompletableFuture<Result> writing = writer.startAndAwaitBlocked(insert);
            scenario.admin.execute("COMMIT");

            writing.join().assertSuccess();
        }
        assertThat(writer.queryInt("SELECT max(id) FROM loan")).isEqualTo(108);
    }

    @Test
    void queryTakesItsSnapshotAfterTheLocksOfLaterSteps() {
        scenario.createAccounts("loan");
        scenario.createAccounts("deposit");
        String query = "SELECT count(*) FROM loan WHERE balance > (SELECT avg(balance) FROM deposit)";
        Client reader = scenario.openClient();
        reader.execute(query, query);
        scenario.admin.execute("BEGIN", "LOCK loan", "UPDATE loan SET balance = 101");
        CompletableFuture<Result> reading = reader.startAndAwaitBlocked(query);
        scenario.admin.execute("COMMIT");

        assertThat(reading.join().assertSuccess().firstColumn()).containsExactly("100");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            rate IN ACCESS EXCLUSIVE MODE | SELECT count(*) FROM loan JOIN rate USING (id) WHERE balance > (SELECT avg(balance) - 1 FROM loan) AND balance = 7
            fee IN ACCESS EXCLUSIVE MODE  | SELECT count(*) FROM fee WHERE id IN (SELECT id FROM loan WHERE balance = 7)
            fee IN SHARE MODE             | WITH added AS (INSERT INTO fee SELECT id FROM loan WHERE balance = 7 AND id = 1 RETURNING id) SELECT count(*) FROM added
            rate IN SHARE MODE            | UPDATE rate SET id = id WHERE id IN (SELECT id FROM loan WHERE balance = 7) RETURNING id
            fee IN SHARE MODE             | INSERT INTO fee SELECT min(id) FROM loan WHERE balance = 7 RETURNING id
            loan IN EXCLUSIVE MODE        | SELECT id FROM loan WHERE balance = 7 ORDER BY id LIMIT 1 FOR UPDATE
            """)
    void snapshotFollowsEveryTableLock(String lock, String statement) {
        scenario.createAccounts("loan");
        scenario.createReferenceTable("rate", "id int PRIMARY KEY");
        scenario.admin.execute("DROP TABLE IF EXISTS fee", "CREATE TABLE fee (id int)", "INSERT INTO rate VALUES (1)");
        Client client = scenario.openClient();
        for (String preamble : List.of("SELECT", "BEGIN")) {
            scenario.admin.execute("UPDATE loan SET balance = 0", "DELETE FROM fee");
            // A cached plan needs no lock on the coordinator.
            client.execute(statement, statement, preamble);
            scenario.admin.execute(
                    "BEGIN", "LOCK " + lock, "UPDATE loan SET balance = 7", "INSERT INTO fee VALUES (1)");
            CompletableFuture<Result> waiting = client.startAndAwaitBlocked(statement);
            scenario.admin.execute("COMMIT");
            assertThat(waiting.join().assertSuccess().firstColumn()).containsExactly("1");
        }
    }

    private void commitDuringLockWait(String lockQuery, String statement, String concurrentWrite) {
        Client blocker = scenario.openClient();
        blocker.execute("BEGIN", lockQuery);
        CompletableFuture<Result> waiting = scenario.openClient().startAndAwaitBlocked(statement);
        scenario.admin.execute(concurrentWrite);
        blocker.execute("ROLLBACK");
        waiting.join().assertSuccess();
    }

    @Test
    void mergeInsertsAfterConcurrentDelete() {
        scenario.createAccounts("account");
        scenario.admin.execute("BEGIN", "DELETE FROM account WHERE id = 1");
        CompletableFuture<Result> merging = scenario.openClient().startAndAwaitBlocked("""
                MERGE INTO account a USING (VALUES (1, 5)) s (id, amount) ON a.id = s.id
                WHEN MATCHED THEN UPDATE SET balance = a.balance + s.amount
                WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.amount)""");
        scenario.admin.execute("COMMIT");

        merging.join().assertSuccess();
        assertThat(scenario.admin
                        .execute("SELECT balance FROM account WHERE id = 1")
                        .firstColumn())
                .containsExactly("5");
    }

    @Test
    void updateFollowsKeyChange() {
        scenario.createDistributedTable("ticket", "tenant_id int, id int, total int", "tenant_id");
        int secondKey = scenario.getKeyOnWorker("ticket", 2);
        scenario.admin.execute("INSERT INTO ticket VALUES (" + scenario.getKeyOnWorker("ticket", 1) + ", 1, 100)");
        scenario.admin.execute("BEGIN", "UPDATE ticket SET tenant_id = " + secondKey + " WHERE id = 1");
        String update = "UPDATE ticket SET total = total + 1 WHERE id = 1";
        CompletableFuture<Result> updating = scenario.openClient().startAndAwaitBlocked(update);
        scenario.admin.execute("COMMIT");

        // PostgreSQL raises 40001 for a row that has moved to another partition, and the client repeats the statement.
        Result result = updating.join().sqlState().equals("40001") ? scenario.admin.execute(update) : updating.join();
        assertThat(result.assertSuccess().updateCount()).isEqualTo(1);
    }

    @Test
    void queryAfterWriteUsesOneSnapshot() {
        scenario.createAccounts("account");
        scenario.createAccounts("savings");

        assertThat(queryDuringTransfer(
                        "UPDATE account SET balance = balance WHERE id > 50",
                        "SELECT (SELECT sum(balance) FROM account) + (SELECT sum(balance) FROM savings)",
                        "savings"))
                .containsExactly("20000");
    }

    @Test
    void queryWithLocalTableSeesWholeCommit() {
        scenario.createAccounts("account");
        scenario.admin.execute("CREATE TABLE cash (id int, balance int)", "INSERT INTO cash VALUES (1, 0)");

        assertThat(queryDuringTransfer(
                        "SELECT 1", "SELECT balance + (SELECT sum(balance) FROM account) FROM cash", "cash"))
                .containsExactly("10000");
    }

    /** A transfer from account to {@code targetTable} commits while {@code query} waits for that table. */
    private List<String> queryDuringTransfer(String firstStatement, String query, String targetTable) {
        Client reader = scenario.openClient();
        // The first run caches the plan, so that the second can read account before it waits.
        reader.execute(query, "BEGIN", firstStatement);
        scenario.admin.execute(
                "BEGIN",
                "LOCK " + targetTable,
                "UPDATE account SET balance = balance - 30 WHERE id = 1",
                "UPDATE " + targetTable + " SET balance = balance + 30 WHERE id = 1");
        CompletableFuture<Result> reading = reader.startAndAwaitBlocked(query);
        scenario.admin.execute("COMMIT");
        return reading.join().assertSuccess().firstColumn();
    }

    @Test
    void nowIsTheStartOfTheTransaction() {
        scenario.createAccounts("account");
        Client first = scenario.openClient();
        first.execute("BEGIN", "UPDATE account SET balance = 0 WHERE id = 1");
        String laterTime = scenario.admin.execute("SELECT now()").firstColumn().getFirst();

        assertThat(first.execute("SELECT now() < '" + laterTime + "'").firstColumn())
                .containsExactly("t");
    }
}
