package dev.shoal.router.admin.restore;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.pool.RolePools;
import dev.shoal.router.executor.NodeConnections;
import dev.shoal.router.executor.task.TaskScheduler;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.router.transaction.Transaction;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/** Finds one position in each node's WAL while no worker commits and no transaction is in doubt. */
public final class RestorePointCreator {
    private static final String MAY_NAME =
            "SELECT pg_catalog.has_function_privilege('pg_catalog.pg_create_restore_point(pg_catalog.text)', 'EXECUTE')";

    private static final String NAMED =
            "SELECT pg_catalog.jsonb_build_array(pg_catalog.pg_create_restore_point($1), true)";
    private static final String UNNAMED =
            "SELECT pg_catalog.jsonb_build_array(pg_catalog.pg_current_wal_insert_lsn(), false)";

    private RestorePointCreator() {}

    /** Returns, for each node, a JSON array of its LSN and whether the point has {@code name} in the WAL. */
    public static Map<Node, String> create(
            TaskScheduler scheduler,
            NodeConnections nodeConnections,
            Transaction transaction,
            List<Node> workers,
            String name) {
        ClusterContext cluster = transaction.participants().cluster();
        // After a restore the markers name its point until an administrator resets them, and a new point overwrites
        // that.
        new RestoreMonitor(cluster, workers).verify(false).ifPresent(fault -> {
            throw fault;
        });
        RolePools pools = cluster.pools();
        // The coordinator is last, so that its sequences are past every value on a worker.
        List<Node> nodes = new ArrayList<>(workers);
        nodes.add(nodeConnections.getCoordinatorNode());
        boolean isNamed = nodes.stream()
                .allMatch(node ->
                        pools.use(node, backend -> backend.queryRow(MAY_NAME).bool(0)));
        Map<Node, String> positions = new LinkedHashMap<>();
        UUID id = UUID.randomUUID();
        scheduler.runWithCommitsPaused(() -> {
            for (Node node : nodes) {
                positions.put(node, pools.use(node, backend -> {
                    RestoreMarker.update(
                            backend, "restore_point = $1, restore_point_created_at = pg_catalog.now()", id);
                    String position = (isNamed ? backend.queryRow(NAMED, name) : backend.queryRow(UNNAMED)).text(0);
                    // This commit also flushes the WAL past the position, which recovery must be able to reach.
                    RestoreMarker.update(backend, "restore_point = NULL");
                    return position;
                }));
            }
        });
        return positions;
    }
}
