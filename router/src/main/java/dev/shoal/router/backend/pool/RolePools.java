package dev.shoal.router.backend.pool;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.BackgroundTask;
import dev.shoal.router.backend.Connector;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One role's connections to all nodes. A transaction takes a permit before its first connection, and a permit is good
 * for one connection to every node. So whoever holds a connection never waits for another transaction's.
 */
public final class RolePools implements AutoCloseable {
    private static final long INTERNAL_WORK_TIMEOUT_SECONDS = 10;

    /** Coordinator connections that sessions use or have parked, apart from the pinned ones. */
    final AtomicInteger leasedConnectionCount = new AtomicInteger();

    final AtomicInteger pinnedConnectionCount = new AtomicInteger();

    private final int poolSize;
    private final AdmissionQueue admission;
    private final Map<Node, NodePool> pools = new ConcurrentHashMap<>();
    private final Queue<CoordinatorLease> parkedLeases = new ConcurrentLinkedQueue<>();
    private final BackgroundTask monitorTask;
    private final AtomicReference<@Nullable String> offeredPassword = new AtomicReference<>();
    private volatile Connector connector;
    private volatile boolean closed;

    public RolePools(Connector connector, int poolSize) {
        this.connector = connector;
        this.poolSize = poolSize;
        this.admission = new AdmissionQueue(poolSize);
        PoolMonitor monitor = new PoolMonitor(admission, pools, pinnedConnectionCount::get);
        this.monitorTask = BackgroundTask.start("pool-monitor", PoolMonitor.PERIOD_MILLIS, monitor::takeSample);
    }

    /** Makes new connections log in with {@code latest}, which may have a changed password. */
    public void setConnector(Connector latest) {
        connector = latest;
    }

    /**
     * Notes a password to try when a server rejects the current one. The transaction that set it may still roll back.
     * Clients' logins never use it.
     */
    public void offerPassword(String password) {
        offeredPassword.set(password);
    }

    /** Runs {@code login} with the current password, and if that is rejected with the offered one. */
    <T> T logIn(Function<Connector, T> login) {
        Connector current = connector;
        try {
            return login.apply(current);
        } catch (ShoalException e) {
            String password = offeredPassword.get();
            if (password == null || !Connector.isCausedBy(e, SqlState.INVALID_PASSWORD)) {
                throw e;
            }
            Connector changed = current.withPassword(password);
            T connection = login.apply(changed);
            connector = changed;
            return connection;
        }
    }

    public Connector connector() {
        return connector;
    }

    /** Replaces every connection once it is free. */
    public void renew() {
        pools.values().forEach(NodePool::renew);
    }

    /**
     * Waits for a permit. The caller must hold no connection but a pinned one.
     *
     * @param isPinned whether the session has a pinned connection, on which it may hold locks
     */
    public Permit admit(PoolClient client, boolean isPinned) {
        return admission.acquire(client, isPinned);
    }

    /** Takes a permit for one more connection if one is free. {@link #leave} returns it. */
    public boolean tryAdmit() {
        return admission.tryAcquireExtra();
    }

    public void leave() {
        admission.releaseExtra();
    }

    /** How many transactions are waiting for a permit. */
    public int waiting() {
        return admission.getWaiterCount();
    }

    /** How many transactions hold a permit. */
    public int active() {
        return admission.getHolders().size();
    }

    public Backend borrow(Node node) {
        return borrow(node, PoolClient.INTERNAL);
    }

    /** Borrows a connection. Cancelling the statement of {@code client} ends the wait for a login. */
    public Backend borrow(Node node, PoolClient client) {
        return getPool(node).borrow(client);
    }

    /** Borrows a connection that may not be needed, and so gives up on a silent node after about a second. */
    public Backend borrowOptional(Node node, PoolClient client) {
        return getPool(node).borrowOptional(client);
    }

    /** Whether {@code node} is silent, but not yet for long enough to fail the statements that need it. */
    public boolean isSuspected(Node node) {
        return getPool(node).getMonitor().isSuspected();
    }

    private NodePool getPool(Node node) {
        NodePool pool = pools.get(node);
        if (pool == null) {
            pool = pools.computeIfAbsent(node, key -> new NodePool(key, this, poolSize));
            if (closed) {
                // close() may have missed this pool. Borrowing from it now fails.
                pool.close();
            }
        }
        return pool;
    }

    /** Runs the router's own work, outside any transaction and without a permit. */
    public <T> T use(Node node, Function<Backend, T> work) {
        Backend backend = borrow(node);
        try {
            return runWithInternalSettings(backend, work);
        } finally {
            backend.release();
        }
    }

    /** As {@link #use}, but closes the connection if {@code work} exceeds {@code INTERNAL_WORK_TIMEOUT_SECONDS}. */
    public <T> T useBriefly(Node node, Function<Backend, T> work) {
        Backend backend = borrow(node);
        Future<?> timeout = SharedExecutors.TIMER.schedule(
                () -> SharedExecutors.detach(backend.pipeline()::abandon),
                INTERNAL_WORK_TIMEOUT_SECONDS,
                TimeUnit.SECONDS);
        try {
            return runWithInternalSettings(backend, work);
        } finally {
            if (!timeout.cancel(false)) {
                backend.pipeline().abandon();
            }
            backend.release();
        }
    }

    private static <T> T runWithInternalSettings(Backend backend, Function<Backend, T> work) {
        backend.settings().apply(Settings.INTERNAL);
        backend.pipeline().finish();
        return work.apply(backend);
    }

    /** Borrows for a lease, first reclaiming parked connections while the pool size is reached. */
    Backend borrowForLease(Node coordinator, PoolClient client) {
        while (leasedConnectionCount.get() >= poolSize) {
            CoordinatorLease lease = parkedLeases.poll();
            if (lease == null) {
                break;
            }
            lease.reclaim();
        }
        Backend backend = borrow(coordinator, client);
        leasedConnectionCount.incrementAndGet();
        return backend;
    }

    Queue<CoordinatorLease> getParkedLeases() {
        return parkedLeases;
    }

    @Override
    public void close() {
        closed = true;
        monitorTask.close();
        pools.values().forEach(NodePool::close);
    }
}
