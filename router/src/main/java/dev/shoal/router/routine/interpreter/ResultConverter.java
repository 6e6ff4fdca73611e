package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;

/** Converts what a PL/pgSQL routine returns to its result type. Unlike in an assignment, a row's structure must match. */
record ResultConverter(DataType resultType, RoutineContext context) {
    Value convert(Value value, String mismatchMessage) {
        if (resultType.isRow() && !value.isNull()) {
            if (!value.type().isRow()) {
                throw ShoalException.of(
                        SqlState.DATATYPE_MISMATCH,
                        "cannot return non-composite value from function returning composite type");
            }
            checkStructure(value.getFields().stream().map(Value::type).toList(), mismatchMessage);
        }
        return context.getCoercion().convert(value, resultType);
    }

    /** Converts a row of RETURN QUERY, whose structure has been checked. */
    Value convertRow(DataType rowType, List<Value> row) {
        return context.getCoercion()
                .convert(resultType.isRow() ? Value.ofRow(rowType, row) : row.getFirst(), resultType);
    }

    void checkStructure(List<DataType> actual, String message) {
        if (resultType.isRecord() && resultType.fields() == null) {
            return;
        }
        List<DataType> expected = resultType.isRow()
                ? resultType.getFields().stream().map(DataType.Field::type).toList()
                : List.of(resultType);
        for (int i = 0; i < Math.min(actual.size(), expected.size()); i++) {
            if (actual.get(i).baseOid() != expected.get(i).baseOid()
                    && actual.get(i).oid() != DataType.UNKNOWN.oid()) {
                throw ShoalException.of(SqlState.DATATYPE_MISMATCH, message)
                        .with(
                                ShoalException.DETAIL,
                                "Returned type " + actual.get(i).sql() + " does not match expected type "
                                        + expected.get(i).sql() + " in column " + (i + 1) + ".");
            }
        }
        if (actual.size() != expected.size()) {
            throw ShoalException.of(SqlState.DATATYPE_MISMATCH, message)
                    .with(
                            ShoalException.DETAIL,
                            "Number of returned columns (" + actual.size() + ") does not match expected column count ("
                                    + expected.size() + ").");
        }
    }
}
