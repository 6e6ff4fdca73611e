package dev.shoal.router.backend.pool;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Connector;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransientConnectionException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;
import org.postgresql.ds.PGSimpleDataSource;
import org.postgresql.jdbc.PgConnection;

/** One role's connections to one node. {@link AdmissionQueue} limits the borrowers, so none waits here for another. */
final class NodePool implements AutoCloseable {
    /** HikariCP's shortest timeout. */
    private static final long POLL_MILLIS = 250;

    private static final long VALIDATION_TIMEOUT_MILLIS = 1000;

    /** How long a borrower waits for HikariCP, or for a returned connection when the node rejects new ones. */
    private static final long BORROW_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(5);

    /** The servers' own limits apply long before this one. */
    private static final int MAX_CONNECTION_COUNT = 100_000;

    /** Idle connections that are kept beyond the pool size, for the router's own work. */
    private static final int INTERNAL_CONNECTION_COUNT = 2;

    /** While fewer idle connections than this are unacceptable to a borrower, it adds a connection instead of replacing one. */
    private static final int MAX_RETAINED_MISMATCH_COUNT = 2;

    private final Node node;
    private final RolePools role;
    private final int maxIdleCount;
    private final HikariDataSource dataSource;
    private final NodeMonitor monitor = new NodeMonitor(this);
    private final Map<PgConnection, Backend> pooledBackends = new ConcurrentHashMap<>();
    private final Set<Backend> unpooledBackends = ConcurrentHashMap.newKeySet();
    private final AtomicInteger waitingBorrowerCount = new AtomicInteger();
    private final AtomicInteger optionalBorrowerCount = new AtomicInteger();
    private volatile boolean lastLoginFailed;

    NodePool(Node node, RolePools role, int poolSize) {
        this.node = node;
        this.role = role;
        this.maxIdleCount = poolSize + INTERNAL_CONNECTION_COUNT;
        HikariConfig config = new HikariConfig();
        config.setPoolName("shoal " + role.connector().user() + " at " + node);
        config.setMaximumPoolSize(MAX_CONNECTION_COUNT);
        config.setMinimumIdle(0);
        config.setIdleTimeout(TimeUnit.MINUTES.toMillis(1));
        config.setKeepaliveTime(0);
        config.setConnectionTimeout(POLL_MILLIS);
        config.setValidationTimeout(VALIDATION_TIMEOUT_MILLIS);
        config.setInitializationFailTimeout(-1);
        config.setDataSource(new PGSimpleDataSource() {
            @Override
            public Connection getConnection() throws SQLException {
                try {
                    return role.logIn(connector -> connector.connect(node));
                } catch (ShoalException e) {
                    throw new SQLException(e.message(), e);
                }
            }
        });
        this.dataSource = new HikariDataSource(config);
    }

    /** Borrows a connection that {@code client} accepts. If no idle one qualifies, one of them is replaced by a new one. */
    Backend borrow(PoolClient client) {
        return borrowAccepted(client, false);
    }

    /** As {@link #borrow}, but fails as soon as the node is suspected. */
    Backend borrowOptional(PoolClient client) {
        optionalBorrowerCount.incrementAndGet();
        try {
            return borrowAccepted(client, true);
        } finally {
            optionalBorrowerCount.decrementAndGet();
        }
    }

    private Backend borrowAccepted(PoolClient client, boolean isOptional) {
        Backend backend = borrowAny(client, isOptional);
        if (client.accepts(backend)) {
            return backend;
        }
        List<Backend> rejected = new ArrayList<>();
        try {
            do {
                if (dataSource.getHikariPoolMXBean().getIdleConnections() == 0
                        && rejected.size() >= MAX_RETAINED_MISMATCH_COUNT) {
                    backend.retire();
                    backend.release();
                } else {
                    rejected.add(backend);
                }
                backend = borrowAny(client, isOptional);
            } while (!client.accepts(backend));
            return backend;
        } finally {
            rejected.forEach(Backend::release);
        }
    }

    private Backend borrowAny(PoolClient client, boolean isOptional) {
        return borrow(() -> {
            client.check();
            if (monitor.isUnresponsive() || (isOptional && monitor.isSuspected())) {
                throw ShoalException.of(
                                SqlState.CONNECTION_FAILURE, "could not connect to " + node + ": it does not respond")
                        .withReason(Connector.getUnreachableReason(node));
            }
        });
    }

