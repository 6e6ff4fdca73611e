package dev.shoal.router.session.command;

import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.executor.nested.NestedStatement;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.session.settings.SessionSettings;
import dev.shoal.router.session.state.PreparedStatement;
import dev.shoal.router.session.state.ResultReceiver;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.session.state.TransactionState;
import dev.shoal.router.transaction.Cancellation;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.router.transaction.TransactionMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs the statements nested in one outer statement, through {@link StatementDispatcher}. */
final class SessionNestedStatementRunner implements NestedStatementRunner {
    private final StatementState outer;
    private final SessionState session;
    private final TransactionState transaction;

    private int depth;

    /** Whether the outer statement and all that enclose it are CALL or DO, outside a transaction block. */
    private boolean nonAtomic;

    private SessionNestedStatementRunner(StatementState outer, int depth, boolean nonAtomic) {
        this.outer = outer;
        this.session = outer.session;
        this.transaction = session.transaction;
        this.depth = depth;
        this.nonAtomic = nonAtomic;
    }

    static NestedStatementRunner forTopLevelStatement(StatementState state, @Nullable ParsedStatement statement) {
        boolean inBlock = state.isInImplicitBlock() || state.session.transaction.isExplicit();
        return new SessionNestedStatementRunner(state, 0, !inBlock && isCallOrDo(statement));
    }

    private static boolean isCallOrDo(@Nullable ParsedStatement statement) {
        return statement instanceof ParsedStatement.Call || statement instanceof ParsedStatement.Do;
    }

    @Override
    public NestedStatement prepare(String sql, int[] parameterTypes) {
        return new PreparedStatement(session.compiler.lex(sql), parameterTypes, false);
    }

    @Override
    public StatementDescription describe(NestedStatement statement) {
        return session.compiler.describe((PreparedStatement) statement);
    }

    @Override
    public NestedResult execute(
            NestedStatement statement, List<ParameterValue> parameters, short[] formats, Runnable chooseSnapshot) {
        PreparedStatement prepared = (PreparedStatement) statement;
        endOuterStatementPart();
        session.catalog.adoptLatestVersion();
        StatementState state = beginNestedStatement(nonAtomic && isCallOrDo(prepared.parsed));
        chooseSnapshot.run();
        return spoolResult(formats, result -> {
            String commandTag = prepared.parsed instanceof CopyStatement
                    ? new CopyCommand(state).executeWithoutClient(prepared)
                    : StatementDispatcher.execute(state, prepared, parameters, result);
            transaction.endStatement();
            return commandTag;
        });
    }

    @Override
    public NestedResult executeInOuterStatement(
            NestedStatement statement, List<ParameterValue> parameters, short[] formats) {
        disableAutocommit();
        StatementState state = beginNestedStatement(false);
        try {
            return spoolResult(
                    formats,
                    result -> new StatementDispatcher(state, result)
                            .executeAttempt((PreparedStatement) statement, parameters));
        } finally {
            if (!state.isRetryable()) {
                outer.preventRetry();
            }
        }
    }

    private StatementState beginNestedStatement(boolean nestedNonAtomic) {
        checkCancelled();
        checkDepth();
        int nestedDepth = depth + 1;
        return new StatementState(
                outer, state -> new SessionNestedStatementRunner(state, nestedDepth, nestedNonAtomic));
    }

    private void checkDepth() {
        if (depth >= MAX_DEPTH) {
            throw ShoalException.of(SqlState.STATEMENT_TOO_COMPLEX, "stack depth limit exceeded")
                    .with(
                            ShoalException.DETAIL,
                            "Statements and routines are nested more than " + MAX_DEPTH + " levels deep.")
                    .with(ShoalException.HINT, "Check for unbounded recursion in a routine or a trigger.");
        }
    }

    private static NestedResult spoolResult(short[] formats, Function<ResultReceiver, String> action) {
        SpooledResult result = new SpooledResult(formats);
        try {
            result.setCommandTag(action.apply(result));
            return result;
        } catch (RuntimeException | Error e) {
            result.close();
            throw e;
        }
    }

    /** Ends the outer statement's snapshot and undo savepoint, so that the following work has its own. */
    private void endOuterStatementPart() {
        disableAutocommit();
        outer.preventRetry();
        transaction.getOrBegin();
        transaction.endStatement();
    }

    @Override
    public void disableAutocommit() {
        outer.disableAutocommit();
    }

