package dev.shoal.it.limits;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.shoal.it.clients.Messages;
import dev.shoal.it.clients.ProtocolClient;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.Server;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** {@code transaction_timeout} ends a client's session, and none of the router's own connections. */
class TransactionTimeoutTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    @BeforeAll
    static void createTable() {
        Server coordinator = db.cluster().coordinator();
        assumeTrue(Integer.parseInt(
                        db.queryColumnOn(coordinator, "SHOW server_version_num").getFirst())
                >= 170_000);
        db.cluster().executeOnEveryServer(db.name(), "ALTER DATABASE " + db.name() + " SET transaction_timeout = '1h'");
        db.run("CREATE TABLE t (id int); SELECT create_distributed_table('t', 'id', shard_count => 4)");
    }

    @Test
    void anExpiredTransactionIsRolledBack() throws Exception {
        try (ProtocolClient client = ProtocolClient.loggedIn(db.login(Frontend.PROXY))) {
            client.exchange(new Messages().query("BEGIN; INSERT INTO t SELECT generate_series(1, 10)"));
            client.exchange(new Messages().query("SET transaction_timeout = 0; SET transaction_timeout = '300ms'"));

            assertThat(client.readUntil('Z')).containsExactly("E FATAL 25P04", ProtocolClient.CLOSED);
        }
        db.session().assertSameAsPostgres("SELECT count(*) FROM t; SHOW transaction_timeout");
    }

    @Test
    void theDefaultDoesNotApplyToWorkerConnections() {
        assertThat(db.session().queryColumn("SELECT result FROM run_command_on_workers('SHOW transaction_timeout')"))
                .containsOnly("0");
    }
}