    Backend borrowForProbe() {
        Backend backend = pollDataSource();
        return backend != null ? backend : openUnpooled(() -> {});
    }

    private Backend borrow(Runnable checkAborted) {
        checkAborted.run();
        Backend backend = pollDataSource();
        if (backend != null) {
            return backend;
        }
        long deadline = System.nanoTime() + BORROW_TIMEOUT_NANOS;
        waitingBorrowerCount.incrementAndGet();
        try {
            while (backend == null) {
                checkAborted.run();
                boolean isLate = System.nanoTime() - deadline > 0;
                try {
                    // HikariCP backs off for seconds after a failure. A direct attempt gives the current cause.
                    if (isLate || lastLoginFailed) {
                        return openUnpooled(checkAborted);
                    }
                } catch (ShoalException e) {
                    if (isLate || !isRejection(e) || pooledBackends.isEmpty()) {
                        throw e;
                    }
                }
                backend = pollDataSource();
            }
            return backend;
        } finally {
            waitingBorrowerCount.decrementAndGet();
        }
    }

    /** Whether a login failed in a way that leaves existing connections usable. */
    static boolean isRejection(ShoalException failure) {
        return Connector.isCausedBy(failure, SqlState.TOO_MANY_CONNECTIONS)
                || Connector.isCausedBy(failure, SqlState.INVALID_PASSWORD);
    }

    /** Returns null if no connection becomes available within {@code POLL_MILLIS}. */
    private @Nullable Backend pollDataSource() {
        try {
            Connection pooled = dataSource.getConnection();
            PgConnection physical = pooled.unwrap(PgConnection.class);
            Backend known = pooledBackends.get(physical);
            Backend backend = known != null ? known : new Backend(node, physical);
            if (known == null) {
                pooledBackends.put(physical, backend);
            }
            backend.onRelease(() -> returnConnection(pooled, physical, backend));
            return backend;
        } catch (SQLTransientConnectionException timeout) {
            lastLoginFailed = timeout.getCause() != null;
            return null;
        } catch (SQLException | IOException e) {
            throw Connector.failure(node, e);
        }
    }

    /** Logs in on another thread, since a login cannot be cancelled. */
    private Backend openUnpooled(Runnable checkAborted) {
        Thread borrower = Thread.currentThread();
        CompletableFuture<Backend> login = SharedExecutors.supply(() -> role.logIn(connector -> connector.open(node)));
        var unused = login.whenComplete((backend, failure) -> LockSupport.unpark(borrower));
        try {
            while (!login.isDone()) {
                checkAborted.run();
                LockSupport.parkNanos(this, TimeUnit.MILLISECONDS.toNanos(POLL_MILLIS));
            }
            Backend backend = login.join();
            unpooledBackends.add(backend);
            return backend;
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        } catch (RuntimeException aborted) {
            var unusedRelease = login.thenAccept(Backend::release);
            throw aborted;
        }
    }

    private void returnConnection(Connection pooled, PgConnection physical, Backend backend) {
        if (backend.pipeline().isBroken()) {
            // The server may have restarted, and then the others are dead too.
            renew();
        }
        if (!backend.isIdle()) {
            backend.pipeline().abandon();
        }
        boolean isSurplus = pooledBackends.size() > maxIdleCount
                && dataSource.getHikariPoolMXBean().getIdleConnections() >= maxIdleCount;
        try {
            if (backend.isIdle() && !backend.isRetired() && !isSurplus) {
                pooled.close();
                return;
            }
        } catch (SQLException e) {
            backend.pipeline().abandon();
        }
        pooledBackends.remove(physical);
        dataSource.evictConnection(pooled);
    }

    /** Every open connection, borrowed or idle. */
    Collection<Backend> getBackends() {
        pooledBackends.values().removeIf(Backend::isClosed);
        unpooledBackends.removeIf(Backend::isClosed);
        List<Backend> backends = new ArrayList<>(pooledBackends.values());
        backends.addAll(unpooledBackends);
        return backends;
    }

    boolean hasWaitingBorrowers() {
        return waitingBorrowerCount.get() > 0 || hasOptionalBorrowers();
    }

    boolean hasOptionalBorrowers() {
        return optionalBorrowerCount.get() > 0;
    }

    Node getNode() {
        return node;
    }

    NodeMonitor getMonitor() {
        return monitor;
    }

    void renew() {
        dataSource.getHikariPoolMXBean().softEvictConnections();
    }

    @Override
    public void close() {
        dataSource.close();
    }
}