    @Override
    public void shareSnapshot() {
        Transaction current = transaction.getOrBegin();
        if (outer.isWholeTransaction() && !current.mode().keepsSnapshot() && !current.isOpenAnywhere()) {
            disableAutocommit();
            current.setMode(
                    new TransactionMode("repeatable read", current.mode().readOnly(), false));
            current.snapshots()
                    .takeForTransaction(
                            session.catalog.refreshForSnapshot().snapshot().nodes());
        }
    }

    @Override
    public <T> T runInSubtransaction(Supplier<T> body) {
        endOuterStatementPart();
        int level = transaction.createSavepoint(null);
        T result;
        try {
            result = body.get();
        } catch (ShoalException e) {
            ShoalException error = consumeCancellation(e);
            transaction.rollbackToSavepoint(level);
            transaction.releaseSavepoint(level);
            throw error;
        }
        transaction.endStatement();
        transaction.releaseSavepoint(level);
        return result;
    }

    /** Returns the error to raise. A cancel request that it reports is no longer pending, so a handler can run statements. */
    private ShoalException consumeCancellation(ShoalException error) {
        Cancellation cancellation = session.participants.cancellation();
        ShoalException reported = error;
        try {
            cancellation.check();
        } catch (ShoalException reason) {
            reported = reason;
            if (!"FATAL".equals(reason.field(ShoalException.SEVERITY))) {
                cancellation.resume();
            }
        }
        if ("FATAL".equals(reported.field(ShoalException.SEVERITY))) {
            throw reported;
        }
        return reported;
    }

    @Override
    public <T> T runAtomically(Supplier<T> body) {
        checkDepth();
        boolean wasNonAtomic = nonAtomic;
        nonAtomic = false;
        depth++;
        try {
            return body.get();
        } finally {
            depth--;
            nonAtomic = wasNonAtomic;
        }
    }

    @Override
    public <T> T runWithSettings(Map<String, String> settings, Supplier<T> body) {
        endOuterStatementPart();
        transaction.beginQuery();
        SessionSettings.State stateAtEntry = session.settings.save();
        Map<String, String> previousValues = session.settings.setLocal(session.joinCoordinator(), settings);
        // After an error, the rollback of the transaction or subtransaction restores the values.
        T result = runAtomically(body);
        // A SET without LOCAL in the body outlives the routine.
        previousValues.keySet().removeIf(name -> session.settings.isSetForSessionSince(stateAtEntry, name));
        session.settings.setLocal(session.joinCoordinator(), previousValues);
        transaction.endStatement();
        return result;
    }

    @Override
    public boolean isServiceRole(String role) {
        return role.equals(ServiceSession.findRole(session));
    }

    @Override
    public NestedResult callAsServiceRole(long routineOid, List<ParameterValue> arguments, boolean isWholeTransaction) {
        endOuterStatementPart();
        return spoolResult(
                FormatCodes.TEXT,
                result -> ServiceSession.call(session, routineOid, arguments, isWholeTransaction, result));
    }

    @Override
    public void commit(boolean chain) {
        endTransaction("commit", chain, () -> transaction.commit(outer));
    }

    @Override
    public void rollback(boolean chain) {
        endTransaction("roll back", chain, transaction::rollback);
    }

    private void endTransaction(String verb, boolean chain, Runnable action) {
        if (!nonAtomic) {
            throw ShoalException.of(SqlState.INVALID_TRANSACTION_TERMINATION, "invalid transaction termination");
        }
        if (transaction.hasSavepoints()) {
            throw ShoalException.of(
                    SqlState.INVALID_TRANSACTION_TERMINATION, "cannot " + verb + " while a subtransaction is active");
        }
        endOuterStatementPart();
        TransactionMode mode = transaction.getMode();
        session.participants.cancellation().continueAfter(action);
        if (chain) {
            transaction.getOrBegin().setMode(mode);
        }
    }

    @Override
    public void sendNotice(Map<Character, String> fields) {
        session.output.notice(session.cluster.coordinator(), fields);
    }

    @Override
    public <T> T runWithNoticeFilter(
            Function<Map<Character, String>, Optional<Map<Character, String>>> filter, Supplier<T> body) {
        return session.output.runWithNoticeFilter(filter, body);
    }

    @Override
    public boolean isAtomic() {
        return !nonAtomic;
    }

    @Override
    public void checkCancelled() {
        session.participants.cancellation().check();
    }
}
