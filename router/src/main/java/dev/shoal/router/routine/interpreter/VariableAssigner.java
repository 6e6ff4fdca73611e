package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.plpgsql.Namespace;
import dev.shoal.sql.plpgsql.PlStatement;
import dev.shoal.sql.plpgsql.Variable;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Declares variables, and assigns to them and to their fields. */
final class VariableAssigner {
    /** From this version on, a bound cursor's portal is not named after its variable. */
    private static final int UNNAMED_CURSOR_VERSION = 160_000;

    private final Frame frame;
    private final RoutineContext context;
    private final SqlEvaluator evaluator;

    /** A variable, and the path of field names in it. */
    private record Destination(Variable variable, List<String> fields) {}

    VariableAssigner(Frame frame, SqlEvaluator evaluator) {
        this.frame = frame;
        this.context = frame.context;
        this.evaluator = evaluator;
    }

    void initialize(Variable variable) {
        DataType type = new DeclaredTypeResolver(context, frame::getDeclaredType).resolve(variable.type());
        frame.declare(variable.slot(), type, Value.ofNull(type));
        if (variable.defaultValue() != null) {
            assign(variable, evaluator.evaluate(variable.defaultValue()));
        } else if (type.isDomain()) {
            assign(variable, Value.ofNull(type));
        } else if (variable.cursor() != null && getServerVersion() < UNNAMED_CURSOR_VERSION) {
            frame.setValue(variable.slot(), new Value(type, variable.name()));
        }
    }

    private int getServerVersion() {
        return context.getMetadata(
                "server_version_num",
                () -> Integer.parseInt(context.newExecution().statement().getSetting("server_version_num")));
    }

    /** PostgreSQL checks all other assignments to a constant when it compiles the routine. */
    static void checkAssignable(Variable variable) {
        if (variable.constant()) {
            throw ShoalException.of(
                    SqlState.ERROR_IN_ASSIGNMENT, "variable \"" + variable.name() + "\" is declared CONSTANT");
        }
    }

    void assign(Variable variable, Value value) {
        Value converted = context.getCoercion().convert(value, frame.getDeclaredType(variable.slot()));
        if (converted.isNull() && variable.notNull()) {
            throw ShoalException.of(
                    SqlState.NULL_VALUE_NOT_ALLOWED,
                    "null value cannot be assigned to variable \"" + variable.name() + "\" declared NOT NULL");
        }
        frame.setValue(variable.slot(), converted);
    }

    void assign(PlStatement.Target target, Value value) {
        assign(target, "", value);
    }

    /** @param indirection subscripts and field selections, as SQL */
    void assign(PlStatement.Target target, String indirection, Value value) {
        Destination destination = resolve(target);
        Variable variable = destination.variable;
        if (destination.fields.isEmpty() && indirection.isEmpty()) {
            assign(variable, value);
            return;
        }
        Value container = frame.getValue(variable.slot());
        if (!destination.fields.isEmpty() && container.type().findField(destination.fields.getFirst()) < 0) {
            throw Frame.createMissingFieldError(variable, container, destination.fields.getFirst());
        }
        String path = destination.fields.stream()
                        .map(field -> "." + Quote.identifier(field))
                        .collect(Collectors.joining())
                + indirection;
        Value changed = new PartialAssignment(frame, evaluator, evaluator.getOutline(path), target.namespace())
                .assign(container, 0, value);
        frame.setValue(
                variable.slot(),
                changed.type().isDomain() ? context.getCoercion().check(changed) : changed);
    }

    private Destination resolve(PlStatement.Target target) {
        List<String> names = target.names();
        Namespace.Match match = target.namespace()
                .resolve(names, frame::hasFields)
                .orElseThrow(() -> ShoalException.of(
                        SqlState.SYNTAX_ERROR, "\"" + String.join(".", names) + "\" is not a known variable"));
        return new Destination(match.variable(), names.subList(match.nameCount(), names.size()));
    }

    /** Returns whether {@code targets} is one variable that takes a whole row. */
    boolean isRowTarget(List<PlStatement.Target> targets) {
        Destination destination = resolve(targets.getFirst());
        return targets.size() == 1 && destination.fields.isEmpty() && frame.hasFields(destination.variable);
    }

    boolean isArrayTarget(List<PlStatement.Target> targets) {
        Destination destination = resolve(targets.getFirst());
        DataType type = frame.getValue(destination.variable.slot()).type();
        if (destination.fields.size() == 1 && type.findField(destination.fields.getFirst()) >= 0) {
            type = type.getFields()
                    .get(type.findField(destination.fields.getFirst()))
                    .type();
        }
        return targets.size() == 1 && type.isArray();
    }

    /** Assigns one of the rows of a query. */
    void assignRow(List<PlStatement.Target> targets, ResultRows rows, @Nullable List<Value> row) {
        assignRow(targets, isRowTarget(targets) ? rows.getCollatedRowType() : rows.getRowType(), row);
    }

    /** Assigns a row to a record variable, or its columns to a list of variables. A null {@code row} gives NULLs. */
    void assignRow(List<PlStatement.Target> targets, DataType rowType, @Nullable List<Value> row) {
        List<Value> values = row != null ? row : Value.ofNull(rowType).getFields();
        Destination first = resolve(targets.getFirst());
        DataType declared = frame.getDeclaredType(first.variable.slot());
        int targetCount = !isRowTarget(targets)
                ? targets.size()
                : declared.isRecord() ? values.size() : declared.getFields().size();
        if (targetCount != values.size()) {
            new ExtraChecks(context)
                    .report(
                            "strict_multi_assignment",
                            ShoalException.of(
                                    SqlState.DATATYPE_MISMATCH,
                                    "number of source and target fields in assignment does not match"));
        }
        if (isRowTarget(targets)) {
            assign(resolve(targets.getFirst()).variable, Value.ofRow(rowType, values));
            return;
        }
        for (int i = 0; i < targets.size(); i++) {
            assign(targets.get(i), i < values.size() ? values.get(i) : Value.ofNull(DataType.UNKNOWN));
        }
    }
}
