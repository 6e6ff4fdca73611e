package dev.shoal.router.runtime;

import dev.shoal.catalog.Node;
import dev.shoal.router.admin.UnloggedTableRecovery;
import dev.shoal.router.admin.rebalance.RebalanceJobRunner;
import dev.shoal.router.admin.restore.RestoreMonitor;
import dev.shoal.router.backend.BackgroundTask;
import dev.shoal.router.backend.Connector;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.backend.pool.RolePools;
import dev.shoal.router.monitoring.ActivityPublisher;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.router.transaction.WalFlusher;
import dev.shoal.router.transaction.deadlock.DeadlockDetector;
import dev.shoal.sql.ShoalException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What the sessions of one database share: the catalog, each role's pools, and the work done in the background. */
public final class Router {
    private static final Logger LOG = LoggerFactory.getLogger(Router.class);
    private static final long RECOVERY_PERIOD_MILLIS = 1000;

    /** A router without sessions recovers in one of this many periods. */
    private static final int IDLE_RECOVERY_INTERVAL = 3;

    private final RouterConfig config;
    private final RouterRegistry siblings;
    private final WalFlusher walFlusher = new WalFlusher();
    private final CatalogCache catalogs = new CatalogCache();
    private final RoleRegistry roles = new RoleRegistry(this::createCluster);
    private final Set<SessionHandle> sessions = ConcurrentHashMap.newKeySet();
    private final ActivityPublisher activityPublisher = new ActivityPublisher();
    private final RestoreGuard restoreGuard = new RestoreGuard(this);
    private final AtomicInteger referenceCount = new AtomicInteger();
    private final List<BackgroundTask> backgroundTasks;
    private volatile long lastUsedNanos;
    private long idleRunCount;

    Router(RouterConfig config, RouterRegistry siblings) {
        this.config = config;
        this.siblings = siblings;
        Properties serviceLogin = config.serviceLogin();
        if (serviceLogin != null) {
            roles.addPermanent(new Connector(config.database(), config.backendProperties(), serviceLogin));
        }
        DeadlockDetector detector = new DeadlockDetector();
        backgroundTasks = List.of(
                BackgroundTask.start("restore-guard", RestoreMonitor.PERIOD_MILLIS, restoreGuard::verifyPeriodically),
                BackgroundTask.start(
                        "activity",
                        ActivityPublisher.PERIOD_MILLIS,
                        () -> activityPublisher.publishPeriodically(clusters())),
                BackgroundTask.start("recovery", RECOVERY_PERIOD_MILLIS, this::recoverIfDue),
                BackgroundTask.start("role-expiry", RECOVERY_PERIOD_MILLIS, () -> roles.removeExpired(workers())),
                BackgroundTask.start(
                        "deadlock-detector",
                        DeadlockDetector.PERIOD_MILLIS,
                        () -> detector.run(
                                sessions.stream()
                                        .map(SessionHandle::participants)
                                        .toList(),
                                this::workers)));
    }

    /**
     * The cluster as a role that has just authenticated reaches it, with the catalog up to date. The role's pools stay
     * open at least until {@link #leave(ClusterContext)}.
     */
    public ClusterContext admit(Connector connector, LoginIdentity identity, OptionalLong catalogEpoch) {
        catalogs.bindTo(identity.databaseOid());
        ClusterContext cluster = roles.acquire(connector, identity);
        try {
            if (!catalogs.hasEpoch(catalogEpoch)) {
                catalogs.refresh(cluster);
            }
            restoreGuard.checkLogin(cluster);
            return cluster;
        } catch (RuntimeException | Error e) {
            roles.release(cluster);
            throw e;
        }
    }

    private ClusterContext createCluster(Connector connector) {
        RolePools pools = new RolePools(connector, config.poolSize());
        return new ClusterContext(config.coordinator(), pools, walFlusher);
    }

    /** Empty until a role has logged in. */
    public List<Node> workers() {
        return catalogs.isLoaded() ? catalogs.current().snapshot().nodes() : List.of();
    }

    /** Without sessions a router keeps no connection open, since DROP DATABASE waits five seconds for all to close. */
    private void recoverIfDue() {
        idleRunCount = sessions.isEmpty() ? idleRunCount + 1 : 0;
        if (idleRunCount < IDLE_RECOVERY_INTERVAL || idleRunCount % IDLE_RECOVERY_INTERVAL == 0) {
            recover();
        }
        if (idleRunCount >= IDLE_RECOVERY_INTERVAL) {
            closeConnectionsIfIdle();
        }
    }

    void closeConnectionsIfIdle() {
        if (sessions.isEmpty()) {
            clusters().values().forEach(cluster -> cluster.pools().renew());
        }
    }

    private void recover() {
        clusters().forEach((user, cluster) -> {
            try {
                try {
                    catalogs.refresh(cluster);
                } finally {
                    // Workers decide most commits, so their recovery goes on while the coordinator is down.
                    cluster.recovery().run(workers());
                }
                RebalanceJobRunner.resume(cluster);
                UnloggedTableRecovery.run(cluster, catalogs.current().catalog());
                catalogs.pollDirectDdl(cluster);
            } catch (ShoalException e) {
                LOG.debug("could not recover for {} in {}: {}", user, config, e.message());
            }
        });
    }

    public ActivityPublisher getActivityPublisher() {
        return activityPublisher;
    }

    /** Brings this router's rows in the activity and statistics views up to date. */
    public void publishActivity() {
        activityPublisher.publishAll(clusters());
    }

    public CatalogCache catalogs() {
        return catalogs;
    }

    public RouterConfig config() {
        return config;
    }

    /** By role. */
    public Map<String, ClusterContext> clusters() {
        return roles.getClustersByRole();
    }

    public Set<SessionHandle> sessions() {
        return sessions;
    }

    /** Frees the databases that nobody uses, for statements that need one to themselves. */
    public void closeIdleSiblings() {
        siblings.closeIdle(Duration.ZERO);
        siblings.all().forEach(Router::closeConnectionsIfIdle);
    }

    Router enter() {
        referenceCount.incrementAndGet();
        return this;
    }

    /** Loads the catalog ahead of the first client, if a role is known already. */
    void preloadCatalog() {
        SharedExecutors.detach(this::recover);
    }

    /** Ends a session that {@link #admit} returned {@code cluster} for. */
    public void leave(ClusterContext cluster) {
        roles.release(cluster);
        leave();
    }

    public void leave() {
        lastUsedNanos = System.nanoTime();
        referenceCount.decrementAndGet();
    }

    boolean isIdleFor(Duration timeout) {
        return referenceCount.get() == 0 && System.nanoTime() - lastUsedNanos >= timeout.toNanos();
    }

    void close() {
        backgroundTasks.forEach(BackgroundTask::close);
        clusters().values().forEach(cluster -> cluster.pools().close());
    }
}
