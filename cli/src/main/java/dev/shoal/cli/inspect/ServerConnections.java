package dev.shoal.cli.inspect;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Connector;
import dev.shoal.router.backend.NodeAddresses;
import dev.shoal.router.backend.Settings;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.LinkedHashMap;
import java.util.Map;

/** A connection to the coordinator, and to each worker that answers. */
final class ServerConnections implements AutoCloseable {
    /** Equal values have equal text on all servers, and a policy fails a query where it would hide rows. */
    private static final Settings SETTINGS = Settings.INTERNAL.with(Map.of(
            "datestyle", "ISO, MDY",
            "intervalstyle", "postgres",
            "timezone", "UTC",
            "extra_float_digits", "3",
            "bytea_output", "hex",
            "lc_monetary", "C",
            "row_security", "off",
            "lock_timeout", "10s"));

    private final Backend coordinator;
    private final Map<Node, Backend> up = new LinkedHashMap<>();
    private final Map<Node, String> down = new LinkedHashMap<>();

    ServerConnections(Connector connector, Node coordinatorNode) {
        coordinator = open(connector, coordinatorNode);
        if (coordinator.queryRow("SELECT to_regclass('shoal.cluster') IS NULL").bool(0)) {
            coordinator.release();
            throw ShoalException.of(
                            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                            "there is no Shoal catalog at " + coordinatorNode.address())
                    .with(ShoalException.HINT, "Give the address and the database of the coordinator.");
        }
        NodeAddresses.load(coordinator);
        for (Node worker : Catalog.nodes(coordinator)) {
            try {
                up.put(worker, open(connector, worker));
            } catch (ShoalException e) {
                down.put(worker, e.message());
            }
        }
    }

    private static Backend open(Connector connector, Node node) {
        Backend backend = connector.open(node);
        backend.settings().apply(SETTINGS);
        backend.pipeline().finish();
        return backend;
    }

    Backend coordinator() {
        return coordinator;
    }

    Map<Node, Backend> up() {
        return up;
    }

    /** With the reason. */
    Map<Node, String> down() {
        return down;
    }

    @Override
    public void close() {
        coordinator.release();
        up.values().forEach(Backend::release);
    }
}
