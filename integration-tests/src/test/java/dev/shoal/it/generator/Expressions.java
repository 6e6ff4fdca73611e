package dev.shoal.it.generator;

import java.util.List;
import java.util.function.Supplier;

/** Scalar expressions and conditions. Each is an atom or is in parentheses, unless precedence is the point. */
final class Expressions {
    private static final String[] COMPARISONS = {
        "=", "<", ">=", "<>", "<=", ">", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"
    };

    private final RandomSource random;
    private final Queries queries;

    Expressions(RandomSource random, Queries queries) {
        this.random = random;
        this.queries = queries;
    }

    /** An expression that may hold subqueries. */
    String generateValue(Scope scope, Type type) {
        if (random.nextChance(8) && queries.reserveTable()) {
            return "(" + queries.generateScalarSubquery(scope.getVisibleToSubquery(), type) + ")";
        }
        return generateSimpleExpression(
                random.nextChance(5) && !scope.outer().isEmpty() ? new Scope(scope.outer()) : scope, type);
    }

    /** An expression of the scope's own columns, without subqueries or placeholders: its text may be repeated. */
    String generateSimpleExpression(Scope scope, Type type) {
        String column = pickColumn(scope.own(), type);
        if (!random.nextChance(25)) {
            return column;
        }
        return switch (random.nextInt(8)) {
            case 0 -> "coalesce(" + column + ", " + type.generateLiteral(random) + ")";
            case 1 -> "nullif(" + column + ", " + type.generateLiteral(random) + ")";
            case 2 ->
                random.pick("coalesce(", "greatest(", "least(") + column + ", " + generateSimpleExpression(scope, type)
                        + ")";
            case 3 ->
                "CASE WHEN %s IS NULL THEN %s ELSE %s END"
                        .formatted(random.pick(scope.own()).sql(), type.generateLiteral(random), column);
            default -> generateOperation(scope, type, column);
        };
    }

    /** A plain expression that names at least one column. */
    Column generateKey(Scope scope) {
        Type type = pickType(scope);
        return new Column(generateSimpleExpression(scope, type), type);
    }

    String generateCondition(Scope scope) {
        if (!random.nextChance(35)) {
            return generatePredicate(scope);
        }
        return switch (random.nextInt(7)) {
            case 0, 1, 2 -> generatePredicate(scope) + " AND " + generateCondition(scope);
            case 3 -> "(" + generatePredicate(scope) + " OR " + generateCondition(scope) + ")";
            case 4 ->
                "(" + generatePredicate(scope) + " OR " + generatePredicate(scope) + " AND " + generatePredicate(scope)
                        + ")";
            case 5 -> "NOT (" + generateCondition(scope) + ")";
            default -> "(" + generateCondition(scope) + ") IS " + random.pick("NOT TRUE", "TRUE", "NULL", "NOT FALSE");
        };
    }

    /** A condition between two sets of columns: mostly an equality, and often of distribution columns. */
    String generateJoinCondition(List<Column> left, List<Column> right) {
        Type type = pickType(new Scope(right));
        String one = random.nextChance(10) ? generateSimpleExpression(new Scope(left), type) : pickColumn(left, type);
        // An integer equals a numeric, but hashes differently.
        String other = pickColumn(
                right,
                type == Type.INT && random.nextChance(8)
                        ? Type.NUMERIC
                        : type == Type.NUMERIC && random.nextChance(40) ? Type.INT : type);
        return switch (random.nextInt(20)) {
            case 16 -> one + " " + random.pick(COMPARISONS) + " " + other;
            case 17 -> "(" + one + " = " + other + " OR " + generateJoinCondition(left, right) + ")";
            case 18 ->
                "(%s, %s) = (%s, %s)".formatted(one, pickColumn(left, Type.BOOL), other, pickColumn(right, Type.BOOL));
            case 19 -> one + " IS NOT DISTINCT FROM " + other;
            default -> random.nextChance(50) ? other + " = " + one : one + " = " + other;
        };
    }

    /** An equality of a column from each set, or {@code true} if they have no type in common. */
    String generateEquality(List<Column> left, List<Column> right) {
        Type type = pickType(new Scope(right));
        return left.stream().anyMatch(column -> column.type() == type)
                ? pickColumn(left, type) + " = " + pickColumn(right, type)
                : "true";
    }

    String pickDirection() {
        return random.pick("", "", " DESC", " NULLS FIRST", " DESC NULLS LAST");
    }

