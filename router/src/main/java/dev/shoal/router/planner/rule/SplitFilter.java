package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Operator;
import java.util.Optional;

/** Leaves on the shards those conjuncts of a filter that they can evaluate. Always valid. */
final class SplitFilter implements DistributionRule {
    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Filter filter)) {
            return Optional.empty();
        }
        Conjuncts.Partition split = Conjuncts.partition(
                filter.conjuncts(), conjunct -> context.canEvaluateOnShards(conjunct, true, filter.input()));
        return split.matching().isEmpty() || split.others().isEmpty()
                ? Optional.empty()
                : Optional.of(new Filter(new Filter(filter.input(), split.matching()), split.others()));
    }
}
