package dev.shoal.it.generator;

import java.util.ArrayList;
import java.util.List;

/** Aggregate calls, window calls and GROUP BY clauses. */
final class Aggregates {
    private final RandomSource random;
    private final Expressions expressions;

    Aggregates(RandomSource random, Expressions expressions) {
        this.random = random;
        this.expressions = expressions;
    }

    /** In the forms, {@code #} stands for the argument and {@code @} for the place of FILTER. */
    Column generateCall(Scope input, Type type) {
        Scope scope = input.withoutOuterColumns();
        Column any = expressions.generateKey(scope);
        String form =
                switch (type) {
                    case INT ->
                        random.pick(
                                "count(*)@",
                                "count(" + scope.own().getFirst().getWholeRow() + ")@",
                                "count(" + any.sql() + ")@",
                                "count(DISTINCT " + any.sql() + ")@",
                                "count(DISTINCT (#, " + any.sql() + "))@",
                                "(sum(#)@)::int",
                                "(sum(DISTINCT #)@)::int",
                                "min(#)@",
                                "max(#)@",
                                "bit_or(#)@",
                                "percentile_disc(0.5) WITHIN GROUP (ORDER BY #)@",
                                "(percentile_disc(ARRAY[0.3, 0.9]) WITHIN GROUP (ORDER BY # DESC)@)[2]",
                                "mode() WITHIN GROUP (ORDER BY # DESC)@",
                                "(array_agg(# ORDER BY # DESC)@)[1]");
                    case TEXT ->
                        random.pick(
                                "min(#)@",
                                "max(#)@",
                                "string_agg(#, ',' ORDER BY #)@",
                                "mode() WITHIN GROUP (ORDER BY #)@",
                                "(array_agg(DISTINCT # ORDER BY #)@)::text");
                    case NUMERIC ->
                        random.pick(
                                "sum(#)@",
                                "max(#)@",
                                "(percentile_cont(0.25) WITHIN GROUP (ORDER BY #)@)::numeric(12, 2)",
                                "(percentile_cont(0.75) WITHIN GROUP (ORDER BY # DESC)@)::numeric(12, 2)",
                                "round(avg(#)@, 2)",
                                "round(avg(DISTINCT #)@, 2)",
                                "round(stddev(#)@, 2)");
                    case DATE ->
                        random.pick(
                                "min(#)@",
                                "max(#)@",
                                "(DATE '2024-01-01' + sum((# - DATE '2024-01-01') * interval '7 hours')@)::date",
                                "(DATE '2024-01-01' + max((# - DATE '2024-01-01') * '1 10:30'::interval day to hour)@)::date");
                    case BOOL -> random.pick("bool_or(#)@", "bool_and(#)@", "(count(*)@ > 1)");
                };
        String filter =
                random.generateOptional(15, () -> " FILTER (WHERE " + expressions.generateComparison(scope) + ")");
        return new Column(
                form.replace("@", filter).replace("#", expressions.generateSimpleExpression(scope, type)), type);
    }

    /** What follows GROUP BY: the keys, plainly or in grouping sets. */
    String generateGrouping(List<Column> keys) {
        String all = Column.joinSql(keys);
        if (!random.nextChance(30)) {
            return all;
        }
        String first = keys.getFirst().sql();
        String last = keys.getLast().sql();
        return random.pick(
                "ROLLUP (" + all + ")",
                "CUBE (" + all + ")",
                "GROUPING SETS (" + all + ")",
                "GROUPING SETS ((" + all + "), " + first + ", ())",
                first + ", ROLLUP (" + all + ")",
                "DISTINCT ROLLUP (" + all + "), CUBE (" + last + ")",
                "GROUPING SETS (ROLLUP ((" + all + ")), " + last + ", " + last + ")");
    }

    /**
     * The one window call of a select list. Where it tells peers apart it orders by the list's other outputs, so rows
     * that still tie are the same row to the reader.
     */
    String generateWindowCall(Scope scope, Type type, List<Column> otherOutputs) {
        String argument = expressions.generateSimpleExpression(scope, type);
        String partition = random.generateOptional(
                70,
                () -> "PARTITION BY " + Column.joinSql(random.generateList(2, () -> expressions.generateKey(scope))));
        String order = " ORDER BY " + expressions.generateKey(scope).sql() + expressions.pickDirection();
        String aggregate =
                switch (type) {
                            case INT -> random.pick("count", "max", "min");
                            case NUMERIC -> random.pick("sum", "min");
                            case TEXT, DATE -> random.pick("min", "max");
                            case BOOL -> "bool_or";
                        }
                        + "(" + argument + ")";
        if (random.nextChance(40)) {
            List<Column> ties = new ArrayList<>(otherOutputs);
            ties.add(new Column(argument, type));
            String function = type == Type.INT && random.nextChance(50)
                    ? random.pick("row_number()", "ntile(3)")
                    : random.pick(aggregate, "lag(" + argument + ")", "first_value(" + argument + ")");
            String frame = random.generateOptional(30, () -> " ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING");
            return function + " OVER (" + partition + order + ", " + Column.joinSql(ties) + frame + ")";
        }
        String function = type == Type.INT && random.nextChance(40) ? random.pick("rank()", "dense_rank()") : aggregate;
        String frame = random.pick("", "", " GROUPS 1 PRECEDING", " RANGE UNBOUNDED PRECEDING EXCLUDE GROUP");
        return function + " OVER (" + partition + random.generateOptional(60, () -> order + frame) + ")";
    }
}
