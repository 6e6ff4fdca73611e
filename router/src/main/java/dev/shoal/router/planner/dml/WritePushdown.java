package dev.shoal.router.planner.dml;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.plan.SingleShardRoute;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Modify;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.property.Distribution;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.query.QueryPlanner;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Decides whether each shard group can run a write by itself, with all that the write reads. */
final class WritePushdown {
    private final WriteContext context;
    private final QueryPlanner queries;

    WritePushdown(WriteContext context) {
        this.context = context;
        this.queries = context.queries();
    }

    /** The plan of a tree on the shards, if no row has to leave its shard group for it. */
    Optional<Operator> planColocated(Operator tree) {
        return !isShippable(tree)
                ? Optional.empty()
                : queries.planOnShards(tree)
                        .filter(this::isShippable)
                        .filter(planned -> Operators.findAll(planned, Exchange.class).stream()
                                .allMatch(exchange -> exchange.kind() == Exchange.Kind.SHARD_UNION));
    }

    private boolean isShippable(Operator tree) {
        return context.getEffects(tree).coordinatorOnly() == null
                && Operators.findAll(tree, IntermediateScan.class).isEmpty();
    }

    /**
     * Plans an UPDATE, a DELETE or a MERGE of a distributed table as {@code sql} on each shard.
     *
     * @param isWholeStatement whether no other part of the statement runs before it
     * @param byAddress the plan that is always valid
     */
    DmlStep plan(BoundWrite write, SqlTemplate sql, boolean isWholeStatement, Supplier<DmlStep> byAddress) {
        Modify modify = write.toOperator();
        boolean changesKey = !KeyChanges.findItems(write).isEmpty();
        if (changesKey
                && Scalars.getSubqueries(write.returning().values()).stream()
                        .anyMatch(
                                subquery -> context.getEffects(subquery.query()).readsShards())) {
            // RETURNING would look for the new key on the old key's shard.
            return byAddress.get();
        }
        ShardPruning oneGroup = findSingleGroup(write).orElse(null);
        if (oneGroup != null && oneGroup.isSingle() && isWholeStatement) {
            return new DmlStep.OnShards(KeyChanges.describeTarget(write, null, context), sql, oneGroup);
        }
        Operator planned = planColocated(queries.normalize(modify))
                .filter(tree -> insertsInPlace(write))
                .orElse(null);
        if (planned != null) {
            DmlStep.OnShards onShards = new DmlStep.OnShards(
                    KeyChanges.describeTarget(write, planRowSearch(write, modify), context),
                    sql,
                    queries.getShardPruning(planned));
            return isWholeStatement && write.command() != Modify.Command.MERGE
                    ? onShards
                    : new DmlStep.Colocated(onShards, byAddress.get());
        } else if (oneGroup != null && isWholeStatement && !changesKey) {
            return new DmlStep.OnOneShard(
                    new SingleShardRoute(
                            sql, write.getDistributedTable().orElseThrow().colocation(), oneGroup, true),
                    byAddress.get());
        }
        return byAddress.get();
    }

    /** The groups of all the rows that a write reads or inserts, if its parameters can make those one group. */
    Optional<ShardPruning> findSingleGroup(BoundWrite write) {
        DistributedTable table = write.getDistributedTable().orElse(null);
        if (table == null) {
            return Optional.empty();
        }
        Map<ColumnId, Scalar> constants = write.body() instanceof BoundWrite.Search search && search.from() != null
                ? findConstantColumns(search.from())
                : Map.of();
        List<Optional<ShardPruning>> groups = new ArrayList<>();
        for (BoundWrite.Insert insert : write.getInserts()) {
            for (List<Scalar> row : insert.rows()) {
                groups.add(DistributionKeys.findGroup(
                        Scalars.substitute(row.get(insert.getKeyIndex(table)), constants), table, context));
            }
        }
        Modify modify = write.toOperator();
        if (write.body() instanceof BoundWrite.Insert insert) {
            List<Scalar> expressions = Operators.concat(
                    modify.expressions(),
                    insert.rows().stream().flatMap(List::stream).toList());
            groups.add(
                    findSingleGroup(WriteContext.project(Values.createSingleRow(), expressions), table.colocation()));
        } else {
            groups.add(findSingleGroup(Operators.substitute(modify, constants), table.colocation()));
        }
        return groups.stream().allMatch(Optional::isPresent)
                ? Optional.of(ShardPruning.anyOf(
                        groups.stream().map(Optional::orElseThrow).toList()))
                : Optional.empty();
    }

