package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.concurrency.Client.Result;
import dev.shoal.it.fixture.TestDatabase;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Locks cover the rows and tables that they cover on one PostgreSQL, for the same time. */
class LockScopeTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final Scenario scenario = new Scenario(db);

    @Test
    void referenceRowLockIsExclusive() {
        scenario.createReferenceTable("product", "id int PRIMARY KEY, stock int");
        scenario.createDistributedTable("cart", "id int PRIMARY KEY, product_id int");
        scenario.admin.execute(
                "INSERT INTO product VALUES (1, 1)", "INSERT INTO cart SELECT g, 1 FROM generate_series(1, 100) g");
        String query =
                "SELECT stock FROM cart c JOIN product p ON p.id = c.product_id WHERE c.id = %d FOR UPDATE OF p NOWAIT";
        scenario.openClient().execute("BEGIN", query.formatted(scenario.getKeyOnWorker("cart", 1)));

        assertThat(scenario.openClient()
                        .tryExecute("BEGIN", query.formatted(scenario.getKeyOnWorker("cart", 2)))
                        .sqlState())
                .isEqualTo("55P03");
    }

    @Test
    void referenceRowLockBlocksChildInsert() {
        scenario.createReferenceTable("plan", "id int PRIMARY KEY");
        scenario.createDistributedTable("tenant", "id int PRIMARY KEY, plan_id int REFERENCES plan ON DELETE CASCADE");
        scenario.admin.execute("INSERT INTO plan VALUES (1)", "BEGIN", "SELECT FROM plan WHERE id = 1 FOR UPDATE");
        CompletableFuture<Result> inserting =
                scenario.openClient().startAndAwaitBlocked("INSERT INTO tenant VALUES (1, 1)");
        scenario.admin.execute("DELETE FROM plan WHERE id = 1", "COMMIT");

        assertThat(inserting.join().sqlState()).isEqualTo("23503");
        String declare = "DECLARE plans CURSOR FOR SELECT FROM plan FOR ";
        assertThat(scenario.admin
                        .tryExecute("BEGIN", declare + "NO KEY UPDATE", "CLOSE plans")
                        .sqlState())
                .isEqualTo(Result.SUCCESS);
        assertThat(scenario.admin.tryExecute(declare + "UPDATE").sqlState()).isEqualTo("0A000");
    }

    @Test
    void readLockBlocksTruncate() {
        scenario.createAccounts("account");
        String query = "SELECT count(*) FROM account";
        scenario.admin.execute(query, "BEGIN", query);
        CompletableFuture<Result> truncating = scenario.openClient().startAndAwaitBlocked("TRUNCATE account");

        assertThat(scenario.admin.queryInt(query)).isEqualTo(100);
        scenario.admin.execute("COMMIT");
        truncating.join().assertSuccess();
    }

    @Test
    void skipLockedJoinLocksOnlyReturnedRows() {
        scenario.createReferenceTable("queue", "id int PRIMARY KEY, is_paused bool");
        scenario.createDistributedTable("job", "id int PRIMARY KEY, queue_id int");
        scenario.admin.execute(
                "INSERT INTO queue VALUES (1, false)", "INSERT INTO job SELECT g, 1 FROM generate_series(1, 5) g");
        String query = """
                SELECT j.id FROM job j JOIN queue q ON q.id = j.queue_id WHERE NOT q.is_paused
                ORDER BY j.id LIMIT 1 FOR UPDATE OF j SKIP LOCKED""";

        assertThat(scenario.openClients(3).stream()
                        .map(consumer -> consumer.execute("BEGIN", query).firstColumn()))
                .containsExactly(List.of("1"), List.of("2"), List.of("3"));
    }

    @Test
    void skipLockedPassesManyLockedRows() {
        scenario.createDistributedTable("job", "id int PRIMARY KEY");
        String query = "SELECT id FROM job ORDER BY id LIMIT %d FOR UPDATE SKIP LOCKED";
        scenario.admin.execute("INSERT INTO job SELECT generate_series(1, 4000)", "BEGIN", query.formatted(2000));

        assertThat(scenario.openClient().queryInt(query.formatted(1))).isEqualTo(2001);
    }
}
