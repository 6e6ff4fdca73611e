package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Copies conjuncts without subqueries into each branch of a UNION ALL. Valid for columns that have one type in all branches. */
final class PushFilterThroughUnion implements Rule {
    @Override
    public Optional<Operator> apply(Operator operator, PropertyDeriver properties) {
        if (!(operator instanceof Filter filter
                && filter.input() instanceof SetOperation union
                && union.isUnionAll())) {
            return Optional.empty();
        }
        List<ColumnId> typed = union.outputs().stream()
                .filter(column -> column.getDeclaration().isPresent())
                .toList();
        Conjuncts.Partition split = Conjuncts.partition(
                filter.conjuncts(),
                conjunct -> !Scalars.hasSubquery(conjunct) && Conjuncts.isMovableTo(conjunct, typed, properties));
        if (split.matching().isEmpty()) {
            return Optional.empty();
        }
        Operator filtered = union.mapInputs(branch -> {
            Map<ColumnId, Scalar> renamed = new HashMap<>();
            Iterator<ColumnId> columns = branch.outputs().iterator();
            union.outputs().forEach(output -> renamed.put(output, columns.next().toScalar()));
            return Filter.create(
                    branch,
                    split.matching().stream()
                            .map(conjunct -> Scalars.substitute(conjunct, renamed))
                            .toList());
        });
        return Optional.of(Filter.create(filtered, split.others()));
    }
}
