package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.pool.RolePools;
import dev.shoal.router.transaction.clock.CoordinatorClock;

/**
 * The cluster as one role of one router reaches it.
 *
 * @param walFlusher shared by all roles
 */
public record ClusterContext(Node coordinator, RolePools pools, WalFlusher walFlusher, CoordinatorClock clock) {
    public ClusterContext(Node coordinator, RolePools pools, WalFlusher walFlusher) {
        this(coordinator, pools, walFlusher, new CoordinatorClock());
    }

    public PreparedTransactionRecovery recovery() {
        return new PreparedTransactionRecovery(coordinator, pools);
    }
}
