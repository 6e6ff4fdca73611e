package dev.shoal.it.generator;

import java.util.ArrayList;
import java.util.List;

/** The queries of one statement: SELECTs, set operations and CTEs, within a budget of tables. */
final class Queries {
    private static final int MAX_TABLES = 5;

    private final RandomSource random;
    private final Expressions expressions;
    private final Sources sources;
    private final Selects selects;
    private final List<Relation> ctes = new ArrayList<>();
    private int budget;

    Queries(RandomSource random) {
        this.random = random;
        this.budget = 1 + random.nextInt(MAX_TABLES);
        this.expressions = new Expressions(random, this);
        this.sources = new Sources(random, this, expressions);
        this.selects = new Selects(random, this, expressions, sources);
    }

    static String generateStatement(RandomSource random) {
        Queries queries = new Queries(random);
        if (random.nextChance(6)) {
            return random.nextChance(50) ? queries.divideAboveJoin() : queries.divideResult();
        }
        return random.nextChance(5)
                ? queries.selects.generateStarQuery()
                : queries.generateQuery(List.of(), queries.pickTypes()).sql();
    }

    /** Fails if the query returns one particular value, under any plan. */
    private String divideResult() {
        return "SELECT 12 / (q.k - <INT>) FROM ("
                + generateQuery(List.of(), List.of(Type.INT)).sql() + ") q (k)";
    }

    /** PostgreSQL pulls the subquery up, so this fails only if a row with one particular {@code id} survives the join. */
    private String divideAboveJoin() {
        Sources.From dividing = sources.addAlias(new Relation(
                "(SELECT *, 12 / (id - <INT>) AS quotient FROM "
                        + Tables.pickTable(random).name() + ")",
                Tables.COLUMNS));
        Sources.From other =
                sources.addAlias(new Relation(Tables.pickTable(random).name(), Tables.COLUMNS));
        return "SELECT %s FROM %s %s %s ON %s WHERE %s"
                .formatted(
                        random.pick("quotient", "sum(quotient)", "array_agg(quotient ORDER BY quotient)"),
                        dividing.sql(),
                        random.pick("JOIN", "LEFT JOIN", "RIGHT JOIN"),
                        other.sql(),
                        expressions.generateJoinCondition(dividing.qualified(), other.qualified()),
                        expressions.generateComparison(new Scope(other.qualified())));
    }

    Expressions expressions() {
        return expressions;
    }

    Sources sources() {
        return sources;
    }

    /** Takes room for one more table, if there is any. */
    boolean reserveTable() {
        return budget-- > 0;
    }

    private List<Type> pickTypes() {
        return random.generateList(4, () -> Type.pickAny(random));
    }

    /** A table, a view or a CTE in scope. */
    Relation pickRelation() {
        return !ctes.isEmpty() && !random.nextChance(40) ? random.pick(ctes) : Tables.pickTableOrView(random);
    }

    /** @param outer the columns of enclosing queries that it may read */
    Relation generateQuery(List<Column> outer, List<Type> types) {
        List<Column> names = generateColumnNames(types);
        return new Relation(
                random.nextChance(10) && reserveTable() ? generateWith(outer, names) : generateBody(outer, names),
                names);
    }

    /** A query with any columns, for FROM. */
    Relation generateDerivedTable(List<Column> outer) {
        return random.nextChance(25) ? selects.generateFirstItemQuery(outer) : generateQuery(outer, pickTypes());
    }

    /** A query of one column and at most one row. */
    String generateScalarSubquery(List<Column> outer, Type type) {
        return random.nextChance(30)
                ? selects.generateSelect(outer, generateColumnNames(List.of(type)), " LIMIT 1")
                : selects.generateAggregateQuery(outer, type);
    }

    /** A query whose first column is never the same twice. */
    Relation generateUniqueQuery(List<Type> types) {
        List<Column> names = generateColumnNames(types);
        return new Relation(selects.generateUniqueSelect(names), names);
    }

    private String generateBody(List<Column> outer, List<Column> names) {
        String sql = selects.generateSelect(outer, names, "");
        if (!(random.nextChance(12) && reserveTable())) {
            return sql;
        }
        sql = "(" + sql + ")";
        do {
            sql += random.pick(
                            " UNION ALL ",
                            " UNION ALL ",
                            " UNION ",
                            " INTERSECT ",
                            " EXCEPT ",
                            " EXCEPT ALL ",
                            " INTERSECT ALL ")
                    + "(" + generateQuery(outer, Column.getTypes(names)).sql() + ")";
        } while (random.nextChance(20) && reserveTable());
        return sql
                + random.generateOptional(
                        25,
                        () -> selects.generateOrderBy("", names) + random.generateOptional(70, selects::generateLimit));
    }

    private String generateWith(List<Column> outer, List<Column> names) {
        String name = "c" + ctes.size();
        boolean recursive = random.nextChance(15);
        Relation definition = recursive
                ? generateRecursiveCte(name)
                : generateDerivedTable(random.nextChance(15) ? outer : List.of());
        String hint = recursive ? "" : random.pick("", "", "MATERIALIZED ", "NOT MATERIALIZED ");
        ctes.add(new Relation(name, definition.columns()));
        String body = random.nextChance(20)
                ? "SELECT * FROM ("
                        + generateQuery(outer, Column.getTypes(names)).sql() + ") q (" + Column.joinSql(names) + ")"
                : generateBody(outer, names);
        ctes.removeLast();
        return "WITH %s%s AS %s(%s) %s".formatted(recursive ? "RECURSIVE " : "", name, hint, definition.sql(), body);
    }

    /** Follows {@code a} to the next row's {@code k}, for two steps. */
    private Relation generateRecursiveCte(String name) {
        String sql =
                "SELECT k::int, 0 AS a FROM %s WHERE id < <INT> %s SELECT e.a::int, r.a + 1 FROM %s r JOIN %s e ON e.k = r.k WHERE r.a < 2"
                        .formatted(
                                Tables.pickTableOrView(random).sql(),
                                random.pick("UNION", "UNION ALL"),
                                name,
                                Tables.pickTableOrView(random).sql());
        return new Relation(sql, List.of(new Column("k", Type.INT), new Column("a", Type.INT)));
    }

    private List<Column> generateColumnNames(List<Type> types) {
        List<Column> names = new ArrayList<>();
        for (Type type : types) {
            Column name = new Column(
                    random.nextChance(40)
                            ? random.pick(type.columnNames())
                            : type.columnNames().getFirst(),
                    type);
            names.add(names.contains(name) ? new Column(name.sql() + names.size(), type) : name);
        }
        return names;
    }
}
