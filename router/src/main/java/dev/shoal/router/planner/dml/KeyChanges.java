package dev.shoal.router.planner.dml;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.KeyChange;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.planner.operator.Modify;
import dev.shoal.router.planner.operator.Scalar;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds out whether a write may give a row another distribution key. */
final class KeyChanges {
    private KeyChanges() {}

    /** The SET items that may change the distribution column. */
    static List<BoundWrite.SetItem> findItems(BoundWrite write) {
        DistributedTable table = write.getDistributedTable().orElse(null);
        if (table == null) {
            return List.of();
        }
        Set<Scalar> sameValues = new HashSet<>(
                List.of(write.target().getDistributionColumn().orElseThrow().toScalar()));
        if (write.body() instanceof BoundWrite.Insert insert && insert.conflict() != null) {
            // Each unique index of a shard has the key, so the conflicting row has that of the excluded one.
            sameValues.add(insert.conflict()
                    .excluded()
                    .getDistributionColumn()
                    .orElseThrow()
                    .toScalar());
        }
        return write.getSetItems().stream()
                .filter(item ->
                        item.columns().stream().anyMatch(each -> each.column().equals(table.key())))
                .filter(item -> !isWholeValue(item) || !sameValues.contains(item.value()))
                .toList();
    }

    private static boolean isWholeValue(BoundWrite.SetItem item) {
        return !item.isRow() && item.columns().getFirst().indirection() == null;
    }

    /** @param rowSearch null unless the statement finds its rows on the shards by a condition */
    static DmlStep.Target describeTarget(
            BoundWrite write, DmlStep.@Nullable RowSearch rowSearch, WriteContext context) {
        DistributedTable table = write.getDistributedTable().orElseThrow();
        List<BoundWrite.SetItem> items = findItems(write);
        KeyChange keyChange = null;
        if (!items.isEmpty()) {
            Optional<ShardPruning> newGroup = items.size() == 1 && isWholeValue(items.getFirst())
                    ? DistributionKeys.findGroup(items.getFirst().value(), table, context)
                    : Optional.empty();
            List<DistributedTable> cascadeTargets = context.metadata().getCascadeTargets(table);
            boolean needsScan = !cascadeTargets.isEmpty() || write.command() == Modify.Command.MERGE;
            keyChange = new KeyChange(
                    write.target().getAlias(),
                    newGroup.orElse(null),
                    needsScan
                            ? Stream.concat(Stream.of(table), cascadeTargets.stream())
                                    .distinct()
                                    .toList()
                            : List.of());
        }
        return new DmlStep.Target(table, !write.returning().values().isEmpty(), keyChange, rowSearch);
    }
}