    /** The groups of {@code colocation} that a tree reads, if its parameters can make those one group. */
    Optional<ShardPruning> findSingleGroup(Operator tree, Colocation colocation) {
        if (!isShippable(tree)) {
            return Optional.empty();
        } else if (!context.getEffects(tree).readsShards()) {
            return Optional.of(new ShardPruning.AnyOf(Set.of()));
        }
        return queries.routeToSingleShard(queries.normalize(tree))
                .filter(route -> route.colocation().id() == colocation.id())
                .map(route -> route.pruning());
    }

    /** The columns of a one-row source, as in {@code USING (VALUES ($1, $2))}, whose values are constants or parameters. */
    private static Map<ColumnId, Scalar> findConstantColumns(Operator source) {
        Map<ColumnId, Scalar> constants = new HashMap<>();
        if (source instanceof Values values && values.rows().size() == 1) {
            Iterator<Scalar> row = values.rows().getFirst().iterator();
            values.outputs().forEach(column -> constants.put(column, row.next()));
        } else if (source instanceof Project project) {
            Map<ColumnId, Scalar> inputs = findConstantColumns(project.input());
            project.assignments()
                    .forEach(each -> constants.put(each.column(), Scalars.substitute(each.expression(), inputs)));
        }
        constants
                .values()
                .removeIf(value -> Scalars.contains(
                        value,
                        node -> !(node instanceof Scalar.Slot
                                || node instanceof Scalar.Constant
                                || (node instanceof Scalar.Compound cast && cast.form() == Scalar.Form.CAST))));
        constants.replaceAll((column, value) -> value instanceof Scalar.Constant constant && constant.isUntyped()
                ? Scalars.createCast(value, "text")
                : value);
        return constants;
    }

    /** Whether each row that a MERGE inserts has the key by which its source row was on that shard. */
    private boolean insertsInPlace(BoundWrite write) {
        if (write.getInserts().isEmpty()) {
            return true;
        }
        DistributedTable table = write.getDistributedTable().orElseThrow();
        Operator source = requireNonNull(((BoundWrite.Search) write.body()).from());
        Distribution distribution = planColocated(queries.normalize(source))
                .map(queries::getDistribution)
                .orElse(Distribution.COORDINATOR);
        return write.getInserts().stream()
                .allMatch(insert -> DistributionKeys.isPartitionedBy(
                        distribution, insert.rows().getFirst().get(insert.getKeyIndex(table)), table));
    }

    /** The distribution column of a {@link ShardView} has no name if the view omits it. */
    private DmlStep.RowSearch planRowSearch(BoundWrite write, Modify modify) {
        if (write.command() == Modify.Command.MERGE
                || write.target()
                        .getDistributionColumn()
                        .orElseThrow()
                        .getName()
                        .isEmpty()
                || context.getEffects(modify.input()).isVolatile()
                || StepBuilder.locksRows(modify.input())) {
            return new DmlStep.RowSearch(null, write.command() == Modify.Command.MERGE);
        }
        Scalar hash = WriteExpressions.createHash(
                write.target().getDistributionColumn().orElseThrow().toScalar(),
                write.getDistributedTable().orElseThrow());
        Operator matching = queries.normalize(WriteContext.project(modify.input(), List.of(hash)));
        return new DmlStep.RowSearch(
                new SqlGenerator(SqlGenerator.Site.WORKER).generateQuery(matching, List.of()), false);
    }

    /** Replaces whatever the subqueries of {@code expression} cannot read at {@code target}'s node by intermediate results. */
    Scalar fetchRemoteRows(Scalar expression, TableInstance target) {
        return Scalars.mapSubqueries(
                expression, subquery -> fetchRemoteRows(queries.normalize(subquery.query()), target));
    }

    private Operator fetchRemoteRows(Operator tree, TableInstance target) {
        PropertyDeriver.Effects effects = context.getEffects(tree);
        if (!effects.readsShards()
                && (target.getDistributedTable().isEmpty()
                        || (effects.coordinatorOnly() == null && effects.isRepeatable()))) {
            return tree;
        }
        return queries.getProperties().isSelfContained(tree)
                ? new IntermediateScan(queries.planIntermediate(tree), tree.outputs())
                : Operators.mapChildren(tree, child -> fetchRemoteRows(child, target));
    }
}
