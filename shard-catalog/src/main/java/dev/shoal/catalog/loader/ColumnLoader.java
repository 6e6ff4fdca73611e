package dev.shoal.catalog.loader;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toUnmodifiableList;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.Row;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Reads the rows of {@code shoal.describe_columns}. */
final class ColumnLoader {
    private ColumnLoader() {}

    static Map<Long, List<Column>> byRelation(List<Row> rows, Predicate<String> safeOnWorker) {
        return rows.stream()
                .collect(groupingBy(
                        row -> row.int8(0), mapping(row -> column(row, safeOnWorker), toUnmodifiableList())));
    }

    private static Column column(Row row, Predicate<String> safeOnWorker) {
        String defaultExpression = row.nullable(10);
        return new Column(
                row.text(1),
                row.text(2),
                row.text(3),
                row.int4(4),
                row.int4(5),
                row.int4(6),
                Column.TypeKind.valueOf(row.text(7)),
                row.nullable(8),
                row.bool(9),
                defaultExpression,
                defaultExpression == null || safeOnWorker.test(defaultExpression),
                Column.Identity.valueOf(row.text(11)),
                row.bool(12),
                row.bool(13));
    }
}
