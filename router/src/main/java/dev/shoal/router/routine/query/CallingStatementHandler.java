package dev.shoal.router.routine.query;

import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.catalog.RoutineSummary;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.SnapshotScope;
import dev.shoal.router.routine.trigger.TriggeringStatement;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Statement;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Executes a statement that names an interpreted routine, by the first strategy that applies, cheapest first. */
public final class CallingStatementHandler implements StatementHandler {
    @Override
    public String execute(StatementInvocation invocation) {
        Statement statement = invocation.getStatement();
        if (statement.is(0, "declare")
                && !statement.tokens().stream().limit(10).anyMatch(token -> token.is("hold"))
                && invocation.newExecution().statement().isWholeTransaction()) {
            throw ShoalException.of(
                    SqlState.NO_ACTIVE_SQL_TRANSACTION, "DECLARE CURSOR can only be used in transaction blocks");
        }
        return RoutineContext.run(invocation.getNestedStatementRunner(), invocation::newExecution, context -> {
            List<ParameterValue> given = invocation.getParameters();
            CallingStatement analyzed =
                    context.getMetadata(this, () -> CallingStatement.analyze(statement, given, false, context));
            List<ParameterValue> parameters = IntStream.range(0, given.size())
                    .mapToObj(i -> given.get(i)
                            .withType(analyzed.description().parameterTypes().get(i)))
                    .toList();
            return executeUnderSnapshot(new CallExecution(analyzed, parameters, invocation, context));
        });
    }

    /** A function that is not volatile must see the snapshot of the statement that calls it. */
    private static String executeUnderSnapshot(CallExecution execution) {
        RoutineContext context = execution.context();
        CallingStatement statement = execution.statement();
        SnapshotScope snapshots = context.getStack().getSnapshots();
        if (snapshots.isShared() || new DirectCall(execution).takesOwnSnapshot()) {
            return execute(execution);
        }
        if (isReadOnlyWithStableCalls(statement, context)) {
            context.getRunner().shareSnapshot();
        }
        if (context.newExecution().transaction().mode().keepsSnapshot()
                || statement.calls().stream().allMatch(call -> call.routine().isVolatile())) {
            return execute(execution);
        }
        return snapshots.runWithSharedSnapshot(
                context, () -> new SnapshotWrite(execution).tryExecute().orElseGet(() -> execute(execution)));
    }

    private static boolean isReadOnlyWithStableCalls(CallingStatement statement, RoutineContext context) {
        StatementOutline outline = statement.outline();
        return outline.isAny(0, Set.of("select", "with", "values", "table"))
                && IntStream.range(0, outline.size())
                        .noneMatch(
                                i -> outline.isAny(i, Set.of("insert", "update", "delete", "merge", "share", "into")))
                && statement
                        .findVolatileFunctions(new TokenRange(0, outline.size()), context.getCatalog())
                        .isEmpty()
                && Stream.concat(statement.calls().stream().map(statement::getSummary), findViewSummaries(statement))
                        .noneMatch(RoutineSummary::hasSideEffects)
                && statement.calls().stream().noneMatch(call -> call.routine().isVolatile());
    }

    private static Stream<RoutineSummary> findViewSummaries(CallingStatement statement) {
        return statement.getStatement().tokens().stream()
                .flatMap(token -> statement.routines().getViewCallSummaries(token.value()));
    }

    /** Whether a call outside RETURNING sees the rows written so far, or has side effects between those of an UPDATE's rows. */
    private static boolean needsRowByRowWrite(CallExecution execution) {
        CallingStatement statement = execution.statement();
        int returning = statement.outline().findOutermost("returning");
        return statement.calls().stream()
                .filter(call -> returning < 0 || call.site().range().start() < returning)
                .anyMatch(call -> statement.seesStatementWrites(call)
                        || (statement.isOrdered(call) && statement.outline().isAny(0, Set.of("update", "delete"))));
    }

    private static String execute(CallExecution execution) {
        Optional<String> expanded = new ViewExpander(execution).tryExecute();
        if (expanded.isPresent() || execution.statement().calls().isEmpty()) {
            return expanded.orElseGet(execution.invocation()::executeDefault);
        }
        return new DirectCall(execution)
                .tryExecute()
                .or(() -> new FunctionInliner(execution).tryExecute())
                .or(() -> new CallHoister(execution).tryExecute())
                .or(() -> needsRowByRowWrite(execution)
                        ? TriggeringStatement.executeByRow(
                                execution.invocation(), new LazyRowSource(execution), execution.context())
                        : Optional.empty())
                .or(() -> new InsertSourceMaterializer(execution).tryExecute())
                .or(() -> new OutputListPipeline(execution)
                        .tryExecute(execution.invocation().getResultFormats(), execution::openResult))
                .orElseGet(() -> new CallReplayer(execution).execute());
    }
}
