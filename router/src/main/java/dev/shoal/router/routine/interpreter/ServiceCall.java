package dev.shoal.router.routine.interpreter;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.function.SideEffect;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.catalog.RoutineSummary;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.ShoalException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Calls a SECURITY DEFINER routine in a session of the proxy's service login, which owns it. That session has a transaction of its
 * own, so the call is made only where the caller cannot tell the difference.
 */
record ServiceCall(ResolvedCall call, RoutineContext context) {
    private static final String HINT =
            "Call it as a transaction of its own, or in a session whose user may set the role of its owner.";

    private static final String READ_CALLER_STATE = """
            SELECT pg_catalog.pg_current_xact_id_if_assigned() IS NOT NULL OR pg_catalog.pg_my_temp_schema() <> 0,
                shoal.uses_session_user($1, $2),
                $3 AND EXISTS (SELECT FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid())""";

    void invoke(List<Value> arguments, boolean isWholeTransaction, Consumer<Value> sink) {
        String obstacle = findObstacle(isWholeTransaction);
        if (obstacle != null) {
            throw ShoalException.refuse(
                    "SECURITY DEFINER routine " + call.routine().signature() + " uses distributed tables, and "
                            + obstacle,
                    HINT);
        }
        List<ParameterValue> parameters = arguments.stream()
                .map(argument -> ParameterValue.text(0, argument.text(), context.getCharset()))
                .toList();
        try (ResultRows rows = context.runWithNewStack(
                () -> context.getRunner().callAsServiceRole(call.routine().oid(), parameters, isWholeTransaction))) {
            if (isWholeTransaction) {
                // The call has committed, so a cancel request must not report a rollback.
                context.newExecution()
                        .transaction()
                        .participants()
                        .cancellation()
                        .stop();
            }
            if (!rows.returnsRows()) {
                sink.accept(new Value(DataType.VOID, ""));
            }
            for (List<Value> row = rows.readRow(); row != null; row = rows.readRow()) {
                sink.accept(
                        call.routine().procedure()
                                ? Value.ofRow(call.resultType(), row)
                                : new Value(call.resultType(), row.getFirst().text()));
            }
        }
    }

    private @Nullable String findObstacle(boolean isWholeTransaction) {
        Routine routine = call.routine();
        RoutineSummary summary = context.getRoutines().getSummary(routine.oid());
        Transaction transaction = context.newExecution().transaction();
        if (!isWholeTransaction
                && (summary.hasSideEffects()
                        || context.getCatalog()
                                .getFunctions()
                                .findSideEffects(routine.source())
                                .contains(SideEffect.CLOCK))) {
            return "has side effects or reads the clock inside a larger transaction";
        }
        if (!isWholeTransaction
                && (transaction.mode().keepsSnapshot()
                        || (!routine.isVolatile()
                                && context.getStack().getSnapshots().isShared()))) {
            return "must see the snapshot of its caller";
        }
        Set<String> routineNames = new HashSet<>(summary.calledNames());
        routineNames.add(routine.name());
        Row facts = context.getCoordinator()
                .queryRow(
                        READ_CALLER_STATE,
                        summary.runsUnknownSql() ? null : routineNames,
                        summary.runsUnknownSql() || summary.writesUnknownRelations() ? null : summary.relationNames(),
                        summary.runsUnknownSql()
                                || routineNames.stream().anyMatch(name -> name.contains("_advisory_")));
        if (facts.bool(0) || transaction.participants().hasWrittenOnWorkers()) {
            return "must see the uncommitted writes or the temporary tables of its caller";
        }
        if (facts.bool(2)) {
            return "must share the advisory locks of its caller";
        }
        return facts.bool(1) ? "may read session_user" : null;
    }
}
