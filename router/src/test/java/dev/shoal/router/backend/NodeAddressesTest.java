package dev.shoal.router.backend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Properties;
import org.junit.jupiter.api.Test;

class NodeAddressesTest {
    private static final Node WORKER = new Node(1, "worker.invalid", 5432);

    @Test
    void aCopyOfADatabaseDoesNotReplaceTheSecondariesOfItsTemplate() {
        Row secondary = new Row(List.of("1", "standby.invalid", "5432", WORKER.host(), "5432"));

        NodeAddresses.load(createCoordinator("template", List.of(secondary)));
        NodeAddresses.load(createCoordinator("copy", List.of()));
        assertThat(NodeAddresses.getAddresses(WORKER, new Properties())).containsExactly(WORKER, Node.of(secondary));

        NodeAddresses.load(createCoordinator("template", List.of()));
        assertThat(NodeAddresses.getAddresses(WORKER, new Properties())).containsExactly(WORKER);
    }

    /** Every database has the same cluster id. */
    private static SqlConnection createCoordinator(String database, List<Row> secondaries) {
        return (SqlConnection) Proxy.newProxyInstance(
                SqlConnection.class.getClassLoader(),
                new Class<?>[] {SqlConnection.class},
                (proxy, method, arguments) ->
                        method.getName().equals("query") ? secondaries : new Row(List.of("cluster id", database)));
    }
}
