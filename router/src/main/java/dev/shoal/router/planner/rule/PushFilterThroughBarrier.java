package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.Optional;

/**
 * Moves leakproof conjuncts into a security-barrier view, so that its scans can use indexes. Valid since they raise no error and
 * have no effect, provided that the view has no effect for the rows that they drop.
 */
final class PushFilterThroughBarrier implements Rule {
    @Override
    public Optional<Operator> apply(Operator operator, PropertyDeriver properties) {
        if (!(operator instanceof Filter filter && filter.input() instanceof Limit barrier)
                || barrier.dropsRows()
                || properties.getEffects(barrier).isVolatile()
                || StepBuilder.locksRows(barrier)) {
            return Optional.empty();
        }
        Conjuncts.Partition split = Conjuncts.partition(
                filter.conjuncts(),
                conjunct -> !Scalars.hasSubquery(conjunct)
                        && Conjuncts.isMovableTo(conjunct, barrier.outputs(), properties)
                        && Scalars.isLeakproof(conjunct, any -> true));
        return split.matching().isEmpty()
                ? Optional.empty()
                : Optional.of(Filter.create(
                        barrier.withInput(Filter.create(barrier.input(), split.matching())), split.others()));
    }
}
