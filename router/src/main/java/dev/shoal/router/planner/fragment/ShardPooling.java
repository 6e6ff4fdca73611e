package dev.shoal.router.planner.fragment;

import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.sql.Quote;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a task reads the shards of each table as one table, by UNION ALL. What they are joined to is then planned,
 * scanned and hashed once, and not once for each shard. Any union of shard groups is as valid an input as one group.
 */
final class ShardPooling {
    /** From this many joined relations on, planning the join for each shard can take longer than running it. */
    private static final int MIN_COSTLY_RELATION_COUNT = 4;

    /** With larger shards, joins that stay within one shard group repay their planning. */
    private static final long MAX_SMALL_GROUP_BYTES = 4 << 20;

    private ShardPooling() {}

    /** Returns, by the OID of each distributed table, the select list that stands for it; null if each shard group runs the fragment by itself. */
    static @Nullable Map<Long, String> findPooledColumns(Operator fragment, ShardPruning pruning, Metadata metadata) {
        List<Scan> scans = Operators.findAll(fragment, Scan.class);
        List<IntermediateScan> results = Operators.findAll(fragment, IntermediateScan.class);
        List<Scan> distributed = scans.stream()
                .filter(scan -> scan.table().getDistributedTable().isPresent())
                .toList();
        int relationCount = scans.size() + results.size();
        if (relationCount == distributed.size()
                || results.stream().anyMatch(result -> result.intermediate().partitioning() != null)
                || scans.stream().anyMatch(scan -> scan.lock() != null)
                || !distributed.stream().allMatch(ShardPooling::isPlainScan)) {
            return null;
        }
        PropertyDeriver properties = new PropertyDeriver();
        // In a join of two distributed tables, an index lookup from one probes every shard of the other.
        if (joinsShards(fragment, properties)
                && (relationCount < MIN_COSTLY_RELATION_COUNT
                        || !(pruning instanceof ShardPruning.All)
                        || hasCorrelatedShardRead(fragment, properties)
                        || getBytesPerGroup(distributed, metadata) > MAX_SMALL_GROUP_BYTES)) {
            return null;
        }
        return distributed.stream()
                .collect(Collectors.groupingBy(
                        scan -> scan.table().getRelation().oid(),
                        Collectors.flatMapping(
                                scan -> scan.outputs().stream().map(column -> Quote.identifier(column.getName())),
                                Collectors.collectingAndThen(
                                        Collectors.toCollection(LinkedHashSet::new),
                                        names -> String.join(", ", names)))));
    }

    private static boolean isPlainScan(Scan scan) {
        return scan.sample() == null
                && !scan.table().isOnly()
                && scan.outputs().stream().noneMatch(ColumnId::isSystemColumn);
    }

    private static boolean joinsShards(Operator fragment, PropertyDeriver properties) {
        return Operators.findAll(fragment, Operator.class).stream()
                .anyMatch(operator -> !(operator instanceof SetOperation)
                        && Operators.getChildren(operator).stream()
                                        .filter(properties::readsShards)
                                        .count()
                                > 1);
    }

    private static boolean hasCorrelatedShardRead(Operator fragment, PropertyDeriver properties) {
        return Operators.findAll(fragment, Operator.class).stream()
                .flatMap(operator -> Operators.getChildren(operator).stream())
                .anyMatch(child -> properties.readsShards(child) && !properties.isSelfContained(child));
    }

    private static long getBytesPerGroup(List<Scan> distributed, Metadata metadata) {
        return distributed.stream()
                .map(scan -> scan.table().getDistributedTable().orElseThrow())
                .distinct()
                .mapToLong(table ->
                        metadata.getSize(table).bytes() / table.groups().size())
                .sum();
    }
}
