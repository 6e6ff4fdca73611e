package dev.shoal.router.session.command;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.session.state.Portal;
import dev.shoal.router.session.state.ResultReceiver;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.session.state.TransactionState;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.ast.statement.CursorStatement.Fetch;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.TextSplicer;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;

/** The cursor commands that the coordinator cannot execute alone: those on a distributed query, and those on a protocol portal. */
final class CursorCommands {
    private static final String NULL_COLUMNS = """
            SELECT pg_catalog.string_agg(
                pg_catalog.format('NULL::%s AS %I', pg_catalog.format_type(type, modifier), name), ', ' ORDER BY ordinality)
            FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.text[]), pg_catalog.unnest($2::pg_catalog.oid[]),
                            pg_catalog.unnest($3::pg_catalog.int4[])) WITH ORDINALITY AS c (name, type, modifier)""";

    private final StatementState state;
    private final SessionState session;

    CursorCommands(StatementState state) {
        this.state = state;
        this.session = state.session;
    }

    /**
     * Declares a cursor on a distributed query, whose tasks run at once. PostgreSQL evaluates rows at FETCH, so an error that
     * depends on a row is deferred: the cursor is declared on a query that raises it.
     */
    String declare(
            CompiledStatement compiled,
            CursorStatement.Declare declare,
            List<ParameterValue> parameters,
            Supplier<String> executePlan) {
        if (state.isWholeTransaction() && !declare.withHold()) {
            session.transaction.requireExplicit("DECLARE CURSOR");
        }
        Transaction transaction = session.transaction.getOrBegin();
        transaction.markCoordinator();
        try {
            return executePlan.get();
        } catch (ShoalException e) {
            // The next attempt defers a subquery's error to the row that reads it.
            if (!isRowEvaluationError(e)
                    || state.failedSubplans.hasNewFailure()
                    || state.isWholeTransaction()
                    || !state.isRetryable()
                    || !transaction.undoStatement()) {
                throw e;
            }
            // Planning raises the errors that PostgreSQL raises at DECLARE, such as that of a constant 1/0.
            state.getNestedStatementRunner()
                    .execute("EXPLAIN " + compiled.statement.text(declare.query()), parameters, FormatCodes.TEXT)
                    .close();
            return declareFailingCursor(compiled.statement, declare, parameters, state.failedSubplans.restate(e));
        }
    }

    /** Like {@link #declare}, for a query that calls routines which the router executes, also at once. */
    String declareWithRoutines(
            CompiledStatement compiled,
            CursorStatement.Declare declare,
            List<ParameterValue> parameters,
            Supplier<String> executeHandler) {
        if (state.isWholeTransaction()) {
            if (!declare.withHold()) {
                session.transaction.requireExplicit("DECLARE CURSOR");
            }
            return executeHandler.get();
        }
        try {
            String commandTag = state.getNestedStatementRunner().runInSubtransaction(executeHandler);
            if (compiled.properties.has(StatementProperties.Trait.CALLS_VOLATILE_ROUTINE)) {
                session.eagerCursors.register(declare);
            }
            return commandTag;
        } catch (ShoalException e) {
            if (!isRowEvaluationError(e)) {
                throw e;
            }
            return declareFailingCursor(compiled.statement, declare, parameters, e);
        }
    }

    /**
     * A held cursor is evaluated at COMMIT, which can therefore fail. A transaction id makes the coordinator a writer, whose
     * failure rolls back the workers.
     */
    void enlistCoordinatorIfHeld(ParsedStatement parsed) {
        if (parsed instanceof CursorStatement.Declare declare && declare.withHold() && !state.isWholeTransaction()) {
            session.transaction
                    .getOrBegin()
                    .joinUnmarked(session.cluster.coordinator(), AccessMode.WRITE)
                    .query("SELECT pg_catalog.pg_current_xact_id()");
        }
    }

    /** Returns whether {@code error} is of a class that evaluating an expression for a row raises. */
    static boolean isRowEvaluationError(ShoalException error) {
        return error.isInClassOf(SqlState.DATA_EXCEPTION)
                || error.isInClassOf(SqlState.CARDINALITY_VIOLATION)
                || error.isInClassOf(SqlState.PLPGSQL_ERROR);
    }

