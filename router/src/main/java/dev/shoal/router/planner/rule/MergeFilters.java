package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.Optional;

/** Merges adjacent filters. Always valid, since SQL does not fix the order of conjuncts. */
final class MergeFilters implements Rule {
    @Override
    public Optional<Operator> apply(Operator operator, PropertyDeriver properties) {
        return operator instanceof Filter filter && filter.input() instanceof Filter
                ? Optional.of(Filter.create(filter.input(), filter.conjuncts()))
                : Optional.empty();
    }
}
