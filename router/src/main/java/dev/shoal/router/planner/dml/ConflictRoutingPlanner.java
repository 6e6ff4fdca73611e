package dev.shoal.router.planner.dml;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.router.plan.ConflictRouting;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.KeyChange;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.metadata.WriteMetadata;
import dev.shoal.router.planner.operator.Scalar;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Plans ON CONFLICT for the arbiter indexes that lack the distribution column. Such an INSERT must be a routed one. */
final class ConflictRoutingPlanner {
    private final BoundWrite write;
    private final BoundWrite.Insert insert;
    private final DistributedTable table;
    private final List<GlobalKey> arbiters;
    private final WriteMetadata metadata;

    private ConflictRoutingPlanner(BoundWrite write, List<GlobalKey> arbiters, WriteMetadata metadata) {
        this.write = write;
        this.insert = (BoundWrite.Insert) write.body();
        this.table = write.getDistributedTable().orElseThrow();
        this.arbiters = arbiters;
        this.metadata = metadata;
    }

    /** Returns empty unless a conflict in a global key takes the ON CONFLICT action of the INSERT {@code write}. */
    static Optional<ConflictRoutingPlanner> create(BoundWrite write, WriteMetadata metadata) {
        BoundWrite.Conflict conflict = ((BoundWrite.Insert) write.body()).conflict();
        DistributedTable table = write.getDistributedTable().orElse(null);
        List<GlobalKey> keys = conflict == null || table == null
                ? List.of()
                : metadata.getGlobalArbiters(table, conflict.arbiter().render(SqlTemplate.Part::sql));
        return keys.isEmpty() ? Optional.empty() : Optional.of(new ConflictRoutingPlanner(write, keys, metadata));
    }

    /** @param fields one for each column of the INSERT */
    ConflictRouting plan(List<Intermediate.Field> fields) {
        String source = fields.stream()
                        .map(field -> "pg_catalog.unnest($" + (field.index() + 1) + "::" + field.travelType() + "[])")
                        .collect(joining(", ", "ROWS FROM (", ") WITH ORDINALITY given_values "))
                + fields.stream()
                        .map(field -> "value_" + (field.index() + 1))
                        .collect(joining(", ", "(", ", shoal_ordinal)"));
        List<String> columnNames = insert.columns().stream()
                .map(each -> each.indirection() == null ? each.column().name() : "")
                .toList();
        boolean assignsKeys = arbiters.stream()
                .flatMap(key -> key.inputColumns().stream())
                .anyMatch(column -> findItems(column).anyMatch(item -> !copiesColumn(item, column)));
        return new ConflictRouting(
                arbiters,
                metadata.buildProposedKeyQuery(table, arbiters, columnNames, source),
                assignsKeys,
                requireNonNull(insert.conflict())
                        .arbiter()
                        .render(SqlTemplate.Part::sql)
                        .isBlank(),
                planKeyChange());
    }

    /** The proposed row's distribution value need not be that of the row it conflicts with, so any assignment may move a row. */
    private KeyChange planKeyChange() {
        List<DistributedTable> cascadeTargets =
                findItems(table.key().name()).findAny().isPresent() ? metadata.getCascadeTargets(table) : List.of();
        return new KeyChange(
                write.target().getAlias(),
                null,
                cascadeTargets.isEmpty()
                        ? List.of()
                        : Stream.concat(Stream.of(table), cascadeTargets.stream())
                                .distinct()
                                .toList());
    }

    private Stream<BoundWrite.SetItem> findItems(String column) {
        return write.getSetItems().stream()
                .filter(item -> item.columns().stream()
                        .anyMatch(each -> each.column().name().equals(column)));
    }

    private static boolean copiesColumn(BoundWrite.SetItem item, String column) {
        return item.value() instanceof Scalar.ColumnRef source
                && source.column().getName().equals(column);
    }
}
