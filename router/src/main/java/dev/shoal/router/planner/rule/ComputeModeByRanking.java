package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.aggregate.OrderedSetCall;
import dev.shoal.router.planner.aggregate.PackedType;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.SortKey;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Computes a lone {@code mode} as the first row of a grouping by its values, which the workers can finish however many values
 * there are. Valid for values of any type but an array. It is for those that the router cannot sort.
 */
final class ComputeModeByRanking implements DistributionRule {
    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Aggregate aggregate)
                || aggregate.sets() != null
                || aggregate.aggregates().size() != 1
                || !(aggregate.expressions().getFirst() instanceof Scalar.AggregateCall call
                        && call.withinGroup()
                        && call.filter() == null)
                || context.getPartitioning(aggregate.input()).isEmpty()) {
            return Optional.empty();
        }
        return OrderedSetCall.match(call, aggregate.input(), context.getTypes())
                .filter(matched -> matched.isMode() && PackedType.find(matched).isEmpty())
                .filter(matched -> hasSortableKeys(aggregate, context))
                .map(matched -> rank(aggregate, matched.getOrder()));
    }

    private static boolean hasSortableKeys(Aggregate aggregate, RuleContext context) {
        return context
                .getTypes()
                .getTypesOf(
                        aggregate.keys().stream()
                                .<Scalar>map(ColumnId::toScalar)
                                .toList(),
                        aggregate.input())
                .stream()
                .allMatch(type -> ColumnId.createTyped("", type.declaration()).isPartitionable());
    }

    /** NULL has the count 0, and so is the result only for a group without values. */
    private static Operator rank(Aggregate aggregate, SortKey order) {
        Assignment ordered = Assignment.create("value", order.expression());
        ColumnId value = ordered.column();
        Assignment count = Assignment.create("count", new Scalar.AggregateCall("count", value.toScalar()));
        Operator counts = new Aggregate(
                Project.extend(aggregate.input(), List.of(ordered)),
                Operators.concat(aggregate.keys(), List.of(value)),
                null,
                List.of(count));
        List<SortKey> ranking = new ArrayList<>();
        aggregate.keys().forEach(key -> ranking.add(new SortKey(key.toScalar(), "")));
        ranking.addAll(List.of(
                new SortKey(count.column().toScalar(), " desc"), new SortKey(value.toScalar(), order.direction())));
        Operator first = aggregate.keys().isEmpty()
                ? new Limit(new Sort(counts, ranking), Scalars.createInteger(1), null, false)
                : new Distinct(counts, aggregate.keys(), ranking);
        return new Aggregate(
                first,
                aggregate.keys(),
                null,
                List.of(new Assignment(
                        aggregate.aggregates().getFirst().column(), Scalars.format("(array_agg({0}))[1]", value))));
    }
}
