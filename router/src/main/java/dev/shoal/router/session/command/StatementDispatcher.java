package dev.shoal.router.session.command;

import dev.shoal.router.ddl.ImplicitDdl;
import dev.shoal.router.ddl.UtilityDispatcher;
import dev.shoal.router.ddl.ViewOwnerQuery;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.explain.ExplainCommand;
import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.executor.plan.PlanExecutor;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.routine.trigger.TriggerRouter;
import dev.shoal.router.session.state.CapturedChangeHooks;
import dev.shoal.router.session.state.Portal;
import dev.shoal.router.session.state.PreparedStatement;
import dev.shoal.router.session.state.PreparedStatementRegistry;
import dev.shoal.router.session.state.ResultReceiver;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.router.statement.NestedTypeOidMapper;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.router.statement.StatementProperties.Trait;
import dev.shoal.router.statement.StatementSummary;
import dev.shoal.router.statement.StatementType;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.ast.statement.PreparedStatementCommand;
import dev.shoal.sql.ast.statement.SchemaStatement;
import dev.shoal.sql.ast.statement.SettingStatement;
import dev.shoal.sql.ast.statement.TransactionStatement;
import dev.shoal.sql.lexer.Statement;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Executes one statement, by its {@link StatementType}. COPY, which spans protocol messages, has {@link CopyCommand}. */
public final class StatementDispatcher {
    private final StatementState state;
    private final SessionState session;
    private final ResultReceiver receiver;

    StatementDispatcher(StatementState state, ResultReceiver receiver) {
        this.state = state;
        this.session = state.session;
        this.receiver = receiver;
    }

    /**
     * Creates the state of a client's statement.
     *
     * @param statement null for work that belongs to no statement, such as the commit at a Sync
     */
    public static StatementState beginTopLevelStatement(
            SessionState session,
            @Nullable ParsedStatement statement,
            boolean wholeTransaction,
            boolean implicitBlock) {
        return new StatementState(
                session,
                wholeTransaction,
                implicitBlock,
                state -> SessionNestedStatementRunner.forTopLevelStatement(state, statement));
    }

    /** Executes a statement with retries, passes its rows to {@code receiver}, and returns the command tag. */
    public static String execute(
            StatementState state,
            PreparedStatement prepared,
            List<ParameterValue> parameters,
            ResultReceiver receiver) {
        StatementDispatcher dispatcher = new StatementDispatcher(state, receiver);
        StatementRetryPolicy retryPolicy = new StatementRetryPolicy(state);
        Supplier<String> attempt = () -> ForeignKeyRetryPolicy.runAttempt(state, () -> {
            String commandTag = dispatcher.executeAttempt(prepared, parameters);
            CapturedChangeHooks.processAfterStatement(state);
            return commandTag;
        });
        return ForeignKeyRetryPolicy.run(
                state,
                () -> state.isWholeTransaction()
                        ? retryPolicy.runWithDeadlockRetry(attempt)
                        : retryPolicy.run(attempt));
    }

    /** See {@link CursorCommands#spoolBoundPortal}. */
    public static void spoolBoundPortal(SessionState session, Portal portal) {
        new CursorCommands(beginTopLevelStatement(session, null, false, false)).spoolBoundPortal(portal);
    }

