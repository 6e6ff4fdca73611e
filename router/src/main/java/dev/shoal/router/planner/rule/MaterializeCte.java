package dev.shoal.router.planner.rule;

import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.CteScan;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.With;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.sql.ast.query.Expression;
import java.util.List;
import java.util.Optional;

/**
 * Computes a CTE once, as an intermediate result that all its references read. Valid if it reads no other CTE. A recursion
 * that only a LIMIT or a subquery ends is left to PostgreSQL, which evaluates it lazily.
 */
final class MaterializeCte implements DistributionRule {
    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof With with)) {
            return Optional.empty();
        }
        for (With.Cte cte : with.ctes()) {
            Optional<Operator> planned = getQuery(with, cte, context.getProperties())
                    .map(query -> Project.select(context.plan(query), query.outputs()))
                    .filter(query -> context.getTypes().canTransfer(query, false));
            if (planned.isPresent()) {
                Intermediate rows = context.getSteps()
                        .buildIntermediate(planned.get(), "CTE " + cte.id().getName());
                return Optional.of(Ctes.replace(with, cte, scan -> new IntermediateScan(rows, scan.outputs())));
            }
        }
        context.noteReason(with, "CTE " + with.ctes().getFirst().id().getName() + " cannot be computed separately");
        return Optional.empty();
    }

    private static Optional<Operator> getQuery(With with, With.Cte cte, PropertyDeriver properties) {
        if (properties.isSelfContained(cte.definition())) {
            return Optional.of(cte.definition());
        }
        With readers = Ctes.remove(with, cte);
        boolean mayStopEarly = Operators.findAll(with, Operator.class).stream()
                        .anyMatch(operator -> operator instanceof Limit limit && limit.count() != null)
                || Operators.findAll(readers, Operator.class).stream()
                        .flatMap(operator -> Scalars.getSubqueries(operator.expressions()).stream())
                        .anyMatch(subquery -> subquery.kind() != Expression.Subquery.Kind.ARRAY);
        return Operators.findAll(readers, CteScan.class).stream()
                .filter(scan -> scan.cte() == cte.id() && properties.readsShards(readers) && !mayStopEarly)
                .findFirst()
                .<Operator>map(scan -> new With(
                        true,
                        List.of(cte),
                        new CteScan(
                                cte.id(),
                                scan.outputs().stream().map(ColumnId::copy).toList())))
                .filter(properties::isSelfContained);
    }
}
