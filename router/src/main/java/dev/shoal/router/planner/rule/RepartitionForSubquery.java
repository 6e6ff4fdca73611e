package dev.shoal.router.planner.rule;

import dev.shoal.catalog.Colocation;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import java.util.List;
import java.util.Optional;

/**
 * Repartitions the input of a filter by the column that correlates an EXISTS, so that the subquery's rows can be repartitioned to
 * meet it. Always valid. It applies where the subquery is too large to broadcast.
 */
final class RepartitionForSubquery implements DistributionRule {
    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Filter filter)
                || filter.input() instanceof Exchange
                || StepBuilder.locksRows(filter)
                || Operators.findAll(filter, Scan.class).stream()
                        .anyMatch(scan -> scan.table().isTarget())) {
            return Optional.empty();
        }
        for (Scalar conjunct : filter.conjuncts()) {
            if (!SubqueryShapes.isExistsConjunct(conjunct)
                    || context.getPartitioning(filter.input()).isEmpty()) {
                continue;
            }
            Colocation colocation =
                    context.getPartitioning(filter.input()).orElseThrow().colocation();
            for (ColumnId key : Scalars.getColumns(conjunct)) {
                if (key.isPartitionable() && context.getTypes().canTransfer(context.plan(filter.input()), true)) {
                    Operator moved = new Exchange(
                            context.plan(filter.input()),
                            Exchange.Kind.REPARTITION,
                            List.of(key),
                            colocation,
                            "a subquery is correlated by it");
                    if (context.canEvaluateOnShards(conjunct, true, moved)) {
                        return Optional.of(filter.withInput(moved));
                    }
                }
            }
        }
        return Optional.empty();
    }
}
