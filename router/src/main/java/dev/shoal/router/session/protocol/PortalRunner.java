package dev.shoal.router.session.protocol;

import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.executor.copy.CopyOperation;
import dev.shoal.router.monitoring.SessionActivity;
import dev.shoal.router.session.command.CopyCommand;
import dev.shoal.router.session.command.SettingSynchronizer;
import dev.shoal.router.session.command.StatementDispatcher;
import dev.shoal.router.session.command.TransactionCommands;
import dev.shoal.router.session.settings.SessionTimeout;
import dev.shoal.router.session.state.CapturedChangeHooks;
import dev.shoal.router.session.state.Portal;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.session.state.TransactionState;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.router.transaction.Cancellation;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.ast.statement.SchemaStatement;
import dev.shoal.sql.lexer.Statement;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Manages a portal's execution up to its command tag: the timeouts, the statement, any COPY data and the implicit commit. */
public final class PortalRunner {
    private static final Set<String> NON_TRANSACTIONAL_OBJECT_TYPES = Set.of("database", "tablespace", "subscription");

    private final SessionState session;
    private final TransactionState transaction;
    private final Cancellation cancellation;

    public final InsertBatcher insertBatcher;

    private final StatementRecorder recorder;
    private @Nullable ScheduledFuture<?> timeout;
    private @Nullable RunningStatement running;
    private CopyOperation.@Nullable In copy;

    /** @param commitsImplicitly whether an implicit transaction ends with the statement */
    private record RunningStatement(Portal portal, StatementState state, boolean commitsImplicitly) {}

    public PortalRunner(SessionState session, SessionActivity activity) {
        this.recorder = new StatementRecorder(session, activity);
        this.session = session;
        this.transaction = session.transaction;
        this.cancellation = session.participants.cancellation();

        this.insertBatcher = new InsertBatcher(session);
    }

    /** Starts work that a cancel request or statement_timeout may stop. */
    void beginCancellableWork() {
        session.catalog.adoptLatestVersion();
        long statement = cancellation.start();
        long statementMillis = session.settings.getStatementTimeoutMillis();
        long transactionMillis = transaction.hasFailed() ? 0 : transaction.getRemainingMillis();
        boolean endsSession = transactionMillis > 0 && (statementMillis == 0 || transactionMillis <= statementMillis);
        long millis = endsSession ? transactionMillis : statementMillis;
        if (millis > 0) {
            ShoalException reason = endsSession
                    ? SessionTimeout.TRANSACTION.createError()
                    : ShoalException.of(SqlState.QUERY_CANCELED, "canceling statement due to statement timeout");
            timeout = SharedExecutors.TIMER.schedule(
                    () -> SharedExecutors.detach(() -> cancellation.cancel(statement, reason)),
                    millis,
                    TimeUnit.MILLISECONDS);
        }
    }

    void endCancellableWork() {
        cancellation.stop();
        if (timeout != null) {
            timeout.cancel(false);
            timeout = null;
        }
    }

    /** Responds to a portal that can run later in a batch, or returns false. */
    boolean addToInsertBatch(Portal portal) {
        if (portal.prepared.statement == null || !insertBatcher.tryAdd(portal)) {
            return false;
        }
        recorder.recordStart(portal.prepared.statement);
        recorder.recordSuccess(portal.prepared, "");
        return true;
    }

    public void flushInsertBatch() {
        if (!insertBatcher.isEmpty()) {
            beginCancellableWork();
            insertBatcher.flush();
            endCancellableWork();
        }
    }

