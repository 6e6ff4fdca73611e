package dev.shoal.router.planner.operator;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.lexer.Keywords;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Finds the expressions that raise no error for any row. It knows only PostgreSQL's own operators, functions and casts, and
 * takes everything else to fail. An error that does not depend on the row, such as that of an invalid pattern, does not count.
 */
final class FailureAnalysis {
    private static final int FIRST_USER_OID = 16384;

    private static final Set<String> COMPARISONS = Set.of("=", "<>", "<", "<=", ">", ">=");
    private static final Set<String> ARITHMETIC = Set.of("+", "-", "*");
    private static final Set<String> DIVISIONS = Set.of("/", "%");
    private static final Pattern POSITIVE_NUMBER = Pattern.compile("(?:0*\\.0*)?[1-9][\\d.]*");

    /** Defined for all values of all their operands. */
    private static final Set<String> TOTAL_FUNCTIONS = Keywords.words("""
            || -> ->> #> #>> @> <@ && ? coalesce nullif greatest least concat lower upper length char_length
            octet_length trim btrim ltrim rtrim left right replace md5 starts_with strpos position floor ceil""");

    /** Defined for all values of their first operand. */
    private static final Set<String> TOTAL_IN_FIRST_OPERAND =
            Keywords.words("~ ~* !~ !~* ~~ ~~* !~~ !~~* substr substring split_part to_char round");

    /** Defined for all values of their last operand. */
    private static final Set<String> TOTAL_IN_LAST_OPERAND = Keywords.words("extract date_part date_trunc");

    /** Aggregates that add integers in a wider type. */
    private static final Set<String> TOTAL_AGGREGATES = Keywords.words("count sum avg min max bool_and bool_or");

    /** The families whose comparisons PostgreSQL marks LEAKPROOF. */
    private static final Set<HashFamily> LEAKPROOF_FAMILIES = Set.of(
            HashFamily.INTEGER,
            HashFamily.TEXT,
            HashFamily.CHARACTER,
            HashFamily.UUID,
            HashFamily.DATE,
            HashFamily.TIMESTAMP,
            HashFamily.TIMESTAMPTZ);

    private FailureAnalysis() {}

    static boolean cannotFail(Scalar expression) {
        if (isRowIndependent(expression)) {
            return true;
        }
        boolean isTotal =
                switch (expression) {
                    case Scalar.Compound compound -> isTotal(compound);
                    case Scalar.AggregateCall call ->
                        TOTAL_AGGREGATES.contains(call.getSimpleName())
                                && call.name().size() == 1;
                    case Scalar.Subquery subquery ->
                        subquery.kind() != Expression.Subquery.Kind.SCALAR
                                && Operators.findAll(subquery.query(), Operator.class).stream()
                                        .flatMap(operator -> operator.expressions().stream())
                                        .allMatch(FailureAnalysis::cannotFail);
                    case Scalar.WindowCall call -> false;
                    case Scalar.ColumnRef reference -> true;
                    case Scalar.WholeRow row -> true;
                    case Scalar.Constant constant -> true;
                    case Scalar.Slot slot -> true;
                };
        return isTotal && expression.operands().stream().allMatch(FailureAnalysis::cannotFail);
    }

    static boolean isLeakproof(Scalar condition, Predicate<ColumnId> isProtected) {
        if (Scalars.getColumns(condition).stream().noneMatch(isProtected)) {
            return true;
        }
        if (!(condition instanceof Scalar.Compound compound)) {
            return condition instanceof Scalar.ColumnRef;
        }
        List<Scalar> operands = compound.operands();
        return switch (compound.form()) {
            case AND, OR, NOT -> operands.stream().allMatch(operand -> isLeakproof(operand, isProtected));
            case IS -> compound.name().endsWith(" null") && operands.getFirst() instanceof Scalar.ColumnRef;
            case OPERATOR, IN_LIST, ANY, ALL, OTHER ->
                isComparison(compound) && !compound.traits().mayBeUserDefined() && comparesWithoutCast(operands);
            default -> false;
        };
    }

    /** Whether the operands are columns of one leakproof family, and values that need no cast of those columns. */
    private static boolean comparesWithoutCast(List<Scalar> operands) {
        HashFamily family = operands.stream()
                .filter(operand -> Scalars.getHashedColumn(operand) != null)
                .map(FailureAnalysis::getFamily)
                .findFirst()
                .orElse(HashFamily.OTHER);
        return LEAKPROOF_FAMILIES.contains(family)
                && operands.stream()
                        .allMatch(operand -> Scalars.getHashedColumn(operand) != null
                                ? getFamily(operand) == family
                                : (operand instanceof Scalar.Constant constant && constant.isUntyped())
                                        || (operand instanceof Scalar.Constant && getFamily(operand) == family)
                                        || (operand instanceof Scalar.Slot slot
                                                && HashFamily.of(slot.typeOid()) == family));
    }

