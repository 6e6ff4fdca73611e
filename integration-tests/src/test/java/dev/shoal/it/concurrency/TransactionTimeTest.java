package dev.shoal.it.concurrency;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.TestDatabase;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** {@code now()} is the start of the transaction, whether the coordinator supplies it or the router estimates it. */
class TransactionTimeTest {
    private static final String COUNT_OPEN_TRANSACTIONS =
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'";

    @AutoClose
    private final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final Scenario scenario = new Scenario(db);

    @Test
    void timeIsFixedAtBegin() {
        scenario.createDistributedTable("event", "id int, created_at timestamptz DEFAULT now()");
        Client client = scenario.openClient();
        client.execute("BEGIN");

        assertTimeIsFixed(client);
    }

    @Test
    void workerOnlySessionKeepsOneTimeWithoutTheCoordinator() {
        scenario.createDistributedTable("event", "id int, created_at timestamptz DEFAULT now()");
        Client client = scenario.openClient();
        client.execute("BEGIN");
        Await.waitUntil("BEGIN no longer reaches the coordinator", () -> {
            client.execute("COMMIT", "BEGIN");
            return db.queryColumnOn(db.cluster().coordinator(), COUNT_OPEN_TRANSACTIONS)
                    .contains("0");
        });

        assertTimeIsFixed(client);
        assertThat(client.execute("SELECT row_to_json(t)::jsonb ?& '{now,current_date,localtime}'"
                                + " FROM (SELECT pg_catalog.now(), current_date, localtime(2)) t")
                        .firstColumn())
                .containsExactly("t");
    }

    @Test
    void storedDefaultOnTheCoordinatorSeesTheTransactionsTime() {
        scenario.createDistributedTable("event", "id int, created_at timestamptz DEFAULT now()");
        scenario.admin.execute("CREATE TABLE audit (created_at timestamptz DEFAULT now())");
        Client client = scenario.openClient();
        for (int i = 0; i < 50; i++) {
            client.execute("BEGIN", "SELECT now() FROM event WHERE id = 1", "COMMIT");
        }

        client.execute("BEGIN", "INSERT INTO event VALUES (1)", "INSERT INTO audit DEFAULT VALUES", "COMMIT");

        assertThat(client.queryInt("SELECT count(*) FROM event JOIN audit USING (created_at)"))
                .isEqualTo(1);
    }

    private void assertTimeIsFixed(Client client) {
        String laterTime = scenario.admin.execute("SELECT now()").firstColumn().getFirst();
        client.execute("INSERT INTO event VALUES (1), (2), (3), (4)");
        String time = client.execute("SELECT current_timestamp").firstColumn().getFirst();

        assertThat(client.queryInt("SELECT count(*) FROM event WHERE created_at = '%s' AND created_at < '%s'"
                        .formatted(time, laterTime)))
                .isEqualTo(4);
    }
}
