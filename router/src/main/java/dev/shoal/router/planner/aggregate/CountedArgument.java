package dev.shoal.router.planner.aggregate;

import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one {@code count(DISTINCT)} counts: a value, or the fields of a row.
 *
 * @param typeOids the type of each field
 * @param isRow whether it counts also where its fields are NULL
 * @param presence for a whole row that an outer join may leave out, the condition that it has not
 */
public record CountedArgument(
        Scalar.AggregateCall call,
        List<Scalar> fields,
        List<Integer> typeOids,
        boolean isRow,
        @Nullable Scalar presence) {
    /** @param input the operator whose columns {@code call} reads */
    public static CountedArgument create(Scalar.AggregateCall call, Operator input, TypeResolver types) {
        Scalar argument = call.arguments().getFirst();
        Scalar presence = isNullableWholeRow(argument) ? argument.operands().getFirst() : null;
        List<Scalar> fields = flatten(
                        presence == null ? argument : argument.operands().getLast())
                .toList();
        List<Integer> typeOids = types.getTypesOf(fields, input).stream()
                .map(type -> type.declaration().baseTypeOid())
                .toList();
        return new CountedArgument(call, fields, typeOids, isRow(argument), presence);
    }

    /** Whether an expression is a row that is made of its operands. Each shard has its own row type, so only those can be merged. */
    static boolean isRow(Scalar expression) {
        return expression instanceof Scalar.WholeRow
                || (expression instanceof Scalar.Compound row && row.form() == Scalar.Form.ROW)
                || isNullableWholeRow(expression);
    }

    private static boolean isNullableWholeRow(Scalar expression) {
        return expression instanceof Scalar.Compound guard
                && guard.form() == Scalar.Form.CASE
                && guard.operands().size() == 2
                && guard.operands().getLast() instanceof Scalar.WholeRow row
                && guard.operands().getFirst() instanceof Scalar.ColumnRef marker
                && guard.equals(Scalars.createGuarded(marker, row));
    }

    /** A nested row that an outer join has left out has a NULL marker and NULL fields, so its marker is one more field. */
    private static Stream<Scalar> flatten(Scalar expression) {
        return isRow(expression)
                ? expression.operands().stream().flatMap(CountedArgument::flatten)
                : Stream.of(expression);
    }

    /** Whether it counts plain columns of every row, so that nothing is computed for it that could fail. */
    boolean isStored() {
        return call.filter() == null && fields.stream().allMatch(Scalar.ColumnRef.class::isInstance);
    }

    /** @param fieldSql for each field, SQL that needs no parentheses */
    DistinctAggregateFactory.Argument toSql(List<String> fieldSql, @Nullable String filter) {
        return new DistinctAggregateFactory.Argument(fieldSql, typeOids, isRow, filter);
    }
}
