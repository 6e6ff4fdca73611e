package dev.shoal.it.generator;

import static java.util.stream.Collectors.joining;

import dev.shoal.it.generator.Sources.From;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** One SELECT, from its list to its limit. */
final class Selects {
    /** @param sql from FROM to HAVING */
    private record Body(String sql, Scope scope) {}

    private final RandomSource random;
    private final Queries queries;
    private final Expressions expressions;
    private final Aggregates aggregates;
    private final Sources sources;

    Selects(RandomSource random, Queries queries, Expressions expressions, Sources sources) {
        this.random = random;
        this.queries = queries;
        this.expressions = expressions;
        this.aggregates = new Aggregates(random, expressions);
        this.sources = sources;
    }

    /** @param limit a LIMIT clause that the caller insists on, or nothing */
    String generateSelect(List<Column> outer, List<Column> names, String limit) {
        Body rows = generateFilteredInput(outer);
        Body body = random.nextChance(35) ? addGrouping(rows, Column.getTypes(names)) : rows;
        Scope scope = body.scope();
        boolean windowed = random.nextChance(12);
        List<Column> outputs = new ArrayList<>();
        for (Type type : Column.getTypes(names)) {
            String sql;
            if (!windowed) {
                sql = expressions.generateValue(scope, type);
            } else if (outputs.size() < names.size() - 1) {
                sql = expressions.generateSimpleExpression(scope, type);
            } else {
                sql = aggregates.generateWindowCall(scope, type, outputs);
            }
            outputs.add(new Column(sql, type));
        }
        String list = IntStream.range(0, names.size())
                .mapToObj(i -> formatTarget(outputs.get(i), names.get(i)))
                .collect(joining(", "));
        String tail = limit.isEmpty() ? random.generateOptional(14, this::generateLimit) : limit;
        if (random.nextChance(8)) {
            return "SELECT DISTINCT " + list + body.sql() + generateOrderByIfNeeded("", names, tail);
        }
        if (random.nextChance(7)) {
            String key = windowed || random.nextChance(50) ? "1" : generateSortKey(scope);
            return "SELECT DISTINCT ON (" + key + ") " + list + body.sql() + generateOrderBy(key + ", ", names) + tail;
        }
        String leading = windowed
                ? ""
                : random.generateOptional(30, () -> generateSortKey(scope) + expressions.pickDirection() + ", ");
        return "SELECT " + list + body.sql() + generateOrderByIfNeeded(leading, names, tail);
    }

    /** An aggregate over all rows, which is always one row. */
    String generateAggregateQuery(List<Column> outer, Type type) {
        Body rows = generateFilteredInput(outer);
        return "SELECT " + aggregates.generateCall(rows.scope(), type).sql() + rows.sql();
    }

    /** A SELECT whose first output is never the same twice. */
    String generateUniqueSelect(List<Column> names) {
        Body rows = generateFilteredInput(List.of());
        StringBuilder list = new StringBuilder(expressions.generateSimpleExpression(
                        rows.scope(), names.getFirst().type())
                + " AS " + names.getFirst().sql());
        for (Column name : names.subList(1, names.size())) {
            list.append(", ").append(formatTarget(aggregates.generateCall(rows.scope(), name.type()), name));
        }
        return "SELECT " + list + rows.sql() + " GROUP BY 1";
    }

    /** All columns of the first FROM item, for each row of a join. */
    Relation generateFirstItemQuery(List<Column> outer) {
        Body rows = generateFilteredInput(outer);
        String row = rows.scope().own().getFirst().getWholeRow();
        List<Column> columns = rows.scope().own().stream()
                .filter(column -> column.getWholeRow().equals(row))
                .map(column -> new Column(column.sql().replaceFirst(".*\\.", ""), column.type()))
                .toList();
        return new Relation("SELECT " + random.generateOptional(20, () -> "DISTINCT ") + row + rows.sql(), columns);
    }

    /** Every column of a join, which shows the order and the merging of USING. */
    String generateStarQuery() {
        Body rows = generateFilteredInput(List.of());
        return "SELECT *" + rows.sql();
    }

    String generateLimit() {
        int rows = 1 + random.nextInt(6);
        return random.pick(
                        " LIMIT #", " LIMIT # OFFSET 2", " FETCH FIRST # ROWS ONLY", " OFFSET #", " LIMIT abs(<INT>)")
                .replace("#", String.valueOf(rows));
    }

    /** An ORDER BY that ends with every output, so that only identical rows tie. */
    String generateOrderBy(String leading, List<Column> names) {
        int first = random.nextInt(names.size());
        return IntStream.range(0, names.size())
                .map(i -> (first + i) % names.size())
                .mapToObj(i -> (random.nextChance(30) ? names.get(i).sql() : String.valueOf(i + 1))
                        + expressions.pickDirection())
                .collect(joining(", ", " ORDER BY " + leading, ""));
    }

    private String generateOrderByIfNeeded(String leading, List<Column> names, String limit) {
        return limit.isEmpty() && !random.nextChance(8) ? "" : generateOrderBy(leading, names) + limit;
    }

    private String generateSortKey(Scope scope) {
        return expressions.generateKey(scope).sql();
    }

    private String formatTarget(Column output, Column name) {
        boolean named = output.sql().matches("(\\w+\\.)?" + name.sql());
        return named ? output.sql() : output.sql() + " AS " + name.sql();
    }

    private Body generateFilteredInput(List<Column> outer) {
        From from = sources.generateFrom(outer);
        List<String> conditions = new ArrayList<>();
        if (random.nextChance(10) && queries.reserveTable()) {
            From other = sources.generateFrom(outer);
            conditions.add(expressions.generateJoinCondition(from.qualified(), other.qualified()));
            from = Sources.createCrossProduct(from, other);
        }
        Scope scope = new Scope(from.columns(), outer);
        if (!outer.isEmpty() && random.nextChance(60)) {
            conditions.add(expressions.generateJoinCondition(outer, from.qualified()));
        }
        if (random.nextChance(50)) {
            conditions.add(expressions.generateCondition(scope));
        }
        String where = conditions.isEmpty() ? "" : " WHERE " + String.join(" AND ", conditions);
        return new Body(" FROM " + from.sql() + where, scope);
    }

    private Body addGrouping(Body rows, List<Type> requested) {
        Scope input = rows.scope();
        List<Column> keys =
                random.nextChance(80) ? random.generateList(3, () -> expressions.generateKey(input)) : List.of();
        List<Column> available = new ArrayList<>(keys);
        requested.forEach(type -> available.add(aggregates.generateCall(input, type)));
        String grouping = keys.isEmpty() ? "" : " GROUP BY " + aggregates.generateGrouping(keys);
        if (grouping.matches(".*(ROLLUP|CUBE|SETS).*")) {
            available.add(new Column("GROUPING(" + Column.joinSql(keys) + ")", Type.INT));
        }
        Scope scope = new Scope(available, input.outer());
        return new Body(
                rows.sql()
                        + grouping
                        + random.generateOptional(20, () -> " HAVING " + expressions.generateCondition(scope)),
                scope);
    }
}
