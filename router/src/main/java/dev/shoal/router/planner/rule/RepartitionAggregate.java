package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.Optional;

/**
 * Repartitions the input of an aggregate that cannot be split by a key of all its groups, so that the workers finish it in
 * parallel. Always valid. It pays for a large input with many groups.
 */
final class RepartitionAggregate implements DistributionRule {
    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Aggregate aggregate)
                || !aggregate.expressions().stream()
                        .allMatch(call -> PropertyDeriver.isShippable(call) && !Scalars.hasSubquery(call))) {
            return Optional.empty();
        }
        // Rows of a sorted subquery are not on the shards, so no aggregate loses an order that it relies on.
        return context.getPartitioning(aggregate.input())
                .filter(partitioning -> !partitioning.isGroupedBy(aggregate.getCommonKeys()))
                .flatMap(partitioning -> Repartitioning.chooseKey(
                                aggregate.input(), aggregate.getCommonKeys(), false, context)
                        .flatMap(key -> Repartitioning.create(
                                context.plan(aggregate.input()), key, partitioning.colocation(), context)))
                .map(aggregate::withInput);
    }
}
