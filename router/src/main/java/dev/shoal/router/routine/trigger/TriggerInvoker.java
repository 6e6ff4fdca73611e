package dev.shoal.router.routine.trigger;

import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.interpreter.ErrorConditions;
import dev.shoal.router.routine.interpreter.RoutineInvoker;
import dev.shoal.router.routine.interpreter.TransitionTables;
import dev.shoal.router.routine.runtime.CallStack;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TextFormat;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Keywords;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Calls the function of a trigger. */
record TriggerInvoker(RoutineContext context) {
    private static final String DEPTH_SETTING = "shoal_routine.trigger_depth";

    /** Evaluates the WHEN condition of a trigger whose firing no companion trigger has decided. */
    boolean satisfiesCondition(Trigger trigger, Value oldRow, Value newRow) {
        if (trigger.condition().equals("true")) {
            return true;
        }
        DataType type = oldRow.type();
        String sql = "SELECT " + trigger.condition().replace("pg_trigger_depth()", "shoal.get_trigger_depth()")
                + " FROM " + type.cast("$1") + " AS old, " + type.cast("$2") + " AS new";
        return context.queryRow(sql, context.toParameters(List.of(oldRow, newRow)))
                .getFirst()
                .isTrue();
    }

    /** Fires a statement trigger if its condition holds. */
    void fireBeforeStatement(Trigger trigger, TargetRelation relation, String operation) {
        Value noRow = Value.ofNull(relation.rowType());
        if (satisfiesCondition(trigger, noRow, noRow)) {
            fire(trigger, relation, operation, noRow, noRow, TransitionTables.NONE);
        }
    }

    /** Fires the BEFORE or INSTEAD OF row triggers in order. Returns the row to write, which is NULL if one of them skips it. */
    Value fireRowInterceptors(
            List<Trigger> triggers, TargetRelation relation, String operation, Value oldRow, Value newRow) {
        Value current = newRow;
        for (Trigger trigger : triggers) {
            if (satisfiesCondition(trigger, oldRow, current)) {
                checkPartitionUnused(trigger, relation);
                Value result = fire(trigger, relation, operation, oldRow, current, TransitionTables.NONE);
                if (result.isNull()) {
                    return result;
                }
                if (operation.equals("INSERT") && relation.kind() == 'p' && !result.equals(current)) {
                    checkSamePartition(relation, current, result);
                }
                current = operation.equals("DELETE") ? current : result;
            }
        }
        return operation.equals("DELETE") ? oldRow : current;
    }

    /** PostgreSQL chooses a new row's partition before its triggers run. */
    private void checkSamePartition(TargetRelation relation, Value before, Value after) {
        String sql = "SELECT shoal.find_partition($1, $2) IS DISTINCT FROM shoal.find_partition($1, $3)";
        Value table = new Value(DataType.OID, Long.toString(relation.oid()));
        if (context.evaluate(sql, List.of(table, before, after), true)
                .getFirst()
                .isTrue()) {
            throw ErrorConditions.createUnsupportedError(
                    "moving row to another partition during a BEFORE FOR EACH ROW trigger is not supported");
        }
    }

    /** The partition of a row is not known before the row is written. */
    private void checkPartitionUnused(Trigger trigger, TargetRelation relation) {
        if (relation.kind() == 'p'
                && context.tokenize(findFunction(trigger).source()).tokens().stream()
                        .anyMatch(token -> Keywords.isIn(Set.of("tg_table_name", "tg_relname", "tg_relid"), token))) {
            throw ShoalException.refuse(
                    "BEFORE trigger \"" + trigger.name()
                            + "\" runs in the router, which cannot name the partition of \""
                            + relation.name().name() + "\" for it",
                    "Write to the partition itself, or make it an AFTER trigger.");
        }
    }

    Routine findFunction(Trigger trigger) {
        return Routine.findCandidates(trigger.functionName(), context).stream()
                .filter(routine -> routine.parameters().isEmpty())
                .findFirst()
                .orElseThrow(() -> ShoalException.of(
                        SqlState.INSUFFICIENT_PRIVILEGE,
                        "cannot find the function of trigger \"" + trigger.name() + "\""));
    }

    Value fire(
            Trigger trigger,
            TargetRelation relation,
            String operation,
            Value oldRow,
            Value newRow,
            TransitionTables tables) {
        List<String> arguments = trigger.arguments();
        String argumentArray =
                arguments.isEmpty() ? null : "[0:" + (arguments.size() - 1) + "]=" + TextFormat.formatArray(arguments);
        Map<String, Value> variables = new LinkedHashMap<>();
        variables.put("new", newRow);
        variables.put("old", oldRow);
        variables.put("tg_name", new Value(DataType.NAME, trigger.name()));
        variables.put("tg_when", Value.ofText(trigger.type().getTiming()));
        variables.put("tg_level", Value.ofText(trigger.type().isRowLevel() ? "ROW" : "STATEMENT"));
        variables.put("tg_op", Value.ofText(operation));
        variables.put("tg_relid", new Value(DataType.OID, Long.toString(relation.oid())));
        variables.put("tg_relname", new Value(DataType.NAME, relation.name().name()));
        variables.put("tg_table_name", new Value(DataType.NAME, relation.name().name()));
        variables.put(
                "tg_table_schema", new Value(DataType.NAME, relation.name().schema()));
        variables.put("tg_nargs", new Value(DataType.INT4, Integer.toString(arguments.size())));
        variables.put("tg_argv", new Value(context.getTypes().getArrayType(DataType.TEXT), argumentArray));
        DataType resultType = trigger.type().isRowLevel() ? relation.rowType() : DataType.RECORD;
        Supplier<Value> call =
                () -> new RoutineInvoker(context).invokeTrigger(findFunction(trigger), variables, resultType, tables);
        CallStack stack = context.getStack();
        Value result = stack.runInTrigger(
                relation.name().name(),
                () -> context.getRoutines().usesTriggerDepth()
                        ? context.getRunner()
                                .runWithSettings(Map.of(DEPTH_SETTING, Integer.toString(stack.getTriggerDepth())), call)
                        : call.get());
        if (!trigger.type().isRowLevel() && trigger.type().isBefore() && !result.isNull()) {
            throw ShoalException.of(
                    SqlState.E_R_I_E_TRIGGER_PROTOCOL_VIOLATED, "BEFORE STATEMENT trigger cannot return a value");
        }
        return result;
    }
}