    String executeAttempt(PreparedStatement prepared, List<ParameterValue> boundParameters) {
        state.setRetryable(true);
        CompiledStatement compiled = session.compiler.resolve(prepared);
        boolean isVerifiedByHandler = compiled.handler != null && compiled.handler.verifiesCatalog();
        if (!isVerifiedByHandler
                && (compiled.type == StatementType.SCHEMA
                        || (compiled.type == StatementType.COORDINATOR_QUERY
                                && !compiled.properties.has(Trait.ONLY_SETS_PARAMETERS)
                                && session.transaction.claimCatalogVerification()))) {
            session.catalog.refresh();
            compiled = session.compiler.resolve(prepared);
        }
        if (compiled.properties.has(Trait.CAPTURES_CHANGES)) {
            state.expectCapturedChanges();
        }
        if (compiled.properties.has(Trait.PINS)) {
            session.pinCoordinator();
        }
        if (compiled.properties.has(Trait.READS_ACTIVITY)) {
            session.router.publishActivity();
        }
        if (compiled.parsed instanceof SchemaStatement.ObjectDefinition definition
                && definition.objectType().equals("database")) {
            session.router.closeIdleSiblings();
        }
        receiver.beginResult(() -> StatementDescription.NOTHING);
        Invocation invocation =
                new Invocation(prepared, compiled, Objects.requireNonNullElse(prepared.constants, boundParameters));
        SettingSynchronizer.beforeStatement(state, compiled, invocation.parameters);
        session.eagerCursors.beforeStatement(compiled);
        if (compiled.properties.has(Trait.WRITES)) {
            session.portals.invalidateAwaitingSnapshot();
        }
        StatementHandler handler = compiled.handler;
        if (handler != null && compiled.parsed instanceof CursorStatement.Declare declare) {
            return new CursorCommands(state)
                    .declareWithRoutines(
                            compiled, declare, invocation.getParameters(), () -> handler.execute(invocation));
        }
        try {
            return handler == null ? invocation.executeDefault() : handler.execute(invocation);
        } catch (ShoalException e) {
            SettingSynchronizer.afterFailure(session, compiled, invocation.parameters);
            throw e;
        }
    }

    private final class Invocation implements StatementInvocation {
        private final PreparedStatement prepared;
        private final CompiledStatement compiled;
        private final List<ParameterValue> parameters;

        Invocation(PreparedStatement prepared, CompiledStatement compiled, List<ParameterValue> parameters) {
            this.prepared = prepared;
            this.compiled = compiled;
            this.parameters = parameters;
        }

        @Override
        public Statement getStatement() {
            return compiled.statement;
        }

        @Override
        public List<ParameterValue> getParameters() {
            return compiled.description == null ? parameters : Portal.resolveTypes(parameters, compiled.description);
        }

        @Override
        public short[] getResultFormats() {
            return receiver.getResultFormats();
        }

        @Override
        public RowSink openResult() {
            return openResult(session.compiler.describe(prepared));
        }

        @Override
        public RowSink openResult(StatementDescription description) {
            receiver.checkFormatCount(description);
            receiver.beginResult(() -> description);
            return receiver;
        }

        @Override
        public Execution newExecution() {
            return state.newExecution(compiled.properties);
        }

        @Override
        public Execution newPlainExecution() {
            return state.newExecution(StatementProperties.UTILITY);
        }

        @Override
        public NestedStatementRunner getNestedStatementRunner() {
            return state.getNestedStatementRunner();
        }

        @Override
        public String executeDefault() {
            Statement statement = compiled.statement;
            Optional<ImplicitDdl> implicitDdl = state.beginImplicitDdl(compiled.properties);
            String commandTag =
                    switch (compiled.type) {
                        case PLANNED ->
                            compiled.parsed instanceof CursorStatement.Declare declare
                                    ? new CursorCommands(state)
                                            .declare(compiled, declare, getParameters(), this::executePlan)
                                    : executePlan();
                        case COORDINATOR_QUERY, COORDINATOR_COMMAND ->
                            new CursorCommands(state)
                                    .executeOnPortal(compiled.parsed, receiver)
                                    .orElseGet(() -> new CoordinatorCommand(state)
                                            .execute(prepared, compiled, parameters, receiver));
                        case MALFORMED -> throw session.compiler.rejectMalformed(statement);
                        case EXPLAIN -> {
                            RowSink sink = openResult();
                            yield ExplainCommand.execute(statement, parameters, newExecution(), sink);
                        }
                        case SCHEMA -> executeUtility();
                        case EXECUTE -> {
                            PreparedStatementRegistry.Expansion expansion = session.preparedStatements.expand(compiled);
                            String tag = executeAttempt(
                                    expansion.prepared(), new PrepareCommands(session).evaluateArguments(expansion));
                            // PostgreSQL runs the prepared statement for no rows, and reports that count.
                            yield compiled.parsed instanceof ParsedStatement.CreateTableAs create && !create.withData()
                                    ? "SELECT 0"
                                    : tag;
                        }
                        case TRANSACTION -> {
                            state.setRetryable(false);
                            yield new TransactionCommands(state).execute((TransactionStatement) compiled.parsed);
                        }
                        case SETTING -> {
                            state.setRetryable(false);
                            if (!(compiled.parsed instanceof SettingStatement setting)) {
                                throw ShoalException.refuse(
                                        "ALTER SYSTEM is not supported, because it would configure only the coordinator",
                                        "Run it on a direct connection to each server, or use ALTER DATABASE ... SET.");
                            }
                            yield new SetCommands(state).execute(statement, setting);
                        }
                        case SESSION -> executeSessionCommand(statement, compiled.parsed);
                        case COPY -> throw new IllegalStateException("COPY is executed by CopyCommand");
                    };
            implicitDdl.ifPresent(ImplicitDdl::finish);
            if (compiled.properties.has(Trait.RETURNS_SEQUENCE_VALUES) && !state.isNested()) {
                session.transaction.getOrBegin().flushSequenceValues();
            }
            new CursorCommands(state).enlistCoordinatorIfHeld(compiled.parsed);
            if (compiled.type != StatementType.EXECUTE) {
                SettingSynchronizer.afterStatement(session, compiled, parameters);
            }
            return commandTag;
        }

