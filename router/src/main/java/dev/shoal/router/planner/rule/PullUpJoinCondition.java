package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Moves the conjuncts of an inner join that are correlated, or that may need the coordinator, into a filter above it, so that
 * the join itself can still run on the shards. Valid for an inner join, whose conjuncts are a filter of the cross product.
 */
final class PullUpJoinCondition implements Rule {
    @Override
    public Optional<Operator> apply(Operator operator, PropertyDeriver properties) {
        if (!(operator instanceof Join join) || join.kind() != Join.Kind.INNER) {
            return Optional.empty();
        }
        List<Scalar> conjuncts = new ArrayList<>(join.conjuncts());
        Operator merged = join.mapInputs(side -> {
            if (side instanceof Filter filter
                    && filter.input() instanceof Join
                    && filter.conjuncts().stream().noneMatch(properties::isVolatile)) {
                conjuncts.addAll(filter.conjuncts());
                return filter.input();
            }
            return side;
        });
        Conjuncts.Partition split = Conjuncts.partitionByMovability(conjuncts, join.outputs(), properties);
        List<Operator> sides = merged.inputs();
        return split.others().isEmpty()
                ? Optional.empty()
                : Optional.of(new Filter(
                        new Join(Join.Kind.INNER, sides.getFirst(), sides.getLast(), split.matching()),
                        split.others()));
    }
}
