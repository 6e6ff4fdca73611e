package dev.shoal.catalog.loader;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.SqlConnection;
import java.util.List;
import java.util.function.Function;

/** The catalog in the coordinator's schema {@code shoal}. */
public final class Catalog {
    public static final String EPOCH_QUERY = "SELECT epoch FROM shoal.cluster";

    private Catalog() {}

    /**
     * Creates or upgrades the catalog, in a transaction of its own. When it is current this takes two round trips and
     * no privilege; otherwise the role must be the database's owner or a superuser.
     *
     * @param workerConnections opens an idle connection to a worker, which the caller closes or rolls back afterwards
     */
    public static void install(SqlConnection coordinator, Function<Node, SqlConnection> workerConnections) {
        CatalogInstaller.install(coordinator, workerConnections);
    }

    /** Throws unless the catalog has this router's version and routines. */
    public static void requireCurrent(SqlConnection coordinator) {
        CatalogInstaller.requireCurrent(coordinator);
    }

    /** The catalog as this connection sees it, its own uncommitted changes included. */
    public static CatalogSnapshot load(SqlConnection coordinator) {
        return SnapshotLoader.load(coordinator);
    }

    public static List<Node> nodes(SqlConnection coordinator) {
        return coordinator.query("SELECT id, host, port FROM shoal.node ORDER BY id").stream()
                .map(Node::of)
                .toList();
    }

    /** Makes every snapshot stale when the transaction commits. */
    public static void bumpEpoch(ClusterConnections clusterConnections) {
        long epoch = clusterConnections
                .coordinator()
                .queryRow("SELECT shoal.next_epoch()")
                .int8(0);
        for (Node node : nodes(clusterConnections.coordinator())) {
            clusterConnections.worker(node).query("SELECT shoal.set_epoch($1)", epoch);
        }
    }

    /** Creates or replaces the helpers in a worker's schema {@code shoal}, inside the caller's transaction. */
    public static void installOnWorker(SqlConnection coordinator, SqlConnection worker) {
        CatalogInstaller.installOnWorker(coordinator, worker);
    }
}
