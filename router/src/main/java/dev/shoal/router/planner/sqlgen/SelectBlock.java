package dev.shoal.router.planner.sqlgen;

import dev.shoal.router.plan.GeneratedNames;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.SortKey;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One SELECT block under construction. Operators add their clauses in SQL's order of evaluation. */
final class SelectBlock {
    /** The last clause that the block has. An operator whose clause comes earlier needs a block around this one. */
    enum Stage {
        WHERE,
        GROUP_BY,
        WINDOW,
        SELECT_LIST,
        DISTINCT,
        ORDER_BY,
        LOCK,
        LIMIT,
        WITH
    }

    /** The block whose columns a correlated or lateral reference reads. */
    final @Nullable SelectBlock outer;

    final List<SqlTemplate> from = new ArrayList<>();
    final List<SqlTemplate> where = new ArrayList<>();
    final List<SqlTemplate> having = new ArrayList<>();

    /** The SQL of each column that the block can read. */
    final Map<ColumnId, SqlTemplate> values = new HashMap<>();

    /** The results of aggregates and window functions, whose SQL may be repeated in this block but not in a subquery. */
    final Set<ColumnId> aggregated = new HashSet<>();

    /** The expressions of the select list, which no other expression may repeat. */
    final Map<ColumnId, Scalar> projected = new HashMap<>();

    /** The alias of each table that is a FROM item of this block itself. */
    final Map<TableInstance, String> tableAliases = new HashMap<>();

    /** By alias, the locks that apply to FROM items. */
    final Map<String, Scan.Lock> locks = new LinkedHashMap<>();

    Stage stage = Stage.WHERE;
    List<ColumnId> outputs = List.of();
    SqlTemplate with = SqlTemplate.EMPTY;

    /** A set operation or VALUES, in place of the clauses from SELECT to HAVING. */
    @Nullable
    SqlTemplate body;

    /** Null without aggregation; empty for an aggregate without GROUP BY. */
    @Nullable
    SqlTemplate groupBy;

    /** Null without DISTINCT; empty for DISTINCT without ON. */
    @Nullable
    List<ColumnId> distinctOn;

    List<SortKey> order = List.of();
    SqlTemplate limit = SqlTemplate.EMPTY;

    SelectBlock(@Nullable SelectBlock outer) {
        this.outer = outer;
    }

    boolean isAfter(Stage other) {
        return stage.compareTo(other) > 0;
    }

    /** Returns the SQL of a column of this block or of an enclosing one. */
    SqlTemplate getValue(ColumnId column) {
        for (SelectBlock block = this; block != null; block = block.outer) {
            SqlTemplate value = block.values.get(column);
            if (value != null) {
                return value;
            }
        }
        throw new IllegalStateException("column " + column + " is not in scope");
    }

    /** Adds a FROM item whose alias list names {@code columns} by position. */
    void addFromItem(SqlTemplate item, String alias, List<ColumnId> columns) {
        from.add(TemplateBuilder.concat(item, " AS " + alias + GeneratedNames.columnList(columns.size())));
        for (int i = 0; i < columns.size(); i++) {
            values.put(columns.get(i), TemplateBuilder.concat(alias + "." + GeneratedNames.column(i)));
        }
        outputs = columns;
    }

    /** @param names the names of the result columns; empty if they do not matter */
    SqlTemplate toSql(List<String> names) {
        TemplateBuilder sql = new TemplateBuilder().append(with);
        if (body != null) {
            sql.append(body);
        } else {
            appendSelect(sql, names);
        }
        sql.appendAll(
                " ORDER BY ",
                ", ",
                order.stream()
                        .map(key -> TemplateBuilder.concat(
                                getSortValue(((Scalar.ColumnRef) key.expression()).column()), key.direction()))
                        .toList());
        sql.append(limit);
        locks.forEach((alias, lock) -> sql.append(" " + lock.toSql(alias)));
        return sql.build();
    }

    private void appendSelect(TemplateBuilder sql, List<String> names) {
        sql.append(distinctOn == null ? "SELECT" : "SELECT DISTINCT");
        if (distinctOn != null && !distinctOn.isEmpty()) {
            sql.appendAll(
                            " ON (",
                            ", ",
                            distinctOn.stream().map(this::getSortValue).toList())
                    .append(")");
        }
        for (int i = 0; i < outputs.size(); i++) {
            sql.append(i == 0 ? " " : ", ").append(getValue(outputs.get(i)));
            sql.append(names.isEmpty() ? "" : " AS " + Quote.identifier(names.get(i)));
        }
        sql.appendAll(" FROM ", ", ", from).appendAll(" WHERE ", " AND ", where);
        if (groupBy != null && !groupBy.parts().isEmpty()) {
            sql.append(" GROUP BY ").append(groupBy);
        }
        sql.appendAll(" HAVING ", " AND ", having);
    }

    /** Returns a position in the select list, or else an expression that cannot be mistaken for one. */
    private SqlTemplate getSortValue(ColumnId column) {
        int index = outputs.indexOf(column);
        if (index >= 0) {
            return TemplateBuilder.concat(Integer.toString(index + 1));
        }
        Scalar expression = projected.get(column);
        return expression != null && isSignedConstant(expression) ? TemplateBuilder.concat("0 + 0") : getValue(column);
    }

    private static boolean isSignedConstant(Scalar expression) {
        return expression instanceof Scalar.Constant
                || (expression instanceof Scalar.Compound sign
                        && sign.is(Scalar.Form.OPERATOR, "-")
                        && sign.operands().stream().allMatch(SelectBlock::isSignedConstant));
    }
}
