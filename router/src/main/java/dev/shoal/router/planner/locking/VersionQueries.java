package dev.shoal.router.planner.locking;

import dev.shoal.catalog.ReferenceTable;
import dev.shoal.catalog.View;
import dev.shoal.router.plan.GeneratedNames;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.RowLocking;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.sqlgen.TemplateBuilder;
import dev.shoal.sql.Quote;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Generates the {@link RowLocking.VersionQuery} of a locked table. */
final class VersionQueries {
    private VersionQueries() {}

    /** Empty if the key is the row's whole value, or the current role cannot read the table's ctids. */
    static Optional<RowLocking.VersionQuery> generateQuery(LockedScan scan, Intermediate batch, Metadata metadata) {
        var relation = scan.table().getRelation();
        boolean isShardView = metadata.findRelation(List.of(
                                relation.name().schema(), relation.name().name()))
                        .orElse(null)
                instanceof View;
        if (isShardView
                || (relation instanceof ReferenceTable && !scan.hasPrimaryKey())
                || !metadata.canReadAllColumns(relation)) {
            return Optional.empty();
        }
        RowLocking.Distributed shards = scan.table()
                .getDistributedTable()
                .map(table -> new RowLocking.Distributed(table, scan.getHashColumn()))
                .orElse(null);
        SqlTemplate.Part table =
                shards == null ? new SqlTemplate.Text(relation.name().sql()) : new SqlTemplate.Table(shards.table());
        return Optional.of(
                scan.hasPrimaryKey()
                        ? new RowLocking.VersionQuery(generateKeyChangeQuery(scan, table, batch), shards, null)
                        : new RowLocking.VersionQuery(
                                generateCtidQuery(scan, table, batch), shards, scan.firstColumn()));
    }

    private static SqlTemplate generateKeyChangeQuery(LockedScan scan, SqlTemplate.Part table, Intermediate batch) {
        List<Scalar> key = scan.getIdentity();
        return TemplateBuilder.concat(
                "SELECT FROM (SELECT tableoid, ctid, " + listColumns("", key) + " FROM "
                        + (scan.table().isOnly() ? "ONLY " : ""),
                table,
                " WHERE (" + listColumns("", key) + ") IN ",
                new SqlTemplate.Rows(
                        batch, batch.columns().subList(scan.firstColumn(), scan.firstColumn() + key.size())),
                " OFFSET 0) AS candidate, shoal.lock_row_versions(NULL::",
                table,
                ", ARRAY[candidate.tableoid], ARRAY[candidate.ctid], NULL) AS changed WHERE ("
                        + listColumns("(changed.latest_row).", key) + ") <> (" + listColumns("candidate.", key) + ")");
    }

    private static String listColumns(String prefix, List<Scalar> columns) {
        return columns.stream()
                .map(column -> prefix
                        + Quote.identifier(((Scalar.ColumnRef) column).column().getName()))
                .collect(Collectors.joining(", "));
    }

    /** The key starts with the ctid and the tableoid. */
    private static SqlTemplate generateCtidQuery(LockedScan scan, SqlTemplate.Part table, Intermediate batch) {
        int ctidIndex = scan.firstColumn();
        String keyList = batch.columns().stream()
                .map(field -> field.encode("batch." + GeneratedNames.column(field.index())))
                .collect(Collectors.joining(", "));
        return TemplateBuilder.concat(
                "SELECT " + keyList + ", changed.latest_version FROM ",
                new SqlTemplate.Rows(batch, batch.columns()),
                " AS batch" + GeneratedNames.columnList(batch.columns().size())
                        + " JOIN shoal.lock_row_versions(NULL::",
                table,
                ", ARRAY",
                new SqlTemplate.Rows(batch, List.of(batch.columns().get(ctidIndex + 1))),
                ", ARRAY",
                new SqlTemplate.Rows(batch, List.of(batch.columns().get(ctidIndex))),
                ", NULL) AS changed ON changed.version = batch." + GeneratedNames.column(ctidIndex)
                        + " AND changed.relation = batch." + GeneratedNames.column(ctidIndex + 1));
    }
}
