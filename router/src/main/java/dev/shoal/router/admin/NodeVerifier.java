package dev.shoal.router.admin;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.executor.CoordinatorConnection;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.Gid;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;

/** Checks that an address which a statement has given to a worker leads to that worker's data, and that a worker may be removed. */
final class NodeVerifier {
    private static final String SERVER_STATE =
            "SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.to_regclass('shoal.membership') IS NOT NULL";
    private static final String MEMBERSHIP = "SELECT FROM shoal.membership WHERE (cluster, node_id) = ($1, $2)";
    private static final String PREPARED_GIDS =
            "SELECT gid FROM pg_catalog.pg_prepared_xacts WHERE database = pg_catalog.current_database()";

    private NodeVerifier() {}

    static void verifyPrimary(CoordinatorConnection coordinatorConnection, Transaction transaction, long nodeId) {
        verifyAddress(
                coordinatorConnection,
                transaction,
                "SELECT id, host, port FROM shoal.node WHERE id = $1",
                nodeId,
                false);
    }

    static void verifySecondary(
            CoordinatorConnection coordinatorConnection, Transaction transaction, long secondaryId) {
        verifyAddress(
                coordinatorConnection,
                transaction,
                "SELECT node_id, host, port FROM shoal.secondary_node WHERE id = $1",
                secondaryId,
                true);
    }

    /** Recovery could never finish a prepared transaction whose deciding node has left the cluster. */
    static void verifyNoDecisionIsNeeded(
            CoordinatorConnection coordinatorConnection, Transaction transaction, long removedNodeId) {
        for (Node worker : Catalog.nodes(coordinatorConnection.join(AccessMode.WRITE))) {
            for (Row prepared :
                    transaction.participants().cluster().pools().use(worker, backend -> backend.query(PREPARED_GIDS))) {
                if (Gid.getDecidingNodeId(prepared.text(0)) == removedNodeId) {
                    throw ShoalException.of(
                                    SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                    "cannot remove node %d, which decides the transaction %s that is in doubt on %s"
                                            .formatted(removedNodeId, prepared.text(0), worker))
                            .with(ShoalException.HINT, "Wait until shoal status no longer lists that transaction.");
                }
            }
        }
    }

    private static void verifyAddress(
            CoordinatorConnection coordinatorConnection,
            Transaction transaction,
            String addressQuery,
            long id,
            boolean allowsStandby) {
        SqlConnection coordinator = coordinatorConnection.join(AccessMode.WRITE);
        String clusterId = coordinator.queryRow("SELECT id FROM shoal.cluster").text(0);
        for (Row address : coordinator.query(addressQuery, id)) {
            Node node = Node.of(address);
            Backend server =
                    transaction.participants().cluster().pools().connector().openAtAddress(node);
            try {
                Row state = server.queryRow(SERVER_STATE);
                if (state.bool(0) && !allowsStandby) {
                    throw ShoalException.of(
                                    SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, node.address() + " is still a standby")
                            .with(ShoalException.HINT, "Promote it first, or call citus_add_secondary_node.");
                }
                if (!state.bool(1)
                        || server.query(MEMBERSHIP, clusterId, node.id()).isEmpty()) {
                    throw ShoalException.of(
                                    SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                    node.address() + " does not hold the data of node " + node.id())
                            .with(ShoalException.HINT, "Give the address of a streaming replica of that worker.");
                }
            } finally {
                server.release();
            }
        }
    }
}
