package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Connector;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.backend.pool.RolePools;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One PostgreSQL has one WAL, so a durable commit makes all before it durable: asynchronous commits, and the advance of
 * sequences. This remembers the servers of one database that may have such WAL, and flushes it for a commit elsewhere.
 */
public final class WalFlusher {
    private static final Logger LOG = LoggerFactory.getLogger(WalFlusher.class);
    private static final int FLUSH_TIMEOUT_MILLIS = 2000;
    private static final long RETRY_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Map<Node, NodeState> states = new ConcurrentHashMap<>();

    private static final class NodeState {
        final AtomicLong markCount = new AtomicLong();
        final ReentrantLock flushLock = new ReentrantLock();
        final AtomicLong flushedMarkCount = new AtomicLong();
        /** The open transactions whose clients may hold sequence values. */
        final AtomicInteger drawingTransactionCount = new AtomicInteger();
        /** The last mark whose transaction ended without a flush of its own. */
        final AtomicLong lastUndurableMark = new AtomicLong();

        /** Guarded by {@code flushLock}. */
        @Nullable
        Failure lastFailure;
    }

    private record Failure(ShoalException error, boolean isUnreachable, long timeNanos) {}

    void markUnflushed(Node node) {
        getState(node).markCount.incrementAndGet();
    }

    /** Returns an action to run once the WAL that {@code node} has now is known to be flushed. */
    Runnable prepareFlushNotice(Node node) {
        NodeState state = getState(node);
        long markCount = state.markCount.get();
        return () -> state.flushedMarkCount.accumulateAndGet(markCount, Math::max);
    }

    private NodeState getState(Node node) {
        return states.computeIfAbsent(node, key -> new NodeState());
    }

    /** Notes a transaction whose client may hold sequence values that only a later flush makes durable. */
    void beginDrawingTransaction(Node coordinator) {
        getState(coordinator).drawingTransactionCount.incrementAndGet();
    }

    /** @param isDurable whether it ended with a synchronous commit */
    void endDrawingTransaction(Node coordinator, boolean isDurable) {
        NodeState state = getState(coordinator);
        if (!isDurable) {
            state.lastUndurableMark.accumulateAndGet(state.markCount.get(), Math::max);
        }
        state.drawingTransactionCount.decrementAndGet();
    }

    private boolean mayLoseSequenceValues(Node coordinator) {
        NodeState state = getState(coordinator);
        return state.drawingTransactionCount.get() > 0 || state.lastUndurableMark.get() > state.flushedMarkCount.get();
    }

    /** Follows a commit, and so cannot fail it. A worker whose flush fails stays marked for a later commit. */
    void flushMarkedWorkers(RolePools pools) {
        for (Node node : states.keySet()) {
            if (!node.isCoordinator()) {
                flushIfMarked(node, pools, RETRY_INTERVAL_NANOS);
            }
        }
    }

    /** Throws if the flush fails, unless {@code node} is down and no client can hold a sequence value that it may lose. */
    void flushBeforeCommit(Node node, RolePools pools) {
        Failure failure = flushIfMarked(node, pools, 0);
        if (failure != null && (!failure.isUnreachable() || mayLoseSequenceValues(node))) {
            throw ShoalException.of(
                            SqlState.CONNECTION_FAILURE,
                            "could not flush the WAL of " + node + ", which sequence values depend on: "
                                    + failure.error().message())
                    .with(ShoalException.HINT, "Nothing is committed. Run the transaction again.");
        }
    }

    /**
     * Flushes {@code node} if it was marked since its last successful flush. Concurrent callers share one flush.
     *
     * @param retryIntervalNanos how long a failure of a reachable server is returned without a new attempt
     */
    private @Nullable Failure flushIfMarked(Node node, RolePools pools, long retryIntervalNanos) {
        NodeState state = states.get(node);
        long requiredMarkCount = state == null ? 0 : state.markCount.get();
        if (state == null || state.flushedMarkCount.get() >= requiredMarkCount) {
            return null;
        }
        long startNanos = System.nanoTime();
        state.flushLock.lock();
        try {
            if (state.flushedMarkCount.get() >= requiredMarkCount) {
                return null;
            }
            Failure failure = state.lastFailure;
            if (failure != null
                    && startNanos - failure.timeNanos()
                            < (failure.isUnreachable() ? RETRY_INTERVAL_NANOS : retryIntervalNanos)) {
                return failure;
            }
            Runnable noteFlushed = prepareFlushNotice(node);
            failure = sendFlush(node, pools, false);
            if (failure != null && !failure.isUnreachable()) {
                failure = sendFlush(node, pools, true);
            }
            state.lastFailure = failure;
            if (failure == null) {
                noteFlushed.run();
            } else {
                LOG.warn(
                        "could not flush the WAL of {}: {}",
                        node,
                        failure.error().message());
            }
            return failure;
        } finally {
            state.flushLock.unlock();
        }
    }

    /** @param isRetry whether to replace the settings of the connection's last session, such as a short timeout */
    private static @Nullable Failure sendFlush(Node node, RolePools pools, boolean isRetry) {
        Backend backend;
        try {
            backend = pools.borrow(node);
        } catch (ShoalException e) {
            return new Failure(e, !Connector.isCausedBy(e, SqlState.TOO_MANY_CONNECTIONS), System.nanoTime());
        }
        try {
            if (isRetry) {
                backend.settings().apply(Settings.INTERNAL);
                backend.pipeline().sync();
                backend.pipeline().awaitWithin(FLUSH_TIMEOUT_MILLIS);
            }
            backend.queue(TransactionMode.PLAIN.begin());
            backend.queue("SELECT shoal.flush_wal()");
            backend.queue("COMMIT");
            backend.pipeline().sync();
            backend.pipeline().awaitWithin(FLUSH_TIMEOUT_MILLIS);
            return null;
        } catch (ShoalException e) {
            return new Failure(e, false, System.nanoTime());
        } finally {
            backend.release();
        }
    }
}
