package dev.shoal.router.executor.constraint;

import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.transaction.TransactionMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** Runs one statement as a series of READ COMMITTED transactions, each of which gives way to the transactions that it meets. */
public final class ShortTransactions {
    /** Far below {@code deadlock_timeout}, so that a client's transaction is never the victim. */
    public static final String SET_LOCK_TIMEOUT = "SELECT pg_catalog.set_config('lock_timeout', '100ms', true)";

    private static final long RETRY_PAUSE_MILLIS = 300;

    private Execution execution;

    public ShortTransactions(Execution execution) {
        this.execution = execution;
    }

    /** Returns the execution of a transaction that has done nothing yet. */
    public Execution getExecution() {
        return execution;
    }

    /** Repeats {@code work} until it commits. */
    public void run(Consumer<Execution> work) {
        while (!tryRun(work)) {
            pause();
        }
    }

    /** Returns false if {@code work} was rolled back for a lock timeout or a stale catalog. */
    public boolean tryRun(Consumer<Execution> work) {
        execution.statement().checkCancelled();
        try {
            execution.transaction().setMode(TransactionMode.PLAIN);
            work.accept(execution);
            execution = execution.statement().beginNextTransaction(true);
            return true;
        } catch (ShoalException e) {
            rollBack();
            if (e.is(SqlState.LOCK_NOT_AVAILABLE) || WorkerErrors.isStaleCatalog(e)) {
                return false;
            }
            throw e;
        }
    }

    public void rollBack() {
        execution = execution.statement().beginNextTransaction(false);
    }

    void pause() {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(RETRY_PAUSE_MILLIS));
    }
}
