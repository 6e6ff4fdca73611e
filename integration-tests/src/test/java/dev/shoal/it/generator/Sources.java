package dev.shoal.it.generator;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** FROM clauses: tables, views, CTEs, subqueries, functions and VALUES, in joins of every kind. */
final class Sources {
    /**
     * @param qualified the columns under their tables' aliases
     * @param bare the columns as {@code *} lists them, where USING has merged its pairs
     */
    record From(String sql, List<Column> qualified, List<Column> bare) {
        /** Every way to name a column that is not ambiguous. */
        List<Column> columns() {
            return concat(qualified, bare.stream().filter(this::hasOne).toList());
        }

        private boolean hasOne(Column column) {
            return Collections.frequency(bare, column) == 1;
        }
    }

    private final RandomSource random;
    private final Queries queries;
    private final Expressions expressions;
    private int aliases;

    Sources(RandomSource random, Queries queries, Expressions expressions) {
        this.random = random;
        this.queries = queries;
        this.expressions = expressions;
    }

    From generateFrom(List<Column> outer) {
        From from = generateItem(outer, List.of());
        while (random.nextChance(40) && queries.reserveTable()) {
            from = generateJoin(from, outer);
        }
        return from;
    }

    From addAlias(Relation relation) {
        String alias = "t" + ++aliases;
        return new From(relation.sql() + " AS " + alias, relation.qualifyColumns(alias), relation.columns());
    }

    /** @param lateral the columns to the left that the item may read */
    From generateItem(List<Column> outer, List<Column> lateral) {
        if (!lateral.isEmpty() && random.nextChance(25)) {
            String bound = expressions.generateSimpleExpression(new Scope(lateral), Type.INT);
            return addColumnAliases("generate_series(0, " + bound + " % 3)", List.of(new Column("k", Type.INT)));
        }
        if (!lateral.isEmpty() || (random.nextChance(22) && queries.reserveTable())) {
            Relation query = queries.generateDerivedTable(concat(lateral, outer));
            return addAlias(new Relation((lateral.isEmpty() ? "(" : "LATERAL (") + query.sql() + ")", query.columns()));
        }
        if (random.nextChance(4)) {
            List<String> rows = random.generateList(
                    4, () -> "(" + Type.INT.generateLiteral(random) + ", " + Type.TEXT.generateLiteral(random) + ")");
            return addColumnAliases(
                    "(VALUES " + String.join(", ", rows) + ")",
                    List.of(new Column("k", Type.INT), new Column("s", Type.TEXT)));
        }
        Relation table = queries.pickRelation();
        if (table.columns().equals(Tables.COLUMNS) && random.nextChance(4)) {
            List<Column> swapped = new ArrayList<>(table.columns());
            Collections.swap(swapped, 0, 1);
            return addColumnAliases(table.sql(), swapped);
        }
        return addAlias(table);
    }

    private From addColumnAliases(String sql, List<Column> columns) {
        From from = addAlias(new Relation(sql, columns));
        return new From(from.sql() + " (" + Column.joinSql(columns) + ")", from.qualified(), columns);
    }

    private From generateJoin(From left, List<Column> outer) {
        boolean lateral = random.nextChance(12);
        String kind = lateral
                ? random.pick(" JOIN ", " LEFT JOIN ")
                : random.pick(" JOIN ", " JOIN ", " LEFT JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ");
        From right = generateItem(outer, lateral ? left.qualified() : List.of());
        if (random.nextChance(10) && queries.reserveTable()) {
            From nested = generateJoin(right, outer);
            right = new From("(" + nested.sql() + ")", nested.qualified(), nested.bare());
        }
        String sql = left.sql() + kind + right.sql();
        List<Column> qualified = concat(left.qualified(), right.qualified());
        List<Column> bare = concat(left.bare(), right.bare());
        List<Column> common =
                left.bare().stream().filter(left::hasOne).filter(right::hasOne).toList();
        if (random.nextChance(25) && !common.isEmpty()) {
            List<Column> using = Stream.of(
                            random.nextChance(40) ? random.pick(common) : common.getFirst(), random.pick(common))
                    .limit(random.nextChance(20) ? 2 : 1)
                    .distinct()
                    .toList();
            return new From(
                    using.stream().map(Column::sql).collect(joining(", ", sql + " USING (", ")")),
                    qualified,
                    concat(
                            using,
                            bare.stream()
                                    .filter(column -> !using.contains(column))
                                    .toList()));
        }
        // PostgreSQL runs a FULL JOIN only by an equality.
        String on = kind.contains("FULL")
                ? expressions.generateEquality(left.qualified(), right.qualified())
                : random.nextChance(lateral ? 70 : 4)
                        ? "true"
                        : expressions.generateJoinCondition(left.qualified(), right.qualified());
        return new From(
                sql + " ON " + on
                        + random.generateOptional(
                                25, () -> " AND " + expressions.generateCondition(new Scope(qualified, outer))),
                qualified,
                bare);
    }

    /** Two items with a comma between them. The caller joins them in WHERE. */
    static From createCrossProduct(From left, From right) {
        return new From(
                left.sql() + ", " + right.sql(),
                concat(left.qualified(), right.qualified()),
                concat(left.bare(), right.bare()));
    }

    private static List<Column> concat(List<Column> first, List<Column> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
