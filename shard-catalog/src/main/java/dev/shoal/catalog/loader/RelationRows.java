package dev.shoal.catalog.loader;

import static java.util.stream.Collectors.groupingBy;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.Column;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.function.FunctionCatalog;
import dev.shoal.catalog.loader.GlobalConstraintLoader.TableConstraints;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The rows that describe one revision of a distributed table, a reference table or a view over one. A revision is unique
 * among all databases, so a reload reads only the relations that DDL has changed.
 */
final class RelationRows {
    private static final int MAX_CACHED_COLUMNS = 200_000;

    private static final Cache<String, RelationRows> BY_REVISION = Caffeine.newBuilder()
            .maximumWeight(MAX_CACHED_COLUMNS)
            .weigher((String revision, RelationRows rows) -> rows.columnRows.size() + 1)
            .softValues()
            .build();

    private static final String TABLES = """
            SELECT *, EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conrelid = relation AND contype = 'p' AND condeferrable)
            FROM shoal.describe_tables($1)""";

    private record Columns(FunctionCatalog functions, List<Column> list) {}

    private final boolean isView;
    private final Row description;
    private final List<Row> columnRows;
    private final TableConstraints constraints;
    private volatile @Nullable Columns columns;

    private RelationRows(boolean isView, Row description, List<Row> columnRows, TableConstraints constraints) {
        this.constraints = constraints;
        this.isView = isView;
        this.description = description;
        this.columnRows = columnRows;
    }

    /** The relations by revision, tables before views. One that was dropped while it was read has no rows. */
    record Batch(Map<String, @Nullable RelationRows> rowsByRevision, List<String> newRevisions) {
        List<TableConstraints> listConstraints() {
            return rowsByRevision.values().stream()
                    .filter(Objects::nonNull)
                    .map(rows -> rows.constraints)
                    .toList();
        }

        /** For when no DDL has committed during the read, so that each description is that of its revision. */
        List<RelationRows> commit() {
            for (String revision : newRevisions) {
                RelationRows rows = rowsByRevision.get(revision);
                if (rows != null) {
                    BY_REVISION.put(revision, rows);
                }
            }
            return rowsByRevision.values().stream().filter(Objects::nonNull).toList();
        }
    }

    static Batch read(SqlConnection coordinator) {
        Map<String, @Nullable RelationRows> rowsByRevision = new LinkedHashMap<>();
        Map<Long, String> missing = new HashMap<>();
        for (Row row : coordinator.query("SELECT * FROM shoal.list_relation_revisions()")) {
            RelationRows cached = BY_REVISION.getIfPresent(row.text(1));
            rowsByRevision.put(row.text(1), cached);
            if (cached == null) {
                missing.put(row.int8(0), row.text(1));
            }
        }
        if (!missing.isEmpty()) {
            Map<Long, List<Row>> columns =
                    coordinator.query("SELECT * FROM shoal.describe_columns($1)", missing.keySet()).stream()
                            .collect(groupingBy(row -> row.int8(0)));
            Map<Long, TableConstraints> constraints = GlobalConstraintLoader.readTables(coordinator, missing.keySet());
            for (boolean isView : new boolean[] {false, true}) {
                for (Row row : coordinator.query(
                        isView ? "SELECT * FROM shoal.describe_views($1)" : TABLES, missing.keySet())) {
                    rowsByRevision.put(
                            missing.get(row.int8(0)),
                            new RelationRows(
                                    isView,
                                    row,
                                    columns.getOrDefault(row.int8(0), List.of()),
                                    constraints.getOrDefault(row.int8(0), TableConstraints.NONE)));
                }
            }
        }
        return new Batch(rowsByRevision, List.copyOf(missing.values()));
    }

    boolean isView() {
        return isView;
    }

    /** A row of {@code shoal.describe_tables} or of {@code shoal.describe_views}. */
    Row getDescription() {
        return description;
    }

    List<Column> getColumns(FunctionCatalog functions) {
        Columns known = columns;
        if (known == null || !known.functions().equals(functions)) {
            known = new Columns(
                    functions,
                    ColumnLoader.byRelation(columnRows, functions::isSafeDefault)
                            .getOrDefault(description.int8(0), List.of()));
            columns = known;
        }
        return known.list();
    }
}
