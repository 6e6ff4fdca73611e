package dev.shoal.router.routine.query;

import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.interpreter.DefinerPrivileges;
import dev.shoal.router.routine.interpreter.RoutineBodies;
import dev.shoal.router.routine.interpreter.RoutineInvoker;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.lexer.Keywords;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/** Executes a statement that is one call: {@code CALL p(...)}, {@code SELECT f(...)} or {@code SELECT * FROM f(...)}. */
record DirectCall(CallExecution execution) {
    Optional<String> tryExecute() {
        if (!isOneCall()) {
            return Optional.empty();
        }
        ResolvedCall call = execution.statement().calls().getFirst();
        RowSink sink = execution.openResult();
        long rowCount = sendResults(
                call, !isOutput(call.site().range()) && call.resultType().isRow(), sink);
        return Optional.of(call.routine().procedure() ? "CALL" : "SELECT " + rowCount);
    }

    /** Whether all that the statement reads is read by one other statement: an SQL function's only one, or the service login's call. */
    boolean takesOwnSnapshot() {
        List<ResolvedCall> calls = execution.statement().calls();
        StatementOutline outline = execution.getOutline();
        if (calls.size() != 1
                || !isOneCall()
                || IntStream.range(0, outline.size()).anyMatch(i -> outline.getQueryDepth(i) > 0)) {
            return false;
        }
        Routine routine = calls.getFirst().routine();
        RoutineContext context = execution.context();
        return DefinerPrivileges.findObstacle(routine, context).isPresent()
                || (routine.language().equals("sql")
                        && RoutineBodies.getSqlBody(
                                                routine,
                                                context.getPlanContext().standardConformingStrings())
                                        .statements()
                                        .size()
                                == 1);
    }

    private boolean isOneCall() {
        CallingStatement statement = execution.statement();
        StatementOutline outline = statement.outline();
        TokenRange range = statement.calls().getFirst().site().range();
        boolean isProcedure = outline.is(0, "call") && range.start() == 1;
        int aliasSize = outline.size() - range.end();
        boolean hasOnlyAlias = aliasSize == 0
                || (aliasSize == 1 && Keywords.isIdentifier(outline.getToken(range.end())))
                || (aliasSize == 2 && outline.is(range.end(), "as"));
        boolean isFromItem = outline.getStatement().startsWith("select", "*", "from") && range.start() == 3;
        return (isProcedure || (hasOnlyAlias && (isOutput(range) || isFromItem)))
                && !statement.callsFunction(range, execution.context().getCatalog(), CallingStatement::usesOtherRows)
                && statement.calls().stream()
                        .skip(1)
                        .noneMatch(inner -> inner.routine().returnsSet());
    }

    private boolean isOutput(TokenRange call) {
        return execution.getOutline().is(0, "select") && call.start() == 1;
    }

    /** The rows of a set are spooled, since PostgreSQL sends none of them if the function fails. */
    private long sendResults(ResolvedCall call, boolean expandsFields, RowSink sink) {
        RoutineContext context = execution.context();
        short[] formats = execution.invocation().getResultFormats();
        AtomicLong rowCount = new AtomicLong();
        boolean isWholeTransaction = context.newExecution().statement().isWholeTransaction();
        try (SpillBuffer spool = new SpillBuffer()) {
            RowSink destination = call.routine().returnsSet() ? spool::writeRow : sink;
            new RoutineInvoker(context).invoke(call, execution.evaluateArguments(call), isWholeTransaction, value -> {
                context.getStack().recordResult(value);
                if (execution.statement().description().returnsRows()) {
                    context.sendRow(expandsFields ? value.getFields() : List.of(value), formats, destination);
                    rowCount.incrementAndGet();
                }
            });
            if (call.routine().returnsSet()) {
                spool.replay(sink);
            }
        }
        return rowCount.get();
    }
}
