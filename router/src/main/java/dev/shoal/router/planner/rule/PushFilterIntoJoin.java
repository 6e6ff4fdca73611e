package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.Equality;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Moves a filter's conjuncts into an inner join, or into the preserved side of a left join if they read only that. */
final class PushFilterIntoJoin implements Rule {
    @Override
    public Optional<Operator> apply(Operator operator, PropertyDeriver properties) {
        if (!(operator instanceof Filter filter && filter.input() instanceof Join join)
                || join.kind() == Join.Kind.FULL) {
            return Optional.empty();
        }
        boolean inner = join.kind() == Join.Kind.INNER;
        Conjuncts.Partition split =
                Conjuncts.partitionByMovability(filter.conjuncts(), (inner ? join : join.left()).outputs(), properties);
        if (split.matching().isEmpty()) {
            return Optional.empty();
        }
        Join filtered = inner
                ? new Join(join.kind(), join.left(), join.right(), Operators.concat(join.conjuncts(), split.matching()))
                : new Join(
                        join.kind(),
                        Filter.create(join.left(), split.matching()),
                        join.right(),
                        Operators.concat(join.conjuncts(), inferConstants(split.matching(), join)));
        return Optional.of(Filter.create(filtered, split.others()));
    }

    /** Restates {@code left = constant} for a right column that must equal the left one, which PostgreSQL cannot do once it is inside a subquery. */
    private static List<Scalar> inferConstants(List<Scalar> conjuncts, Join join) {
        List<Scalar> inferred = new ArrayList<>();
        for (Equality equality : Equality.findAll(join.conjuncts())) {
            for (Scalar conjunct : conjuncts) {
                if (conjunct instanceof Scalar.Compound equals
                        && equals.is(Scalar.Form.OPERATOR, "=")
                        && Scalars.getColumns(conjunct).equals(Set.of(equality.left()))
                        && Scalars.isLeakproof(conjunct, any -> true)
                        && equality.left().isEqualityExact()
                        && equality.left().hasSameType(equality.right())
                        && join.right().outputs().contains(equality.right())) {
                    inferred.add(Scalars.substitute(
                            conjunct, Map.of(equality.left(), equality.right().toScalar())));
                }
            }
        }
        return inferred;
    }
}
