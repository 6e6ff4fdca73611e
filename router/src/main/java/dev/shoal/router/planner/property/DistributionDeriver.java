package dev.shoal.router.planner.property;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.operator.With;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Derives the distribution of a planned operator. The planner has made sure that the operator is valid where its inputs are. */
final class DistributionDeriver {
    private final PropertyDeriver properties;

    DistributionDeriver(PropertyDeriver properties) {
        this.properties = properties;
    }

    Distribution derive(Operator operator) {
        return switch (operator) {
            case Scan scan -> deriveScan(scan);
            case IntermediateScan scan ->
                scan.intermediate().partitioning() == null
                        ? deriveUnpartitioned(scan)
                        : Distribution.Partitioned.create(scan.intermediate().partitioning(), scan.partitionKey());
            case Exchange exchange -> deriveExchange(exchange);
            case Join join -> deriveJoin(join);
            case SetOperation operation -> deriveSetOperation(operation);
            case Project project
            when properties.getDistribution(project.input()) instanceof Distribution.Partitioned input ->
                new Distribution.Partitioned(
                        input.colocation(), mapKeys(project, input.keys()), mapKeys(project, input.groupKeys()));
            case Aggregate aggregate
            when properties.getDistribution(aggregate.input()) instanceof Distribution.Partitioned input ->
                new Distribution.Partitioned(
                        input.colocation(),
                        intersect(input.keys(), aggregate.keys()),
                        intersect(input.groupKeys(), aggregate.getCommonKeys()));
            case Operator.Unary unary
            when properties.getDistribution(unary.input()) instanceof Distribution.Partitioned input -> input;
            case With with
            when properties.getDistribution(with.body()) instanceof Distribution.Partitioned body -> body;
            default -> deriveUnpartitioned(operator);
        };
    }

    private Distribution deriveScan(Scan scan) {
        TableInstance table = scan.table();
        if (table.getRelation() instanceof DistributedTable distributed) {
            return Distribution.Partitioned.create(
                    distributed.colocation(), table.getDistributionColumn().orElseThrow());
        }
        return table.isTarget() || properties.getCoordinatorOnlyInNode(scan) != null
                ? Distribution.COORDINATOR
                : deriveUnpartitioned(scan);
    }

    private Distribution deriveExchange(Exchange exchange) {
        return switch (exchange.kind()) {
            case SHARD_UNION -> properties.getDistribution(exchange.input());
            case MERGE, GATHER, FALLBACK -> Distribution.COORDINATOR;
            case BROADCAST -> Distribution.REPLICATED;
            case REPARTITION ->
                Distribution.Partitioned.create(
                        requireNonNull(exchange.colocation()), exchange.keys().getFirst());
        };
    }

    private Distribution deriveJoin(Join join) {
        Distribution.Partitioned left = getPartitioning(join.left(), join.kind().preservesRight());
        Distribution.Partitioned right =
                getPartitioning(join.right(), join.kind().preservesLeft());
        if (left == null) {
            return right == null ? deriveUnpartitioned(join) : right;
        }
        return right == null ? left : left.combine(right);
    }

    private Distribution.@Nullable Partitioned getPartitioning(Operator side, boolean nullable) {
        if (properties.getDistribution(side) instanceof Distribution.Partitioned partitioned) {
            return nullable ? partitioned.withNullableKeys() : partitioned;
        }
        return null;
    }

    /** A column stays a key only if it is one in every branch, and the conversion to the common type keeps its hash. */
    private Distribution deriveSetOperation(SetOperation operation) {
        Set<ColumnId> keys = new HashSet<>(operation.outputs());
        keys.removeIf(column -> column.getHash().isEmpty());
        Set<ColumnId> groupKeys = new HashSet<>(keys);
        Colocation colocation = null;
        for (Operator branch : operation.inputs()) {
            Distribution.Partitioned partitioned = getPartitioning(branch, false);
            colocation = partitioned == null ? colocation : partitioned.colocation();
            List<ColumnId> columns = branch.outputs();
            for (int i = 0; i < columns.size(); i++) {
                if (partitioned == null || !partitioned.keys().contains(columns.get(i))) {
                    keys.remove(operation.outputs().get(i));
                }
                if (partitioned == null || !partitioned.groupKeys().contains(columns.get(i))) {
                    groupKeys.remove(operation.outputs().get(i));
                }
            }
        }
        return colocation == null
                ? deriveUnpartitioned(operation)
                : new Distribution.Partitioned(colocation, keys, groupKeys);
    }

    private Distribution deriveUnpartitioned(Operator operator) {
        boolean replicated = properties.getCoordinatorOnlyInNode(operator) == null
                && PropertyDeriver.isNodeRepeatable(operator)
                && Operators.getChildren(operator).stream()
                        .allMatch(child -> properties.getDistribution(child) instanceof Distribution.Replicated);
        return replicated ? Distribution.REPLICATED : Distribution.COORDINATOR;
    }

    private static Set<ColumnId> mapKeys(Project project, Set<ColumnId> keys) {
        Set<ColumnId> mapped = new HashSet<>();
        for (Assignment assignment : project.assignments()) {
            ColumnId source = Scalars.getHashedColumn(assignment.expression());
            if (source != null && keys.contains(source)) {
                mapped.add(assignment.column());
            }
        }
        return mapped;
    }

    private static Set<ColumnId> intersect(Set<ColumnId> keys, List<ColumnId> columns) {
        return columns.stream().filter(keys::contains).collect(Collectors.toSet());
    }
}
