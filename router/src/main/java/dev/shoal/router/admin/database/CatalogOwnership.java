package dev.shoal.router.admin.database;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.SqlResources;
import dev.shoal.router.backend.Backend;
import java.util.List;

/** Keeps Shoal's own objects with the database's owner, who administers the cluster through them. */
final class CatalogOwnership {
    private static final String SCRIPT = SqlResources.read("cluster/transfer-ownership.sql");

    private CatalogOwnership() {}

    static void transfer(ServerConnections servers, List<Node> nodes, String database) {
        for (Node node : nodes) {
            Backend backend = servers.open(node, database);
            try {
                backend.execute(SCRIPT);
            } finally {
                backend.release();
            }
        }
    }
}
