package dev.shoal.router.session.state;

import dev.shoal.router.executor.ConflictArbiters;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.FailedSubplans;
import dev.shoal.router.executor.PostponedForeignKeys;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.executor.task.LoadedCatalog;
import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.router.statement.CatalogVersion;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.router.statement.StatementProperties.Trait;
import dev.shoal.router.transaction.Transaction;
import java.nio.charset.Charset;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** The view that one {@code Execution} has of its statement and session. */
final class SessionStatementContext implements StatementContext {
    /** Long enough for a small write to finish on one worker before it starts on the next. */
    private static final long HEAD_START_MILLIS = 25;

    private final StatementState statement;
    private final SessionState session;
    private final Transaction transaction;
    private final StatementProperties properties;
    private final Instant startTime = Instant.now();

    /** The version that the plan was made under. A nested statement may move the session to a newer one. */
    private final CatalogVersion committedVersion;

    private @Nullable PlanContext planContext;

    SessionStatementContext(StatementState statement, Transaction transaction, StatementProperties properties) {
        this.transaction = transaction;
        this.statement = statement;
        this.session = statement.session;
        this.properties = properties;
        this.committedVersion = session.catalog.getCommittedVersion();
    }

    @Override
    public LoadedCatalog catalog() {
        return (session.catalog.isChangedInTransaction() ? session.catalog.getVersion() : committedVersion).catalog();
    }

    @Override
    public boolean isWholeTransaction() {
        return statement.isWholeTransaction();
    }

    @Override
    public boolean isPlainRead() {
        return !properties.has(Trait.HAS_EFFECTS) && (isWholeTransaction() || !properties.has(Trait.READS_CLOCK));
    }

    @Override
    public long headStartMillis() {
        if (session.transaction.areWorkerWritesSerialized()) {
            return Long.MAX_VALUE;
        }
        return properties.has(Trait.LOCKS_ROWS) ? HEAD_START_MILLIS : 0;
    }

    @Override
    public boolean mayChangeSession() {
        // A policy, a default or an operator can run user code that the statement's text does not show.
        return properties.mayChangeSession()
                || session.catalog.getVersion().userCode().changesSessionImplicitly();
    }

    @Override
    public void catalogChanged() {
        session.catalog.markChanged();
        planContext = null;
    }

    @Override
    public void afterCoordinatorQuery() {
        statement.runAfterCoordinatorQuery();
    }

    @Override
    public void afterCommit(Runnable action) {
        statement.getAfterCommitActions().add(action);
    }

    @Override
    public Execution beginNextTransaction(boolean commit) {
        if (commit) {
            session.participants.cancellation().continueAfter(() -> session.transaction.commit(statement));
        } else {
            session.transaction.rollback();
            session.catalog.refresh();
        }
        session.catalog.adoptLatestVersion();
        return statement.newExecution(properties);
    }

    @Override
    public boolean canCommitWithLastTask() {
        return statement.commitsAfterCapturedChanges()
                && session.output.getPendingChanges().isEmpty();
    }

    @Override
    public PostponedForeignKeys getPostponedForeignKeys() {
        return statement.postponedForeignKeys;
    }

    @Override
    public ConflictArbiters getConflictArbiters() {
        return statement.getConflictArbiters();
    }

    @Override
    public int getAttemptNumber() {
        return statement.attemptNumber;
    }

    @Override
    public boolean hasUnprocessedChanges() {
        return session.output.getPendingChanges().hasImmediate();
    }

    @Override
    public boolean mayCaptureChanges() {
        return properties.has(Trait.CAPTURES_CHANGES);
    }

    @Override
    public FailedSubplans getFailedSubplans() {
        return statement.failedSubplans;
    }

    @Override
    public NestedStatementRunner getNestedStatementRunner() {
        return statement.getNestedStatementRunner();
    }

    @Override
    public PlanContext planContext() {
        if (planContext == null) {
            planContext = new SessionPlanContext(session);
        }
        return planContext;
    }

    @Override
    public String getSetting(String name) {
        return planContext().setting(name).orElse("");
    }

    @Override
    public Charset getCharset() {
        return transaction.participants().settings().charset();
    }

    @Override
    public String getTransactionTime() {
        return transaction.time().getText();
    }

    @Override
    public String getStatementTime() {
        return isWholeTransaction() ? getTransactionTime() : transaction.time().getStatementText(startTime);
    }

    @Override
    public void checkCancelled() {
        transaction.participants().cancellation().check();
    }
}
