package dev.shoal.router.runtime;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Connector;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.sql.ShoalException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The pools of each role that uses a router. A role without sessions keeps them for a few seconds, for clients that
 * connect for each request, and for longer while it has prepared transactions, which only it may be able to recover.
 */
final class RoleRegistry {
    private static final long IDLE_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(3);
    private static final long RECOVERY_TIMEOUT_NANOS = TimeUnit.MINUTES.toNanos(2);
    private static final int MAX_IDLE_ROLE_COUNT = 4;

    private static final String OWN_PREPARED_TRANSACTIONS = """
            SELECT FROM pg_prepared_xacts
            WHERE database = current_database() AND starts_with(gid, 'shoal_') AND pg_has_role(owner, 'MEMBER') LIMIT 1""";

    private final Function<Connector, ClusterContext> clusterFactory;
    private final Map<String, Role> roles = new HashMap<>();

    /** Guarded by the registry's monitor. */
    private static final class Role {
        final ClusterContext cluster;
        boolean isPermanent;
        boolean needsRecovery;
        int sessionCount;
        long idleSinceNanos;

        @Nullable
        LoginIdentity identity;

        Role(ClusterContext cluster) {
            this.cluster = cluster;
        }

        boolean isIdle() {
            return sessionCount == 0 && !isPermanent;
        }

        String getName() {
            return cluster.pools().connector().user();
        }
    }

    RoleRegistry(Function<Connector, ClusterContext> clusterFactory) {
        this.clusterFactory = clusterFactory;
    }

    /** Adds a role that stays without sessions. */
    synchronized void addPermanent(Connector connector) {
        Role role = new Role(clusterFactory.apply(connector));
        role.isPermanent = true;
        roles.put(connector.user(), role);
    }

    /** Counts a session of a role that has just authenticated, until {@link #release}. */
    synchronized ClusterContext acquire(Connector connector, LoginIdentity identity) {
        Role role = roles.get(connector.user());
        LoginIdentity previous = role == null ? null : role.identity;
        if (role == null || (previous != null && !previous.hasSameOids(identity))) {
            Role replaced = role;
            role = new Role(clusterFactory.apply(connector));
            if (replaced != null) {
                role.isPermanent = replaced.isPermanent;
                remove(replaced);
            }
            roles.put(connector.user(), role);
        } else if (previous == null || !previous.defaults().equals(identity.defaults())) {
            role.cluster.pools().renew();
        }
        role.identity = identity;
        role.sessionCount++;
        role.cluster.pools().setConnector(connector);
        return role.cluster;
    }

    synchronized void release(ClusterContext cluster) {
        Role role = roles.get(cluster.pools().connector().user());
        if (role == null || !role.cluster.equals(cluster) || --role.sessionCount > 0) {
            return;
        }
        role.idleSinceNanos = System.nanoTime();
        roles.values().stream()
                .filter(other -> other.isIdle() && !other.needsRecovery)
                .sorted(Comparator.comparingLong(other -> role.idleSinceNanos - other.idleSinceNanos))
                .skip(MAX_IDLE_ROLE_COUNT)
                .toList()
                .forEach(this::remove);
    }

    /** Closes the pools of roles whose timeout has passed, and with them forgets their passwords. */
    void removeExpired(List<Node> nodes) {
        for (Role role : findIdleFor(IDLE_TIMEOUT_NANOS)) {
            boolean needsRecovery = nodes.stream().anyMatch(node -> mayHavePreparedTransactions(role.cluster, node));
            synchronized (this) {
                role.needsRecovery = needsRecovery;
                if (findIdleFor(needsRecovery ? RECOVERY_TIMEOUT_NANOS : IDLE_TIMEOUT_NANOS)
                        .contains(role)) {
                    remove(role);
                }
            }
        }
    }

    private synchronized List<Role> findIdleFor(long timeoutNanos) {
        long now = System.nanoTime();
        return roles.values().stream()
                .filter(role -> role.isIdle() && now - role.idleSinceNanos >= timeoutNanos)
                .toList();
    }

    private static boolean mayHavePreparedTransactions(ClusterContext cluster, Node node) {
        try {
            return !cluster.pools()
                    .useBriefly(node, backend -> backend.query(OWN_PREPARED_TRANSACTIONS))
                    .isEmpty();
        } catch (ShoalException unreachable) {
            return true;
        }
    }

    private void remove(Role role) {
        roles.remove(role.getName(), role);
        SharedExecutors.detach(role.cluster.pools()::close);
    }

    synchronized Map<String, ClusterContext> getClustersByRole() {
        Map<String, ClusterContext> clusters = new HashMap<>();
        roles.forEach((name, role) -> clusters.put(name, role.cluster));
        return clusters;
    }
}
