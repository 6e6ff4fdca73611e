package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TextFormat;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.plpgsql.Namespace;
import dev.shoal.sql.plpgsql.SqlFragment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** Computes a value in which one field, element or slice is replaced. */
final class PartialAssignment {
    private static final int MAX_DIMENSIONS = 6;

    private final RoutineContext context;
    private final SqlEvaluator evaluator;
    private final StatementOutline path;
    private final Namespace namespace;

    /** @param path field selections and subscripts */
    PartialAssignment(Frame frame, SqlEvaluator evaluator, StatementOutline path, Namespace namespace) {
        this.context = frame.context;
        this.evaluator = evaluator;
        this.path = path;
        this.namespace = namespace;
    }

    /** Returns {@code container} with {@code value} at the part of the path that starts at token {@code start}. */
    Value assign(Value container, int start, Value value) {
        DataType type = container.type();
        if (start == path.size()) {
            return context.getCoercion().convert(value, type);
        }
        if (path.is(start, ".")) {
            String name = path.getToken(start + 1).value();
            int index = type.findField(name);
            if (index < 0) {
                throw ShoalException.of(
                        type.isRow() ? SqlState.UNDEFINED_COLUMN : SqlState.DATATYPE_MISMATCH,
                        "cannot assign to field \"" + name + "\" because type " + type.sql() + " has no such column");
            }
            return container.withField(index, assign(container.getFields().get(index), start + 2, value));
        }
        DataType base = type.isDomain() ? context.getTypes().getType(type.baseOid()) : type;
        Value unwrapped = new Value(base, container.text());
        Value changed = type.isArray() ? assignElements(unwrapped, start, value) : assignEntry(unwrapped, start, value);
        return type.isDomain()
                ? context.getCoercion().check(new Value(type, changed.text()))
                : new Value(type, changed.text());
    }

    private Value assignElements(Value array, int start, Value value) {
        List<String> lowerBounds = new ArrayList<>();
        List<String> upperBounds = new ArrayList<>();
        boolean isSlice = false;
        int end = start;
        for (; path.is(end, "["); end = path.getPartner(end) + 1) {
            List<TokenRange> bounds = path.split(path.getContents(end), ":");
            isSlice |= bounds.size() > 1;
            lowerBounds.add(
                    bounds.size() == 1 ? "1" : evaluateBound(bounds.getFirst(), array, "lower", upperBounds.size()));
            upperBounds.add(evaluateBound(bounds.getLast(), array, "upper", upperBounds.size()));
        }
        if (upperBounds.size() > MAX_DIMENSIONS) {
            throw ShoalException.of(
                    SqlState.PROGRAM_LIMIT_EXCEEDED,
                    "number of array dimensions (" + upperBounds.size() + ") exceeds the maximum allowed (6)");
        }
        Value upper = createSubscripts(upperBounds);
        if (isSlice) {
            Value slice = assign(Value.ofNull(array.type()), end, value);
            return evaluate("shoal.set_slice($1, $2, $3, $4)", array, createSubscripts(lowerBounds), upper, slice);
        }
        DataType elementType = context.getTypes()
                .getType(array.type().elementOid(), array.type().modifier());
        String subscripts = upperBounds.stream().map(bound -> "[" + bound + "]").collect(Collectors.joining());
        Value element = new Value(
                elementType,
                end == path.size() ? null : evaluate("$1" + subscripts, array).text());
        return evaluate("shoal.set_element($1, $2, $3)", array, upper, assign(element, end, value));
    }

    private Value createSubscripts(List<String> bounds) {
        return new Value(context.getTypes().getArrayType(DataType.INT4), TextFormat.formatArray(bounds));
    }

    private String evaluateBound(TokenRange bound, Value array, String side, int dimensionIndex) {
        String text = bound.size() == 0
                ? evaluate("pg_catalog.array_" + side + "($1, " + (dimensionIndex + 1) + ")", array)
                        .text()
                : context.getCoercion()
                        .convert(evaluateSubscript(bound), DataType.INT4)
                        .text();
        if (text == null) {
            throw bound.size() == 0
                    ? ShoalException.of(
                            SqlState.ARRAY_ELEMENT_ERROR, "array slice subscript must provide both boundaries")
                    : ShoalException.of(
                            SqlState.NULL_VALUE_NOT_ALLOWED, "array subscript in assignment must not be null");
        }
        return text;
    }

    private Value evaluateSubscript(TokenRange subscript) {
        SqlFragment fragment = new SqlFragment(subscript.getText(path.getStatement()), namespace);
        return evaluator.evaluate(context.getMetadata(fragment, () -> fragment));
    }

    private Value assignEntry(Value container, int start, Value value) {
        Value key = evaluateSubscript(path.getContents(start));
        Value keyText = Value.ofText(key.text());
        int end = path.getPartner(start) + 1;
        Value entry = assign(evaluate("$1[$2]", container, keyText), end, value);
        return evaluate(
                "shoal.set_entry($1, $2, $3, $4)",
                container,
                keyText,
                Value.ofBoolean(key.type().isInteger()),
                entry);
    }

    private Value evaluate(String expression, Value... arguments) {
        return context.evaluate("SELECT " + expression, List.of(arguments), true)
                .getFirst();
    }
}