        private String executePlan() {
            session.transaction.beginQuery();
            session.catalog.checkSnapshotCovers(compiled.statement);

            StatementDescription description = Objects.requireNonNull(compiled.description);
            Plan plan;
            try {
                plan = session.compiler.plan(prepared, compiled);
            } catch (ShoalException e) {
                if (e.reason() != ShoalException.Reason.VIEW_PRIVILEGES
                        || !(compiled.parsed instanceof ParsedStatement.QueryStatement)) {
                    throw e;
                }
                Set<String> relationNames =
                        StatementSummary.of(compiled.statement, compiled.parsed).relationNames();
                return new ViewOwnerQuery(this, relationNames, !compiled.properties.has(Trait.HAS_EFFECTS)).execute(e);
            }
            if (prepared.named) {
                prepared.checkResultTypeUnchanged(description);
            }
            RowSink sink = openResult(description);
            short[] formats = getResultFormats();
            if (formats.length > 0) {
                NestedTypeOidMapper mapper = compiled.nestedTypes;
                if (mapper == null) {
                    mapper = new NestedTypeOidMapper(description, session::getCoordinator);
                    compiled.nestedTypes = mapper;
                }
                sink = mapper.wrapSink(formats, sink);
            }
            Execution execution = newExecution();
            List<ParameterValue> values = getParameters();
            execution.coordinator().setStatement(compiled.statement, values);
            return PlanExecutor.execute(plan, values, formats, execution, sink);
        }

        private String executeUtility() {
            Statement statement = compiled.statement;
            if (!(compiled.parsed instanceof SchemaStatement.Lock)) {
                openResult();
                session.transaction.beginQuery();
            }
            // A procedure may have committed part of its work.
            state.setRetryable(false);
            boolean wasSuppressed = session.output.suppressWorkerNotices(true);
            try {
                UtilityDispatcher.Result result =
                        UtilityDispatcher.execute(statement, parameters, getResultFormats(), newExecution(), receiver);
                if (result.mayAffectRoutines()) {
                    TriggerRouter.synchronize(statement, this::newExecution);
                }
                return result.commandTag();
            } finally {
                session.output.suppressWorkerNotices(wasSuppressed);
            }
        }
    }

    private String executeSessionCommand(Statement statement, ParsedStatement parsed) {
        if (parsed instanceof PreparedStatementCommand.Prepare prepare) {
            return new PrepareCommands(session).prepare(statement, prepare);
        }
        if (parsed instanceof PreparedStatementCommand.Deallocate deallocate) {
            return new PrepareCommands(session).deallocate(deallocate);
        }
        if (((ParsedStatement.Discard) parsed).target() != ParsedStatement.Discard.Target.ALL) {
            session.catalog.markRelationDefined();
            return session.joinCoordinator().execute(statement.text());
        }
        if (state.isNested() || state.isInImplicitBlock() || !session.transaction.isEmpty()) {
            throw ShoalException.of(
                    SqlState.ACTIVE_SQL_TRANSACTION, "DISCARD ALL cannot run inside a transaction block");
        }
        session.transaction.rollback();
        session.coordinatorLease.clear();
        session.settings.reset();
        session.untrackedSettings.reset();
        session.preparedStatements.clear();
        return "DISCARD ALL";
    }
}