    /** A condition without subqueries. */
    String generateComparison(Scope scope) {
        Type type = pickType(scope);
        String left = generateSimpleExpression(scope, type);
        String placeholder = type.getPlaceholder();
        return switch (random.nextInt(14)) {
            case 0, 1, 2 -> left + " = " + placeholder;
            case 3 -> left + random.pick(" IS NULL", " IS NOT NULL");
            case 4, 5 ->
                "%s%s IN (%s)"
                        .formatted(
                                left, pickNegation(), generateList(() -> random.nextChance(8) ? "NULL" : placeholder));
            case 6 -> placeholder + " " + random.pick(COMPARISONS) + " " + left;
            case 7 -> "%s%s BETWEEN SYMMETRIC %s AND %s".formatted(left, pickNegation(), placeholder, placeholder);
            case 8 ->
                "%s %s (ARRAY[%s])"
                        .formatted(
                                left,
                                random.pick("= ANY", "<> ALL", "= ALL", "<> ANY"),
                                generateList(() -> placeholder));
            case 9 -> left + " " + random.pick(COMPARISONS) + " " + generateSimpleExpression(scope, type);
            case 10 -> pickColumn(scope.own(), Type.INT) + " = " + generateConvertedInteger();
            case 11 ->
                random.nextChance(25) ? pickColumn(scope.own(), Type.INT) + " > 1000" : left + " <= " + placeholder;
            default -> left + " " + random.pick(COMPARISONS) + " " + placeholder;
        };
    }

    private String generatePredicate(Scope scope) {
        if (!(random.nextChance(30) && queries.reserveTable())) {
            return generateComparison(scope);
        }
        Type type = pickType(scope);
        String left = generateSimpleExpression(scope, type);
        List<Column> outer = scope.getVisibleToSubquery();
        Supplier<String> subquery =
                () -> "(" + queries.generateQuery(outer, List.of(type)).sql() + ")";
        return switch (random.nextInt(9)) {
            case 0, 1 -> pickNegation() + " EXISTS " + subquery.get();
            case 2, 3 -> left + pickNegation() + " IN " + subquery.get();
            case 4 ->
                left + pickNegation() + " IN ("
                        + queries.generateQuery(outer, List.of(type == Type.NUMERIC ? Type.INT : type))
                                .sql() + ")";
            case 5 -> left + random.pick(" = ANY ", " <> ALL ", " > ALL ", " <= ANY ", " = ALL ") + subquery.get();
            case 6 ->
                "(%s, %s)%s IN (%s)"
                        .formatted(
                                left,
                                generateSimpleExpression(scope, Type.INT),
                                pickNegation(),
                                queries.generateQuery(outer, List.of(type, Type.INT))
                                        .sql());
            default -> left + " " + random.pick(COMPARISONS) + " (" + queries.generateScalarSubquery(outer, type) + ")";
        };
    }

    private String generateOperation(Scope scope, Type type, String operand) {
        String form =
                switch (type) {
                    case INT ->
                        random.pick(
                                "(# + 1)",
                                "(# % 3)",
                                "(- #)",
                                "abs(#)",
                                "(# / 2)",
                                "#::bigint",
                                "(# + @)",
                                "(# - @ * 2)");
                    case TEXT ->
                        random.pick(
                                "lower(#)", "left(#, 1)", "(# || 'x')", "(#::text COLLATE \"en-x-icu\")", "#::text");
                    case NUMERIC -> random.pick("(# * 2)", "(# + @)", "abs(#)", "(# - 0.25)");
                    case DATE ->
                        random.pick(
                                "(# + 1)",
                                "date_trunc('month', #)::date",
                                "(# + interval '1' day)::date",
                                "(# - '1-1'::interval year to month)::date",
                                "(# + (# - @) * interval '36 hours')::date");
                    case BOOL -> random.pick("(NOT #)", "(# IS TRUE)", "(# OR @)", "(# IS NULL)");
                };
        return form.replace("@", pickColumn(scope.own(), type)).replace("#", operand);
    }

    /** A constant that equals an integer, or nearly, and hashes differently or is not a plain literal. */
    private String generateConvertedInteger() {
        return random.pick("#.0", "'#'", "(#)::float8", "(#)::bigint", "# + 1", "#.5", "(#)::smallint", "abs(#)")
                .replace("#", Type.INT.generateLiteral(random));
    }

    /** The type of one of the scope's own columns. */
    private Type pickType(Scope scope) {
        return (random.nextChance(45) ? random.pick(scope.own()) : scope.own().getFirst()).type();
    }

    /** Favours {@code k}, by which most tables are distributed. With no column of the type, gives a constant. */
    private String pickColumn(List<Column> columns, Type type) {
        List<Column> typed =
                columns.stream().filter(column -> column.type() == type).toList();
        List<Column> keys = typed.stream()
                .filter(column -> column.sql().matches("(\\w+\\.)?k"))
                .toList();
        if (typed.isEmpty()) {
            return type.cast(type.generateLiteral(random));
        }
        return random.pick(random.nextChance(55) || keys.isEmpty() ? typed : keys)
                .sql();
    }

    private String pickNegation() {
        return random.generateOptional(35, () -> " NOT");
    }

    private String generateList(Supplier<String> element) {
        return String.join(", ", random.generateList(4, element));
    }
}
