package dev.shoal.router.planner.rule;

import dev.shoal.catalog.Colocation;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import java.util.Optional;

/** Removes duplicates in each task, and again on the coordinator or, if many rows are left, on the workers. Always valid: the first row of a group is first in its task. */
final class SplitDistinct implements DistributionRule {
    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Distinct distinct)
                || context.getPartitioning(distinct.input()).isEmpty()) {
            return Optional.empty();
        }
        Operator input = Project.select(context.plan(distinct.input()), distinct.outputs());
        Operator perTask = distinct.withInput(new Exchange(input, Exchange.Kind.SHARD_UNION, ""));
        Colocation colocation =
                context.getPartitioning(distinct.input()).orElseThrow().colocation();
        return Repartitioning.chooseKey(distinct.input(), distinct.getComparedColumns(), true, context)
                .flatMap(key -> Repartitioning.create(perTask, key, colocation, context))
                .or(() -> context.merge(perTask))
                .map(distinct::withInput);
    }
}
