package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * Gives the conjuncts that are correlated, or whose subqueries are, a filter of their own above the others, which then belong to
 * the part of the tree that can be computed separately. Always valid.
 */
final class SeparateCorrelatedConjuncts implements Rule {
    @Override
    public Optional<Operator> apply(Operator operator, PropertyDeriver properties) {
        if (!(operator instanceof Filter filter)) {
            return Optional.empty();
        }
        Set<ColumnId> columns = new HashSet<>(filter.outputs());
        Conjuncts.Partition split = Conjuncts.partition(
                filter.conjuncts(),
                conjunct -> !columns.containsAll(Scalars.getColumns(conjunct))
                        || Scalars.getSubqueries(List.of(conjunct)).stream()
                                .map(Scalar.Subquery::query)
                                .anyMatch(
                                        query -> properties.readsShards(query) && !properties.isSelfContained(query)));
        return split.matching().isEmpty() || split.others().isEmpty()
                ? Optional.empty()
                : Optional.of(new Filter(new Filter(filter.input(), split.others()), split.matching()));
    }
}