    private String declareFailingCursor(
            Statement statement,
            CursorStatement.Declare declare,
            List<ParameterValue> parameters,
            ShoalException error) {
        state.setRetryable(false);
        String query = statement.text(declare.query());
        Backend coordinator =
                session.transaction.getOrBegin().joinUnmarked(session.cluster.coordinator(), AccessMode.WRITE);
        coordinator.markDirty();

        List<StatementDescription.Field> fields = coordinator
                .describe(
                        query,
                        parameters.stream().mapToInt(ParameterValue::type).toArray())
                .fields();
        String columns = coordinator
                .queryRow(
                        NULL_COLUMNS,
                        fields.stream().map(StatementDescription.Field::name).toList(),
                        fields.stream()
                                .map(field -> Integer.toUnsignedString(field.type()))
                                .toList(),
                        fields.stream()
                                .map(StatementDescription.Field::modifier)
                                .toList())
                .nullable(0);
        String failingQuery = "SELECT %s WHERE shoal.raise_error(%s, %s)"
                .formatted(
                        Objects.requireNonNullElse(columns, ""),
                        Quote.literal(error.sqlState().code()),
                        Quote.literal(error.message()));
        return coordinator.execute(new TextSplicer(statement.text())
                .replace(declare.query(), failingQuery)
                .render());
    }

    /** Executes a FETCH, MOVE or CLOSE that names a portal of a Bind message. Returns empty for any other statement. */
    Optional<String> executeOnPortal(ParsedStatement parsed, ResultReceiver receiver) {
        if (parsed instanceof Fetch fetch) {
            return Optional.ofNullable(session.portals.find(fetch.name()))
                    .map(portal -> fetchRows(fetch, portal, receiver));
        }
        if (parsed instanceof CursorStatement.Close(String name)
                && name != null
                && session.portals.find(name) != null) {
            session.portals.close(name);
            return Optional.of("CLOSE CURSOR");
        }
        return Optional.empty();
    }

    private String fetchRows(Fetch fetch, Portal portal, ResultReceiver receiver) {
        state.preventRetry();
        if (portal.prepared.statement == null
                || portal.prepared.parsed instanceof CopyStatement
                || portal.prepared.parsed instanceof CursorStatement) {
            throw ShoalException.of(
                    SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "portal \"" + fetch.name() + "\" cannot be run");
        }
        if (!fetch.move() && !Arrays.equals(portal.formats, receiver.getResultFormats())) {
            throw ShoalException.refuse(
                    "FETCH from portal \"" + fetch.name() + "\" requests other result formats than its Bind message",
                    "Use the same result formats, or read the portal with Execute messages.");
        }
        if (!portal.hasRun()) {
            portal.spool(
                    () -> new StatementDispatcher(state, portal).executeAttempt(portal.prepared, portal.parameters));
        }
        long rowCount = fetch.count();
        long skipCount = 0;
        switch (fetch.direction()) {
            case FORWARD -> {}
            case BACKWARD -> rowCount = -rowCount;
            case ABSOLUTE, RELATIVE -> {
                skipCount =
                        fetch.count() - 1 - (fetch.direction() == Fetch.Direction.ABSOLUTE ? portal.getPosition() : 0);
                rowCount = 1;
            }
        }
        if (rowCount <= 0 || skipCount < 0) {
            throw ShoalException.of(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE, "cursor can only scan forward")
                    .with(ShoalException.HINT, "Declare it with SCROLL option to enable backward scan.");
        }
        portal.readSpooledRows(skipCount, RowSink.DISCARD);
        if (fetch.move()) {
            return "MOVE " + portal.readSpooledRows(rowCount, RowSink.DISCARD);
        }
        StatementDescription description = portal.getDescription();
        receiver.beginResult(() -> description);
        return "FETCH " + portal.readSpooledRows(rowCount, receiver);
    }

    /**
     * Runs the query of a portal that is not executed directly after its Bind, because PostgreSQL takes its snapshot at Bind. An
     * error that depends on a row is deferred to the Execute.
     */
    void spoolBoundPortal(Portal portal) {
        TransactionState transaction = session.transaction;
        int level = transaction.createSavepoint(null);
        try {
            portal.spool(() -> StatementDispatcher.execute(state, portal.prepared, portal.parameters, portal));
        } catch (ShoalException e) {
            if (!isRowEvaluationError(e)) {
                throw e;
            }
            transaction.rollbackToSavepoint(level);
            portal.deferError(e);
        }
        transaction.endStatement();
        transaction.releaseSavepoint(level);
    }
}
