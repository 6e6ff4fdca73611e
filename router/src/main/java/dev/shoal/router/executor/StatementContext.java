package dev.shoal.router.executor;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.executor.task.TaskContext;
import dev.shoal.router.planner.metadata.PlanContext;
import java.nio.charset.Charset;

/** What the executors know of their statement and its session. */
public interface StatementContext extends TaskContext {
    /** Records that the transaction has changed what plans depend on. */
    void catalogChanged();

    /** Reads back the settings that the statement has changed on the coordinator so far, for its later tasks. */
    void afterCoordinatorQuery();

    /** For a statement that is a whole transaction: work to do once it has committed, before the client is answered. */
    void afterCommit(Runnable work);

    /**
     * For a statement that is a whole transaction, and runs several: ends the current one and begins the next, under the
     * latest catalog. Every earlier {@link Execution} becomes invalid.
     */
    Execution beginNextTransaction(boolean commit);

    /** Whether the statement is a whole transaction that has queued no change, so that its last task may commit. */
    boolean canCommitWithLastTask();

    PostponedForeignKeys getPostponedForeignKeys();

    PlanContext planContext();

    NestedStatementRunner getNestedStatementRunner();

    ConflictArbiters getConflictArbiters();

    /** 1 for the first attempt at the statement. */
    int getAttemptNumber();

    /** Whether lookup tables may lag behind rows that this transaction has written, as inside a trigger. */
    boolean hasUnprocessedChanges();

    /** These last through all attempts at the statement. */
    FailedSubplans getFailedSubplans();

    default CatalogSnapshot getCatalog() {
        return catalog().snapshot();
    }

    /** Returns the client's encoding, which every backend uses too. */
    Charset getCharset();

    /** Returns {@code now()}, as text that any node reads as that {@code timestamptz} under any settings. */
    String getTransactionTime();

    /** Returns {@code statement_timestamp()}, in the same form. */
    String getStatementTime();

    /** Throws if the statement was cancelled or has timed out. For long work in the router itself. */
    void checkCancelled();
}