    private static boolean isRowIndependent(Scalar expression) {
        return !Scalars.contains(expression, node -> switch (node) {
            case Scalar.ColumnRef reference -> true;
            case Scalar.Subquery subquery ->
                !Operators.getFreeColumns(subquery.query()).isEmpty();
            default -> node.traits().isVolatile() || node.traits().returnsSet();
        });
    }

    private static boolean isComparison(Scalar.Compound compound) {
        return compound.form() == Scalar.Form.IN_LIST
                || (compound.form() == Scalar.Form.OTHER
                        ? compound.name().contains("between")
                        : COMPARISONS.contains(compound.name()));
    }

    private static boolean isTotal(Scalar.Compound compound) {
        List<Scalar> operands = compound.operands();
        return switch (compound.form()) {
            case AND, OR, NOT, IS, CASE, ROW, COLLATE, RELABEL -> true;
            case ACCESS, SYNTAX -> !compound.traits().mayBeUserDefined();
            case CAST -> isTotalCast(operands.getFirst(), compound.name());
            case OPERATOR, IN_LIST, ANY, ALL, OTHER, CALL -> {
                String name = compound.name().toLowerCase(Locale.ROOT);
                if (compound.traits().mayBeUserDefined() || operands.stream().anyMatch(FailureAnalysis::hasUserType)) {
                    yield isComparison(compound) && comparesWithoutCast(operands);
                } else if (DIVISIONS.contains(name)) {
                    yield isPositiveLiteral(operands.getLast());
                } else if (TOTAL_IN_FIRST_OPERAND.contains(name) || name.endsWith("like")) {
                    yield operands.stream().skip(1).allMatch(FailureAnalysis::isRowIndependent);
                } else if (TOTAL_IN_LAST_OPERAND.contains(name)) {
                    yield operands.reversed().stream().skip(1).allMatch(FailureAnalysis::isRowIndependent);
                }
                // Integers, floats and dates overflow.
                yield isComparison(compound)
                        || TOTAL_FUNCTIONS.contains(name)
                        || getFamily(compound) == HashFamily.NUMERIC;
            }
        };
    }

    /** A parameter or a subquery may be 0 as a divisor, and -1 overflows the smallest integer. */
    private static boolean isPositiveLiteral(Scalar value) {
        return value instanceof Scalar.Constant constant
                && POSITIVE_NUMBER.matcher(constant.sql()).matches();
    }

    private static boolean isTotalCast(Scalar value, String typeName) {
        return switch (getFamily(value)) {
            case INTEGER -> Set.of("int8", "numeric", "float8", "text").contains(typeName);
            case TIMESTAMP, TIMESTAMPTZ -> Set.of("date", "time", "text").contains(typeName);
            case TEXT, CHARACTER, ENUM, UUID, NUMERIC, DATE -> typeName.equals("text");
            case OTHER -> false;
        };
    }

    /** An extension's operators are not in the catalog snapshot, so they are recognized by their operands. */
    private static boolean hasUserType(Scalar operand) {
        return operand instanceof Scalar.ColumnRef reference
                && reference
                        .column()
                        .getDeclaration()
                        .filter(column ->
                                column.baseTypeOid() >= FIRST_USER_OID && column.typeKind() != Column.TypeKind.ENUM)
                        .isPresent();
    }

    /** Returns {@link HashFamily#OTHER} if the type is not known. */
    private static HashFamily getFamily(Scalar value) {
        ColumnId column = Scalars.getHashedColumn(value);
        if (column != null) {
            return column.getHash().map(KeyHash::family).orElse(HashFamily.OTHER);
        }
        return switch (value) {
            case Scalar.Constant constant when constant.kind() == Scalar.Constant.Kind.INTEGER -> HashFamily.INTEGER;
            case Scalar.Constant constant
            when !constant.isUntyped() && Character.isDigit(constant.sql().charAt(0)) -> HashFamily.NUMERIC;
            case Scalar.Slot slot -> HashFamily.of(slot.typeOid());
            case Scalar.Compound cast when cast.is(Scalar.Form.CAST, "numeric") -> HashFamily.NUMERIC;
            case Scalar.Compound operation
            when ARITHMETIC.contains(operation.name()) || operation.is(Scalar.Form.CALL, "abs") -> {
                List<HashFamily> families = operation.operands().stream()
                        .map(FailureAnalysis::getFamily)
                        .toList();
                yield families.contains(HashFamily.NUMERIC)
                                && Set.of(HashFamily.NUMERIC, HashFamily.INTEGER)
                                        .containsAll(families)
                        ? HashFamily.NUMERIC
                        : HashFamily.OTHER;
            }
            default -> HashFamily.OTHER;
        };
    }
}
