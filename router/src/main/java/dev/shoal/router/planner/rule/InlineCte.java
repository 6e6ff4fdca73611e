package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.CteScan;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.With;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.Iterator;
import java.util.Optional;

/**
 * Drops a CTE that nothing reads, and writes one out where it is read if PostgreSQL would: it is not recursive, correlated or
 * volatile, and is either NOT MATERIALIZED or read once without MATERIALIZED.
 */
final class InlineCte implements Rule {
    @Override
    public Optional<Operator> apply(Operator operator, PropertyDeriver properties) {
        if (!(operator instanceof With with)) {
            return Optional.empty();
        }
        for (With.Cte cte : with.ctes().reversed()) {
            long referenceCount = Ctes.countReferences(Ctes.remove(with, cte), cte);
            if (referenceCount == 0 || isInlinable(cte, referenceCount, properties)) {
                return Optional.of(Ctes.replace(
                        with,
                        cte,
                        scan -> rename(
                                referenceCount == 1 ? cte.definition() : Operators.copy(cte.definition()), scan)));
            }
        }
        return Optional.empty();
    }

    private static boolean isInlinable(With.Cte cte, long referenceCount, PropertyDeriver properties) {
        Operator definition = cte.definition();
        boolean isRequested =
                switch (cte.materialization()) {
                    case ALWAYS -> false;
                    case DEFAULT -> referenceCount == 1;
                    case NEVER ->
                        referenceCount == 1
                                || Operators.findAll(definition, With.class).isEmpty();
                };
        return isRequested
                && Ctes.countReferences(definition, cte) == 0
                && Operators.getFreeColumns(definition).isEmpty()
                && !properties.getEffects(definition).isVolatile()
                && !StepBuilder.locksRows(definition);
    }

    private static Operator rename(Operator definition, CteScan scan) {
        Iterator<ColumnId> sources = definition.outputs().iterator();
        return new Project(
                definition,
                scan.outputs().stream()
                        .map(column -> new Assignment(column, sources.next().toScalar()))
                        .toList());
    }
}
