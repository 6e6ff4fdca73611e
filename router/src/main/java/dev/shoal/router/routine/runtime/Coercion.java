package dev.shoal.router.routine.runtime;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Converts values as PL/pgSQL's assignment does: by an assignment cast if there is one, and otherwise through text. */
public final class Coercion {
    private static final int VARHDRSZ = 4;

    /** Types whose explicit cast truncates where an assignment fails: char, varchar, bit and varbit. */
    private static final Set<Integer> TRUNCATING_TYPES = Set.of(DataType.BPCHAR_OID, DataType.VARCHAR_OID, 1560, 1562);

    private final RoutineContext context;

    Coercion(RoutineContext context) {
        this.context = context;
    }

    public Value convert(Value value, DataType target) {
        DataType source = value.type();
        if (target.isRecord() && target.fields() == null) {
            if (!value.isNull() && !source.isRow()) {
                throw ShoalException.of(
                        SqlState.DATATYPE_MISMATCH, "cannot assign non-composite value to a record variable");
            }
            return source.isRow() ? value : Value.ofNull(target);
        }
        if (value.isNull()) {
            return target.isDomain() ? parse(null, target) : Value.ofNull(target);
        }
        if (source.isRow() && target.isRow() && (source.oid() != target.oid() || target.isRecord())) {
            return convertFields(value.getFields(), target);
        }
        String text = Objects.requireNonNull(value.text());
        if (isUnchanged(text, source, target)) {
            return new Value(target, text);
        }
        return convertOnCoordinator(value, target);
    }

    /** Builds a row by position. Missing fields are NULL, and extra ones are ignored. */
    public Value convertFields(List<Value> values, DataType rowType) {
        List<Value> fields = new ArrayList<>();
        for (DataType.Field field : rowType.getFields()) {
            Value value = fields.size() < values.size() ? values.get(fields.size()) : Value.ofNull(DataType.UNKNOWN);
            fields.add(convert(value, field.type()));
        }
        Value row = Value.ofRow(rowType, fields);
        return rowType.isDomain() ? parse(row.text(), rowType) : row;
    }

    /** Whether the value, with its text unchanged, is known to be the result of converting it to {@code target}. */
    public static boolean isTrivial(Value value, DataType target) {
        String text = value.text();
        return text == null ? !target.isDomain() : isUnchanged(text, value.type(), target);
    }

    /** Whether the conversion is known to succeed and to keep the text. */
    private static boolean isUnchanged(String text, DataType source, DataType target) {
        if (source.oid() == target.oid() && (target.modifier() < 0 || source.modifier() == target.modifier())) {
            return true;
        }
        boolean isString = source.baseOid() == DataType.TEXT.oid()
                || source.baseOid() == DataType.VARCHAR_OID
                || source.oid() == DataType.UNKNOWN.oid();
        if (target.oid() == DataType.TEXT.oid() || target.oid() == DataType.VARCHAR_OID) {
            return (isString || source.isInteger())
                    && (target.modifier() < 0 || text.length() <= target.modifier() - VARHDRSZ);
        }
        if (source.isInteger() && target.isInteger()) {
            long number = Long.parseLong(text);
            return target.oid() == DataType.INT8.oid()
                    || number == (target.oid() == DataType.INT4.oid() ? (int) number : (short) number);
        }
        return target.modifier() < 0
                && (source.baseOid() == target.oid() || (source.isInteger() && target.oid() == DataType.NUMERIC_OID));
    }

    private Value convertOnCoordinator(Value value, DataType target) {
        TypeCatalog types = context.getTypes();
        DataType base = types.getType(target.baseOid());
        boolean hasCast = types.hasAssignmentCast(value.type(), target);
        Value input = hasCast ? value : new Value(base, value.text());
        if (target.isDomain()) {
            return parse(hasCast ? convert(value, base).text() : value.text(), target);
        }
        String sql = "SELECT " + target.cast("$1");
        if (target.modifier() >= 0
                && TRUNCATING_TYPES.contains(target.isArray() ? target.elementOid() : target.oid())) {
            // Calls the input function with the modifier.
            sql = "SELECT v FROM pg_catalog.json_to_record(pg_catalog.json_build_object('v', pg_catalog.concat("
                    + base.cast("$1") + "))) AS converted (v " + target.sql() + ")";
        }
        return new Value(
                target,
                context.evaluate(sql, List.of(input), TypeCatalog.isBuiltIn(target.oid()))
                        .getFirst()
                        .text());
    }

    /** Checks the constraints of a value's domain. */
    public Value check(Value value) {
        return parse(value.text(), value.type());
    }

    private Value parse(@Nullable String text, DataType type) {
        return new Value(
                type,
                context.evaluate("SELECT $1", List.of(new Value(type, text)), false)
                        .getFirst()
                        .text());
    }
}
