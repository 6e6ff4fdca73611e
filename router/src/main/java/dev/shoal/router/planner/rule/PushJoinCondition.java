package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Moves a join's conjuncts that read one side into that side. Valid unless the join preserves that side's rows. */
final class PushJoinCondition implements Rule {
    @Override
    public Optional<Operator> apply(Operator operator, PropertyDeriver properties) {
        if (!(operator instanceof Join join) || join.kind() == Join.Kind.FULL) {
            return Optional.empty();
        }
        Conjuncts.Partition left = split(
                join.conjuncts(),
                join.kind().preservesLeft() ? List.of() : join.left().outputs(),
                properties);
        Conjuncts.Partition right = split(left.others(), join.right().outputs(), properties);
        return right.others().size() == join.conjuncts().size()
                ? Optional.empty()
                : Optional.of(new Join(
                        join.kind(),
                        Filter.create(join.left(), left.matching()),
                        Filter.create(join.right(), right.matching()),
                        right.others()));
    }

    private static Conjuncts.Partition split(List<Scalar> conjuncts, List<ColumnId> side, PropertyDeriver properties) {
        Set<ColumnId> columns = new HashSet<>(side);
        return Conjuncts.partition(
                conjuncts,
                conjunct -> !Scalars.getColumns(conjunct).isEmpty()
                        && Conjuncts.isMovableTo(conjunct, columns, properties));
    }
}
