package dev.shoal.it.generator;

import static java.util.stream.Collectors.joining;

import dev.shoal.it.generator.Sources.From;
import dev.shoal.it.generator.Tables.Table;
import java.util.List;
import java.util.stream.Stream;

/**
 * One write to a table. Its outcome does not depend on the order of rows: a source that gives values has at most one
 * row for each target row, and a primary key changes only to values that no row had.
 */
final class Writes {
    private static final List<Type> ROW = Column.getTypes(Tables.COLUMNS);

    private final RandomSource random;
    private final Table table;
    private final Queries queries;
    private final Expressions expressions;
    private final From target;

    Writes(RandomSource random, Table table) {
        this.random = random;
        this.table = table;
        this.queries = new Queries(random);
        this.expressions = queries.expressions();
        this.target = queries.sources().addAlias(new Relation(table.name(), Tables.COLUMNS));
    }

    String generateStatement() {
        if (random.nextChance(18)) {
            return generateMerge();
        }
        String write =
                switch (random.nextInt(5)) {
                    case 0 -> generateDelete();
                    case 1, 2 -> generateUpdate();
                    default -> generateInsert();
                };
        Scope scope = new Scope(target.qualified());
        if (random.nextChance(10)) {
            String reader = random.pick(
                    "SELECT count(*), sum(a) FROM w",
                    "SELECT w.k, w.s, m.id FROM w LEFT JOIN " + table.name() + " m USING (k)",
                    "SELECT count(*) FROM " + table.name());
            return "WITH w AS (" + write + " RETURNING " + Column.joinSql(scope.own()) + ") " + reader;
        }
        return write
                + random.generateOptional(
                        40,
                        () -> " RETURNING "
                                + String.join(
                                        ", ",
                                        random.generateList(
                                                3, () -> expressions.generateValue(scope, Type.pickAny(random)))));
    }

    private String generateDelete() {
        if (!random.nextChance(35)) {
            return "DELETE FROM " + target.sql() + generateWhere(new Scope(target.columns()));
        }
        From other = queries.sources().generateFrom(List.of());
        return "DELETE FROM " + target.sql() + " USING " + other.sql() + " WHERE " + generateJoinCondition(other);
    }

    private String generateUpdate() {
        String update = "UPDATE " + target.sql() + " SET ";
        if (random.nextChance(25)) {
            From source = generateUniqueSource();
            return update + generateAssignments(combineScopes(source)) + " FROM " + source.sql() + " WHERE "
                    + generateMatchCondition(source);
        }
        if (random.nextChance(20)) {
            From other = queries.sources().generateFrom(List.of());
            return update + generateAssignments(new Scope(target.qualified())) + " FROM " + other.sql() + " WHERE "
                    + generateJoinCondition(other);
        }
        Scope scope = new Scope(target.columns());
        return update + generateAssignments(scope) + generateWhere(scope);
    }

    private String generateInsert() {
        String insert = "INSERT INTO " + target.sql();
        if (table.isKeyed()) {
            String rows =
                    "SELECT DISTINCT ON (1, 2) k, k2, s FROM (%s) q (k, k2, s) WHERE k + k2 IS NOT NULL ORDER BY 1, 2, 3"
                            .formatted(queries.generateQuery(List.of(), List.of(Type.INT, Type.INT, Type.TEXT))
                                    .sql());
            return insert + " (k, id, w) " + (random.nextChance(85) ? appendOnConflict(rows) : rows);
        }
        if (random.nextChance(25)) {
            return insert + " VALUES " + String.join(", ", random.generateList(4, this::generateRow));
        }
        if (random.nextChance(25)) {
            From source = queries.sources().addAlias(Tables.pickTableOrView(random));
            return insert + " SELECT * FROM " + source.sql() + generateWhere(new Scope(source.columns()));
        }
        List<Column> columns = pickColumns();
        return insert + " (" + Column.joinSql(columns) + ") "
                + queries.generateQuery(List.of(), Column.getTypes(columns)).sql();
    }

