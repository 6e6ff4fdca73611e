package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.plpgsql.Variable;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The variables and the position of one running routine. */
final class Frame {
    final RoutineContext context;
    final TransitionTables transitionTables;

    /** {@code error}, {@code use_variable} or {@code use_column}; null to take {@code plpgsql.variable_conflict}. */
    final @Nullable String variableConflict;

    /** Whether the routine is declared STABLE or IMMUTABLE. */
    final boolean readOnly;

    private final @Nullable Value[] values;
    private final @Nullable DataType[] declaredTypes;

    /** The error that the innermost running handler has caught. */
    @Nullable
    ShoalException handledError;

    /** The text of the running SQL statement, for error contexts. */
    @Nullable
    String runningSql;

    /** The collation of the call's arguments, which is that of the variables too; null for the default. */
    @Nullable
    String inputCollation;

    long rowCount;
    int foundSlot;

    Frame(
            RoutineContext context,
            int variableCount,
            @Nullable String variableConflict,
            boolean readOnly,
            TransitionTables transitionTables) {
        this.context = context;
        this.values = new Value[variableCount];
        this.declaredTypes = new DataType[variableCount];
        this.variableConflict = variableConflict;
        this.readOnly = readOnly;
        this.transitionTables = transitionTables;
    }

    /** Starts a variable's lifetime. */
    void declare(int slot, DataType type, Value value) {
        declaredTypes[slot] = type;
        values[slot] = value;
    }

    DataType getDeclaredType(int slot) {
        return Objects.requireNonNull(declaredTypes[slot]);
    }

    /** Returns null for the default collation, and for a type without one. */
    @Nullable
    String getCollation(Variable variable) {
        return variable.collation() != null
                ? variable.collation()
                : getDeclaredType(variable.slot()).isCollatable() ? inputCollation : null;
    }

    boolean hasFields(Variable variable) {
        DataType type = declaredTypes[variable.slot()];
        return type != null && type.isRow();
    }

    Value getValue(int slot) {
        return Objects.requireNonNull(values[slot]);
    }

    /** The value must have the variable's type. */
    void setValue(int slot, Value value) {
        values[slot] = value;
    }

    void setFound(boolean found) {
        values[foundSlot] = Value.ofBoolean(found);
    }

    /** Returns the value of a variable, or of the field at {@code fieldPath} in it. */
    Value getValue(int slot, List<Integer> fieldPath) {
        Value value = getValue(slot);
        for (int index : fieldPath) {
            value = value.getFields().get(index);
        }
        return value;
    }

    static ShoalException createMissingFieldError(Variable record, Value value, String field) {
        if (value.type().fields() == null && !value.isNull()) {
            return ShoalException.refuse(
                    "the structure of record \"" + record.name() + "\" is unknown in a routine that runs in the router",
                    "Assign it with SELECT ... INTO, or declare it with a row type.");
        }
        return value.type().fields() == null && value.isNull()
                ? ShoalException.of(
                                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                                "record \"" + record.name() + "\" is not assigned yet")
                        .with(
                                ShoalException.DETAIL,
                                "The tuple structure of a not-yet-assigned record is indeterminate.")
                : ShoalException.of(
                        SqlState.UNDEFINED_COLUMN, "record \"" + record.name() + "\" has no field \"" + field + "\"");
    }
}
