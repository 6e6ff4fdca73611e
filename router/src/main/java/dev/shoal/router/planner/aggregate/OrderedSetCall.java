package dev.shoal.router.planner.aggregate;

import dev.shoal.catalog.Column;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.SortKey;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.postgresql.core.Oid;

/**
 * A call of {@code percentile_disc}, {@code percentile_cont} or {@code mode}, whose fractions are the same for every group.
 *
 * @param type that of the ordered values
 * @param fractions as float8; empty for {@code mode}
 * @param returnsArray whether the fractions are the elements of an array
 */
public record OrderedSetCall(Scalar.AggregateCall call, Column type, List<Scalar> fractions, boolean returnsArray) {
    static final Set<Integer> NUMBER_TYPES = Set.of(Oid.INT2, Oid.INT4, Oid.INT8, Oid.FLOAT4, Oid.FLOAT8, Oid.NUMERIC);
    private static final Set<String> FUNCTIONS = Set.of("percentile_disc", "percentile_cont", "mode");
    private static final Pattern FLAT_ARRAY = Pattern.compile("\\{[-+\\w. ,]*\\w *}");

    /** @param input the operator whose columns {@code expression} reads */
    public static Optional<OrderedSetCall> match(Scalar expression, Operator input, TypeResolver types) {
        if (!(expression instanceof Scalar.AggregateCall call)
                || !FUNCTIONS.contains(call.getSimpleName())
                || !AggregateSplitter.isBuiltInName(types.getMetadata(), call)
                || !call.order().getFirst().hasDefaultOperator()
                || Scalars.getColumns(call.order().getFirst().expression()).isEmpty()
                || Scalars.contains(call.order().getFirst().expression(), OrderedSetCall::isCollateClause)
                || !call.arguments().stream().allMatch(OrderedSetCall::isConstant)
                || call.arguments().stream().anyMatch(OrderedSetCall::hasSpecialSyntax)) {
            return Optional.empty();
        }
        Scalar argument = call.arguments().isEmpty() ? null : call.arguments().getFirst();
        int elementCount = argument == null ? 0 : countElements(argument);
        List<Scalar> fractions = new ArrayList<>(elementCount == 0 ? call.arguments() : List.of());
        for (int i = 1; i <= elementCount; i++) {
            fractions.add(Scalars.concat("(", call.arguments(), ")[" + i + "]"));
        }
        // An element that is an array itself would add a dimension.
        List<Scalar> numbers = argument != null && isArrayConstructor(argument) ? argument.operands() : fractions;
        List<Column> declarations =
                types.getTypesOf(Operators.concat(SortKey.getExpressions(call.order()), numbers), input).stream()
                        .map(TypeResolver.ColumnType::declaration)
                        .toList();
        Column type = declarations.getFirst();
        boolean isSupported = type.typeKind() != Column.TypeKind.ARRAY
                && declarations.stream().skip(1).allMatch(number -> NUMBER_TYPES.contains(number.baseTypeOid()))
                && (argument == null || !numbers.isEmpty())
                && (!call.getSimpleName().equals("percentile_cont")
                        || NUMBER_TYPES.contains(type.baseTypeOid())
                        || type.baseTypeOid() == Oid.INTERVAL);
        return Optional.of(new OrderedSetCall(
                        call,
                        type,
                        fractions.stream()
                                .map(fraction -> Scalars.createCast(fraction, "float8"))
                                .toList(),
                        elementCount > 0))
                .filter(matched -> isSupported);
    }

    /** The result has such a collation explicitly, which no column of an intermediate result can. */
    private static boolean isCollateClause(Scalar node) {
        return node instanceof Scalar.Compound compound && compound.form() == Scalar.Form.COLLATE;
    }

    private static boolean isConstant(Scalar argument) {
        return PropertyDeriver.isShippable(argument)
                && !Scalars.contains(
                        argument,
                        node -> node instanceof Scalar.ColumnRef
                                || node instanceof Scalar.Subquery
                                || node.traits().isVolatile());
    }

    /** Whether an argument is named, or is an array constructor with inner brackets. Neither part is an expression by itself. */
    private static boolean hasSpecialSyntax(Scalar argument) {
        return (isArrayConstructor(argument) ? argument.operands() : List.of(argument))
                .stream()
                        .anyMatch(part ->
                                part instanceof Scalar.Compound compound && compound.form() == Scalar.Form.SYNTAX);
    }

    private static boolean isArrayConstructor(Scalar value) {
        return value instanceof Scalar.Compound array
                && array.form() == Scalar.Form.SYNTAX
                && array.text().getFirst().startsWith("array[");
    }

    /** Returns 0 unless {@code value} is written as an array of one dimension. */
    private static int countElements(Scalar value) {
        if (isArrayConstructor(value)) {
            return value.operands().size();
        } else if (!(value instanceof Scalar.Compound cast
                && cast.form() == Scalar.Form.CAST
                && cast.text().getLast().contains("[]"))) {
            return 0;
        }
        Scalar operand = value.operands().getFirst();
        if (operand instanceof Scalar.Constant literal
                && FLAT_ARRAY.matcher(literal.value()).matches()) {
            return literal.value().split(",", -1).length;
        }
        boolean hasOnlyNumbers = operand.operands().stream()
                .allMatch(element -> element instanceof Scalar.Constant constant && !constant.isUntyped());
        return isArrayConstructor(operand) && hasOnlyNumbers
                ? operand.operands().size()
                : 0;
    }

    public SortKey getOrder() {
        return call.order().getFirst();
    }

    public boolean isMode() {
        return fractions.isEmpty();
    }

    public boolean isContinuous() {
        return call.getSimpleName().equals("percentile_cont");
    }

    /**
     * Returns the final form of a percentile. PostgreSQL's own function rejects a fraction that is out of range.
     *
     * @param valueCount the final form of the number of values
     * @param selector gives the final form for one fraction from 0 to 1
     */
    public Scalar createFinalForm(Supplier<Scalar> valueCount, UnaryOperator<Scalar> selector) {
        List<Scalar> results = fractions.stream()
                .map(fraction -> Scalars.format(
                        "CASE WHEN {0} BETWEEN 0 AND 1 THEN {1} ELSE (SELECT {2}({0}) WITHIN GROUP (ORDER BY NULL::{3})) END",
                        fraction, selector.apply(fraction), call.getSimpleName(), getResultType()))
                .toList();
        return returnsArray
                ? Scalars.format("CASE WHEN {0} > 0 THEN ARRAY[{1}] END", valueCount.get(), results)
                : results.getFirst();
    }

    /** PostgreSQL's own function interpolates, since its rounding depends on whether the compiler fused the operations. */
    public Scalar interpolate(Scalar lower, Scalar upper, Scalar proportion) {
        return Scalars.format(
                "(SELECT percentile_cont({2}) WITHIN GROUP (ORDER BY bound{3}) FROM (SELECT unnest(ARRAY[{0}, {1}]::{4}[])) AS bounds (bound))",
                lower, upper, proportion, getOrder().direction(), getResultType());
    }

    private String getResultType() {
        return !isContinuous() || type.baseTypeOid() == Oid.INTERVAL ? type.baseType() : "float8";
    }
}
