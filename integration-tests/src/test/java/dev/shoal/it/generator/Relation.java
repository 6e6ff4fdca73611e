package dev.shoal.it.generator;

import java.util.List;

/** A table's name or a query's text, with its columns unqualified. */
record Relation(String sql, List<Column> columns) {
    List<Column> qualifyColumns(String alias) {
        return columns.stream().map(column -> column.of(alias)).toList();
    }
}
