package dev.shoal.router.transaction;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Pipeline;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.backend.pool.PoolClient;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Stops a session's running statement from another thread. A cancel request is delivered under the lock that ending
 * the statement and giving up a backend also take, so it cannot reach a later statement, or another client's.
 */
public final class Cancellation implements PoolClient {
    /** A request that reaches a server just before the statement does is lost, so it is repeated. */
    private static final long REPEAT_MILLIS = 100;

    /** A server that acknowledges requests but has not stopped the statement by then is hung. */
    private static final long ABANDON_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(5);

    private final ReentrantLock lock = new ReentrantLock();
    private final List<Backend> backends = new CopyOnWriteArrayList<>();
    private volatile long running;

    /** The unit that goes on after its present commit. A timeout during that commit takes effect afterwards. */
    private volatile long committingUnit;

    private volatile long startedNanos;
    private volatile @Nullable ShoalException reason;
    private volatile @Nullable Thread thread;
    private boolean commitRequested;
    private long statements;
    private Predicate<Backend> connectionFilter = backend -> true;

    /** Starts a unit of work that may be cancelled, and returns its number. */
    public long start() {
        startedNanos = System.nanoTime();
        thread = Thread.currentThread();
        commitRequested = false;
        reason = null;
        running = ++statements;
        return statements;
    }

    /** Resumes a cancelled unit, once what it was doing is undone. */
    public void resume() {
        runBetweenRequests(() -> reason = null);
    }

    /** Ends the unit. Once this returns, no request is on its way. */
    public void stop() {
        runBetweenRequests(() -> running = 0);
    }

    /** Runs a commit in the middle of the unit, which can be cancelled again afterwards. */
    public void continueAfter(Runnable commit) {
        long unit = running;
        committingUnit = unit;
        try {
            commit.run();
        } finally {
            commitRequested = false;
            running = unit;
            committingUnit = 0;
        }
    }

    private void runBetweenRequests(Runnable change) {
        lock.lock();
        try {
            change.run();
        } finally {
            lock.unlock();
        }
    }

    /** The number of the unit that is running, or 0. */
    public long running() {
        return running;
    }

    public long runningNanos() {
        return running == 0 ? 0 : System.nanoTime() - startedNanos;
    }

    /** Cancels a unit if it is still running. The first reason given is what it fails with. */
    public void cancel(long statement, ShoalException cause) {
        runBetweenRequests(() -> {
            if (statement != 0 && (committingUnit == statement || running == statement) && reason == null) {
                reason = cause;
            }
        });
        deliver(statement, System.nanoTime());
    }

    private void deliver(long statement, long since) {
        lock.lock();
        try {
            if (statement == 0 || running != statement || reason == null) {
                return;
            }
            // Ends a wait for a permit or a connection.
            LockSupport.unpark(thread);
            boolean isLate = System.nanoTime() - since > ABANDON_TIMEOUT_NANOS;
            SharedExecutors.join(CompletableFuture.allOf(backends.stream()
                    .filter(backend -> backend.pipeline().isWaiting())
                    .map(backend ->
                            SharedExecutors.start(isLate ? backend.pipeline()::abandon : backend::cancelOrAbandon))
                    .toArray(CompletableFuture<?>[]::new)));
        } finally {
            lock.unlock();
        }
        var unused = SharedExecutors.TIMER.schedule(
                () -> SharedExecutors.detach(() -> deliver(statement, since)), REPEAT_MILLIS, TimeUnit.MILLISECONDS);
    }

    @Override
    public boolean accepts(Backend backend) {
        return connectionFilter.test(backend);
    }

    /** Restricts the pooled connections that the session borrows. */
    public void setConnectionFilter(Predicate<Backend> filter) {
        connectionFilter = filter;
    }

    @Override
    public void check() {
        ShoalException cause = reason;
        if (cause != null && running != 0) {
            throw cause;
        }
    }

    /** Notes that a server may commit the running statement's writes without a further request. */
    public void noteCommitRequested() {
        commitRequested = true;
    }

    /**
     * The reason for the cancel, in place of the server's report that it was cancelled. A connection that is lost after
     * {@link #noteCommitRequested} is never reported as a cancel, which would promise a rollback.
     */
    public ShoalException explain(ShoalException error) {
        boolean isConnectionLost = error.is(SqlState.CONNECTION_FAILURE);
        Optional<ShoalException> sessionEnd = Pipeline.findSessionEnd(error);
        if (isConnectionLost && sessionEnd.isPresent()) {
            return sessionEnd.get();
        }
        if (isConnectionLost && commitRequested) {
            return error.with(ShoalException.SQL_STATE, SqlState.TRANSACTION_RESOLUTION_UNKNOWN.code())
                    .with(ShoalException.DETAIL, "The transaction may have committed.");
        }
        ShoalException cause = reason;
        return cause != null && (isConnectionLost || error.is(SqlState.QUERY_CANCELED)) ? cause : error;
    }

    void add(Backend backend) {
        backends.add(backend);
    }

    void remove(Backend backend) {
        runBetweenRequests(() -> backends.remove(backend));
    }

    @Override
    public List<Backend> backends() {
        return List.copyOf(backends);
    }
}
