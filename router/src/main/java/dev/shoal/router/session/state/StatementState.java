package dev.shoal.router.session.state;

import dev.shoal.router.ddl.ImplicitDdl;
import dev.shoal.router.executor.ConflictArbiters;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.FailedSubplans;
import dev.shoal.router.executor.PostponedForeignKeys;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The state of one statement across its attempts. A nested statement has its own, linked to that of the outer statement. */
public final class StatementState {
    public final SessionState session;
    public final FailedSubplans failedSubplans = new FailedSubplans();
    public final PostponedForeignKeys postponedForeignKeys = new PostponedForeignKeys();

    int attemptNumber = 1;

    private final @Nullable StatementState outer;
    private final Function<StatementState, NestedStatementRunner> runnerFactory;
    private final List<Runnable> afterCommitActions;
    private final boolean implicitBlock;

    private @Nullable NestedStatementRunner nestedStatementRunner;
    private Runnable afterCoordinatorQuery = () -> {};
    private @Nullable ConflictArbiters conflictArbiters;
    private boolean wholeTransaction;
    private boolean commitsAfterCapturedChanges;
    private boolean retryable;
    private boolean retryPrevented;

    /**
     * Creates the state of a top-level statement.
     *
     * @param wholeTransaction whether the transaction consists of this statement, and commits when it ends
     * @param implicitBlock whether the statement is one of several in a Query message
     */
    public StatementState(
            SessionState session,
            boolean wholeTransaction,
            boolean implicitBlock,
            Function<StatementState, NestedStatementRunner> runnerFactory) {
        this.session = session;
        this.outer = null;
        this.runnerFactory = runnerFactory;
        this.afterCommitActions = new ArrayList<>();
        this.wholeTransaction = wholeTransaction;
        this.implicitBlock = implicitBlock;
    }

    /** Creates the state of a statement nested in {@code outer}. */
    public StatementState(StatementState outer, Function<StatementState, NestedStatementRunner> runnerFactory) {
        this.session = outer.session;
        this.outer = outer;
        this.runnerFactory = runnerFactory;
        this.afterCommitActions = outer.afterCommitActions;
        this.implicitBlock = outer.implicitBlock;
    }

    public boolean isNested() {
        return outer != null;
    }

    public boolean isInImplicitBlock() {
        return implicitBlock;
    }

    public boolean isWholeTransaction() {
        return wholeTransaction;
    }

    /** Keeps the statement's first task from committing, since captured changes may follow it. */
    public void expectCapturedChanges() {
        commitsAfterCapturedChanges = wholeTransaction;
        wholeTransaction = false;
    }

    boolean commitsAfterCapturedChanges() {
        return commitsAfterCapturedChanges;
    }

    public void disableAutocommit() {
        commitsAfterCapturedChanges = false;
        wholeTransaction = false;
    }

    /** Prepares for a statement whose triggers may run DDL; empty for any other. */
    public Optional<ImplicitDdl> beginImplicitDdl(StatementProperties properties) {
        if (!properties.has(StatementProperties.Trait.RUNS_DDL_IMPLICITLY)) {
            return Optional.empty();
        }
        disableAutocommit();
        session.transaction.beginQuery();
        session.transaction.expectDeferredDdl();
        return Optional.of(ImplicitDdl.begin(newExecution(StatementProperties.UTILITY)));
    }

    /** Returns whether the current attempt may be undone and repeated if it fails now. */
    public void setAttemptNumber(int number) {
        attemptNumber = number;
    }

    public boolean isRetryable() {
        return retryable && !retryPrevented;
    }

    public void setRetryable(boolean retryable) {
        this.retryable = retryable;
    }

    /** Makes this statement and all outer ones permanently non-retryable, because a part of their work cannot be undone. */
    public void preventRetry() {
        for (StatementState state = this; state != null && !state.retryPrevented; state = state.outer) {
            state.retryPrevented = true;
        }
    }

    /** Sends the warning for a command that has no effect outside a transaction block. */
    public void warnIfOutsideBlock(String commandName) {
        if (wholeTransaction) {
            session.output.sendWarning(
                    SqlState.NO_ACTIVE_SQL_TRANSACTION, commandName + " can only be used in transaction blocks");
        }
    }

    /** Registers an action for each time that the statement's plan has run a query on the coordinator. */
    public void setAfterCoordinatorQuery(Runnable action) {
        afterCoordinatorQuery = action;
    }

    void runAfterCoordinatorQuery() {
        afterCoordinatorQuery.run();
    }

    ConflictArbiters getConflictArbiters() {
        if (conflictArbiters == null) {
            conflictArbiters = new ConflictArbiters();
        }
        return conflictArbiters;
    }

    public List<Runnable> getAfterCommitActions() {
        return afterCommitActions;
    }

    public NestedStatementRunner getNestedStatementRunner() {
        if (nestedStatementRunner == null) {
            nestedStatementRunner = runnerFactory.apply(this);
        }
        return nestedStatementRunner;
    }

    public Execution newExecution(StatementProperties properties) {
        Transaction transaction = session.transaction.getOrBegin();
        return Execution.create(transaction, new SessionStatementContext(this, transaction, properties));
    }
}
