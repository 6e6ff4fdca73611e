package dev.shoal.it.limits;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.clients.Messages;
import dev.shoal.it.clients.ProtocolClient;
import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A result far larger than the router's 256 MB heap. {@code -Dshoal.rows=20000000} makes it full size. */
class LargeResultTest {
    private static final int ROWS = Integer.getInteger("shoal.rows", 300_000);
    private static final int TABLE_ROWS = 1000;
    private static final int WIDTH = Math.max(20, 400_000_000 / ROWS);
    private static final String SELECT =
            "SELECT id, repeat('x', %d) FROM t, generate_series(1, %d)".formatted(WIDTH, ROWS / TABLE_ROWS);

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private static Login router;

    @BeforeAll
    static void startRouter() {
        db.run("""
                CREATE TABLE t (id int);
                SELECT create_distributed_table('t', 'id', shard_count => 4);
                INSERT INTO t SELECT generate_series(1, %d)""".formatted(TABLE_ROWS));
        router = db.startRouter().login();
    }

    @ParameterizedTest
    @CsvSource({"%s, D", "COPY (%s) TO STDOUT, d"})
    void slowClientAppliesBackpressureToWorkers(String statement, char rowType) throws Exception {
        String blocked =
                "SELECT pid FROM pg_stat_activity WHERE wait_event = 'ClientWrite' AND datname = current_database()";
        try (ProtocolClient protocolClient = ProtocolClient.loggedIn(router)) {
            protocolClient.send(new Messages().query(statement.formatted(SELECT)));
            long rows = 0;
            for (int stop = 0; stop < 5; stop++) {
                Await.waitUntil(
                        "a worker waits",
                        () -> db.cluster().workers().stream()
                                .anyMatch(worker ->
                                        !db.queryColumnOn(worker, blocked).isEmpty()));
                rows += protocolClient.skip(rowType, ROWS / 10);
            }
            assertThat(rows + protocolClient.skip(rowType, Long.MAX_VALUE)).isEqualTo(ROWS);
        }
    }

    @Test
    void unfetchedRowsAreSpilledToDisk() throws SQLException {
        try (Connection connection = router.connect();
                Statement statement = connection.createStatement()) {
            connection.setAutoCommit(false);
            statement.setFetchSize(1000);
            long sum = 0;
            for (ResultSet rows = statement.executeQuery(SELECT); rows.next(); ) {
                sum += rows.getInt(1);
            }
            assertThat(sum).isEqualTo((long) ROWS * (TABLE_ROWS + 1) / 2);
        }
    }
}