    private String generateRow() {
        return ROW.stream()
                .map(type -> switch (random.nextInt(12)) {
                    case 9 -> "DEFAULT";
                    case 10 -> "NULL";
                    case 11 ->
                        queries.reserveTable()
                                ? "(" + queries.generateScalarSubquery(List.of(), type) + ")"
                                : type.getPlaceholder();
                    default -> type.getPlaceholder();
                })
                .collect(joining(", ", "(", ")"));
    }

    /** Where a condition skips rows, RETURNING has no promised order, so parentheses keep ORDER BY from the top level. */
    private String appendOnConflict(String rows) {
        if (!random.nextChance(70)) {
            return rows + " ON CONFLICT DO NOTHING";
        }
        Scope scope = new Scope(Stream.concat(
                        target.qualified().stream(), Tables.COLUMNS.stream().map(column -> column.of("excluded")))
                .toList());
        String update = " ON CONFLICT (k, id) DO UPDATE SET " + generateAssignments(scope);
        return random.nextChance(30)
                ? "(" + rows + ")" + update + " WHERE " + expressions.generateCondition(scope)
                : rows + update;
    }

    private String generateMerge() {
        From source = generateUniqueSource();
        Scope matched = combineScopes(source);
        Scope unmatched = new Scope(source.qualified());
        String merge = "MERGE INTO " + target.sql() + " USING " + source.sql() + " ON " + generateMatchCondition(source)
                + random.generateOptional(
                        40,
                        () -> " WHEN MATCHED AND " + expressions.generateCondition(matched) + " THEN "
                                + random.pick("DELETE", "DO NOTHING"))
                + " WHEN MATCHED THEN UPDATE SET " + generateAssignments(matched);
        if (!random.nextChance(70)) {
            return merge;
        }
        return merge + " WHEN NOT MATCHED"
                + random.generateOptional(30, () -> " AND " + expressions.generateCondition(unmatched))
                + " THEN INSERT (id, k, s) VALUES (1000 + coalesce(%s, 500), coalesce(%s, 0), %s)"
                        .formatted(
                                source.qualified().getFirst().sql(),
                                expressions.generateValue(unmatched, Type.INT),
                                expressions.generateValue(unmatched, Type.TEXT));
    }

    private String generateAssignments(Scope scope) {
        return pickColumns().stream()
                .map(column -> column.sql() + " = " + generateAssignedValue(column, scope))
                .collect(joining(", "));
    }

    private String generateAssignedValue(Column column, Scope scope) {
        if (table.isKeyed() && List.of("k", "id").contains(column.sql())) {
            return target.qualified().get(Tables.COLUMNS.indexOf(column)).sql() + random.pick("", " + 10000");
        }
        return switch (random.nextInt(8)) {
            case 0, 1 -> column.type().getPlaceholder();
            case 2 -> random.pick("DEFAULT", "NULL");
            default -> expressions.generateValue(scope, column.type());
        };
    }

    private List<Column> pickColumns() {
        return random
                .generateList(3, () -> random.nextChance(75) ? random.pick(Tables.COLUMNS) : Tables.COLUMNS.getFirst())
                .stream()
                .distinct()
                .toList();
    }

    private From generateUniqueSource() {
        Relation query = queries.generateUniqueQuery(List.of(Type.INT, Type.INT, Type.pickAny(random)));
        return queries.sources().addAlias(new Relation("(" + query.sql() + ")", query.columns()));
    }

    private String generateMatchCondition(From unique) {
        return expressions.generateSimpleExpression(new Scope(target.qualified()), Type.INT) + " = "
                + unique.qualified().getFirst().sql()
                + random.generateOptional(30, () -> " AND " + expressions.generateCondition(combineScopes(unique)));
    }

    private String generateJoinCondition(From other) {
        return expressions.generateJoinCondition(target.qualified(), other.qualified())
                + random.generateOptional(40, () -> " AND " + expressions.generateCondition(combineScopes(other)));
    }

    private Scope combineScopes(From other) {
        return new Scope(Sources.createCrossProduct(target, other).columns());
    }

    private String generateWhere(Scope scope) {
        return random.generateOptional(90, () -> " WHERE " + expressions.generateCondition(scope));
    }
}
