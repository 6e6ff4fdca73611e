package dev.shoal.it.generator;

import java.util.List;
import java.util.stream.Collectors;

/** A typed piece of SQL that expressions are built from: a column, or above a grouping a key or an aggregate. */
record Column(String sql, Type type) {
    static String joinSql(List<Column> columns) {
        return columns.stream().map(Column::sql).collect(Collectors.joining(", "));
    }

    static List<Type> getTypes(List<Column> columns) {
        return columns.stream().map(Column::type).toList();
    }

    Column of(String alias) {
        return new Column(alias + "." + sql, type);
    }

    /** The row that a qualified column belongs to. */
    String getWholeRow() {
        return sql.replaceFirst("\\..*", ".*");
    }

    /** Only such a column means the same inside a subquery. */
    boolean isQualified() {
        return sql.matches("t\\d+\\.\\w+");
    }
}
