package dev.shoal.router.backend;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The addresses at which a node's primary may be: its registered one, and those of its standbys. A standby holds every
 * database of its server, so what one catalog registers holds for the whole process.
 */
public final class NodeAddresses {
    /** The connection property with the coordinator's further addresses: {@code host:port}, separated by commas. */
    public static final String COORDINATOR_SECONDARIES = "shoalCoordinatorSecondaries";

    private static final Pattern ADDRESS = Pattern.compile("\\[?(.+?)]?:(\\d{1,5})");
    private static final String QUERY = """
            SELECT s.node_id, s.host, s.port, n.host, n.port
            FROM shoal.secondary_node s JOIN shoal.node n ON n.id = s.node_id ORDER BY s.id""";

    /** By cluster id and database name, the secondaries by the registered address of their worker. */
    private static final Map<Row, Map<String, List<Node>>> SECONDARIES = new ConcurrentHashMap<>();

    private NodeAddresses() {}

    /** Reads the secondaries from the catalog on {@code coordinator}, unless it predates them. */
    public static void load(SqlConnection coordinator) {
        if (coordinator
                .queryRow("SELECT pg_catalog.to_regclass('shoal.secondary_node') IS NULL")
                .bool(0)) {
            return;
        }
        // A database has the cluster id of its template.
        Row catalogId = coordinator.queryRow("SELECT id, pg_catalog.current_database() FROM shoal.cluster");
        Map<String, List<Node>> secondaries = new HashMap<>();
        for (Row row : coordinator.query(QUERY)) {
            secondaries
                    .computeIfAbsent(
                            new Node(row.int4(0), row.text(3), row.int4(4)).address(), key -> new ArrayList<>())
                    .add(Node.of(row));
        }
        SECONDARIES.compute(catalogId, (id, previous) -> secondaries.isEmpty() ? null : secondaries);
    }

    /** {@code node} itself, then a copy of it for each further address. */
    public static List<Node> getAddresses(Node node, Properties connectionProperties) {
        Set<Node> addresses = new LinkedHashSet<>(List.of(node));
        if (node.isCoordinator()) {
            addresses.addAll(parseCoordinators(connectionProperties.getProperty(COORDINATOR_SECONDARIES, "")));
        } else {
            SECONDARIES.values().stream()
                    .flatMap(byAddress -> byAddress.getOrDefault(node.address(), List.of()).stream())
                    .forEach(secondary -> addresses.add(new Node(node.id(), secondary.host(), secondary.port())));
        }
        return List.copyOf(addresses);
    }

    private static List<Node> parseCoordinators(String text) {
        List<Node> nodes = new ArrayList<>();
        for (String address : text.isEmpty() ? List.<String>of() : List.of(text.split(",", -1))) {
            Matcher parts = ADDRESS.matcher(address);
            if (!parts.matches()) {
                throw new IllegalArgumentException("the coordinator's address \"" + address + "\" is not host:port");
            }
            nodes.add(Node.coordinator(parts.group(1), Integer.parseInt(parts.group(2))));
        }
        return nodes;
    }
}