    /**
     * Runs a portal. A COPY FROM STDIN remains in progress.
     *
     * @param last whether an implicit transaction ends with the statement
     * @param implicitBlock whether the statement is one of several in a Query message
     */
    void start(Portal portal, boolean last, boolean implicitBlock) {
        Statement statement = portal.prepared.statement;
        if (statement == null) {
            portal.finish("");
            return;
        }
        if (!TransactionCommands.isAllowedInFailedBlock(portal.prepared.parsed)) {
            transaction.checkNotFailed();
        }
        recorder.recordStart(statement);
        beginCancellableWork();
        boolean firstInTransaction = !implicitBlock && transaction.isEmpty();
        boolean commitsImplicitly = last || (firstInTransaction && commitsImmediately(portal.prepared.parsed));
        StatementState state = StatementDispatcher.beginTopLevelStatement(
                session, portal.prepared.parsed, commitsImplicitly && firstInTransaction, implicitBlock);
        running = new RunningStatement(portal, state, commitsImplicitly);
        if (!(portal.prepared.parsed instanceof CopyStatement)) {
            finish(StatementDispatcher.execute(state, portal.prepared, portal.parameters, portal));
        } else {
            switch (new CopyCommand(state).start(portal.prepared)) {
                case CopyOperation.In in -> {
                    copy = in;
                    session.output.getWriter().flush();
                }
                case CopyOperation.Finished finished -> finish(finished.tag());
                case CopyOperation.Out out -> throw new IllegalStateException("COPY TO has run by now");
            }
        }
    }

    /** Returns whether PostgreSQL may require the statement to be its own transaction, which then commits before the Sync. */
    private static boolean commitsImmediately(@Nullable ParsedStatement parsed) {
        return (parsed instanceof SchemaStatement.Maintenance maintenance
                        && maintenance.command() != SchemaStatement.Maintenance.Command.ANALYZE)
                || (parsed instanceof SchemaStatement.ObjectDefinition definition
                        && (definition.concurrently() != null
                                || NON_TRANSACTIONAL_OBJECT_TYPES.contains(definition.objectType())));
    }

    private void finish(String tag) {
        RunningStatement finished = Objects.requireNonNull(running);
        running = null;
        if (finished.commitsImplicitly && !transaction.isExplicit()) {
            // As in PostgreSQL, a commit error replaces the command tag.
            transaction.commit(finished.state);
            if (!finished.state.getAfterCommitActions().isEmpty()) {
                endCancellableWork();
                beginCancellableWork();
                finished.state.getAfterCommitActions().forEach(Runnable::run);
                session.catalog.refreshIgnoringErrors();
            }
        } else {
            transaction.endStatement();
        }
        CompiledStatement compiled = finished.portal.prepared.compiled;
        if (compiled == null || compiled.properties.has(StatementProperties.Trait.HAS_EFFECTS)) {
            session.recentSizes.clear();
        }
        endCancellableWork();
        recorder.recordSuccess(finished.portal.prepared, tag);
        finished.portal.finish(tag);
    }

    /** Ends an implicit transaction. */
    public void commitImplicitTransaction() {
        if (transaction.isImplicit()) {
            beginCancellableWork();
            transaction.commit(StatementDispatcher.beginTopLevelStatement(session, null, false, false));
            endCancellableWork();
        }
    }

    public boolean isCopying() {
        return copy != null;
    }

    public void writeCopyData(byte[] bytes, int offset, int length) {
        cancellation.check();
        Objects.requireNonNull(copy).data(bytes, offset, length);
    }

    public void finishCopy() {
        String tag = Objects.requireNonNull(copy).done();
        copy = null;
        CompiledStatement compiled = Objects.requireNonNull(running).portal.prepared.compiled;
        SettingSynchronizer.afterStatement(session, Objects.requireNonNull(compiled), List.of());
        CapturedChangeHooks.processAfterLoad(StatementDispatcher.beginTopLevelStatement(session, null, false, false));
        finish(tag);
    }

    public void fail(ShoalException error) {
        fail();
        recorder.recordFailure(error.sqlState());
    }

    /** Cleans up after any failure. */
    public void fail() {

        CopyOperation.In unfinished = copy;
        copy = null;
        try {
            if (unfinished != null) {
                unfinished.fail();
            }
        } finally {
            if (running != null) {
                running.portal.close();
                running = null;
            }
            endCancellableWork();
            transaction.fail();
        }
    }
}
