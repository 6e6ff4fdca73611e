package dev.shoal.it.limits;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.clients.Messages;
import dev.shoal.it.clients.ProtocolClient;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Login;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A router with a 256 MB heap refuses what does not fit, before it runs out of memory. */
class RouterMemoryTest {
    @AutoClose
    private static final TestDatabase db = TestDatabase.create();

    private static Login router;

    @BeforeAll
    static void startRouter() {
        db.run("CREATE TABLE t (id int); SELECT create_distributed_table('t', 'id', shard_count => 4)");
        router = db.startRouter().login();
    }

    @Test
    void preparedStatementsOfAllSessionsShareOneLimit() throws Exception {
        String padding = "x".repeat(1_000_000);
        List<ProtocolClient> clients = new ArrayList<>();
        List<String> responses = new ArrayList<>();
        for (int clientNumber = 0; clientNumber < 2; clientNumber++) {
            ProtocolClient client = ProtocolClient.loggedIn(router);
            clients.add(client);
            for (int number = 0; number < 25; number++) {
                String sql = "SELECT " + clientNumber + ", " + number + ", '" + padding + "'";
                responses.addAll(
                        client.exchange(new Messages().parse("s" + number, sql).sync()));
            }
        }
        for (ProtocolClient client : clients) {
            client.close();
        }

        assertThat(responses).filteredOn(response -> response.startsWith("E")).containsOnly("E ERROR 54000");
        db.newSession(router).assertSameAsPostgres("SELECT count(*) FROM t");
    }

    @Test
    void aListThatCannotBePlannedInTheHeapIsRefused() {
        String values = IntStream.range(0, 400_000).mapToObj(Integer::toString).collect(Collectors.joining(","));
        DifferentialSession session = db.newSession(router);

        session.assertFails("54000", "SELECT count(*) FROM t WHERE id IN (" + values + ")");
        session.assertSameAsPostgres("SELECT count(*) FROM t");
    }
}
