package dev.shoal.router.session.command;

import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.protocol.MessageWriter;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.transaction.Cancellation;
import dev.shoal.router.transaction.deadlock.DeadlockDetector;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** Transparently repeats a statement that failed because of a stale catalog or for a subquery that it may not need. */
final class StatementRetryPolicy {
    /** How long a worker may stay at another epoch than the coordinator. Recovery ends that sooner. */
    private static final long STALE_CATALOG_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(15);

    /** After this many attempts a concurrent change fails the statement. */
    private static final int MAX_CONFLICT_ATTEMPT_COUNT = 100;

    /** A statement that runs one worker after the other can still be the victim beside one that does not yet. */
    private static final int MAX_DEADLOCK_RETRY_COUNT = 20;

    private final StatementState state;
    private final SessionState session;

    StatementRetryPolicy(StatementState state) {
        this.state = state;
        this.session = state.session;
    }

    /** The work must be repeatable once its transaction has undone the statement. */
    <T> T run(Supplier<T> work) {
        MessageWriter out = session.output.getWriter();
        long start = 0;
        state.failedSubplans.clear();
        for (int attempt = 1; ; attempt++) {
            state.setAttemptNumber(attempt);
            long position = out.position();
            try {
                return work.get();
            } catch (ShoalException raised) {
                ShoalException e = state.failedSubplans.restate(raised);
                boolean hasConflict =
                        e.reason() == ShoalException.Reason.CONCURRENT_CHANGE && attempt < MAX_CONFLICT_ATTEMPT_COUNT;
                if ((state.failedSubplans.takeNew() || hasConflict)
                        && state.isRetryable()
                        && out.rewind(position)
                        && session.transaction.getOrBegin().undoStatement()) {
                    continue;
                }
                if (e.reason() == ShoalException.Reason.CONCURRENT_CHANGE) {
                    throw session.transaction.getMode().keepsSnapshot() ? e : refuseRepetition(e);
                }
                start = start == 0 ? System.nanoTime() : start;
                if (!(mayBeStale(e) && System.nanoTime() - start < STALE_CATALOG_TIMEOUT_NANOS)) {
                    throw e;
                }
                boolean changed = refresh(e);
                if (!changed && !WorkerErrors.isStaleCatalog(e)) {
                    throw e;
                }
                if (!out.rewind(position) || !session.transaction.getOrBegin().undoStatement()) {
                    throw e.isInClassOf(SqlState.SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
                            ? e
                            : WorkerErrors.staleCatalog();
                }
                if (!changed) {
                    // The worker is behind: it has not yet applied the commit of some DDL.
                    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1L << Math.min(attempt, 7)));
                }
                session.participants.cancellation().check();
            }
        }
    }

    /**
     * Runs a statement that is a whole transaction. Two such statements that lock rows on several workers at once can
     * deadlock where one server would queue them; the loser then runs again, one worker after the other.
     */
    <T> T runWithDeadlockRetry(Supplier<T> work) {
        MessageWriter out = session.output.getWriter();
        long position = out.position();
        for (int retryCount = 0; ; retryCount++) {
            try {
                return run(work);
            } catch (ShoalException e) {
                Cancellation cancellation = session.participants.cancellation();
                ShoalException cause = cancellation.explain(e);
                // A session-level lock outlasts the statement, and so would a cycle through it.
                int maxRetryCount = session.coordinatorLease.isPinned() ? 1 : MAX_DEADLOCK_RETRY_COUNT;
                if (!DeadlockDetector.isAcrossServers(cause)
                        || retryCount >= maxRetryCount
                        || !state.isRetryable()
                        || !out.rewind(position)) {
                    throw e;
                }
                cancellation.resume();
                if (!session.transaction.getOrBegin().undoStatement()) {
                    throw cause;
                }
                session.transaction.serializeWorkerWrites();
            }
        }
    }

    /** PostgreSQL has no serialization failure here. The reason stays, since an outer statement may be repeatable. */
    private static ShoalException refuseRepetition(ShoalException conflict) {
        return conflict.is(SqlState.FEATURE_NOT_SUPPORTED)
                ? conflict
                : ShoalException.refuse(
                                "the statement needs a new snapshot and cannot be repeated: " + conflict.message(),
                                "Run the transaction again, or lock the rows with SELECT ... FOR UPDATE first.")
                        .withReason(ShoalException.Reason.CONCURRENT_CHANGE);
    }

    private boolean mayBeStale(ShoalException error) {
        return state.isRetryable()
                && (WorkerErrors.isStaleCatalog(error)
                        || error.isInClassOf(SqlState.SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
                        || error.is(SqlState.FEATURE_NOT_SUPPORTED)
                        || error.is(SqlState.INVALID_SCHEMA_NAME)
                        || error.reason() == ShoalException.Reason.WORKER_UNREACHABLE);
    }

    private boolean refresh(ShoalException error) {
        try {
            return session.catalog.refresh();
        } catch (ShoalException coordinatorDown) {
            // A shard that has moved shows as a missing table, which is not the client's error.
            boolean mayHaveMoved = error.is(SqlState.UNDEFINED_TABLE) || error.is(SqlState.INVALID_SCHEMA_NAME);
            throw WorkerErrors.isStaleCatalog(error) || mayHaveMoved ? coordinatorDown : error;
        }
    }
}
