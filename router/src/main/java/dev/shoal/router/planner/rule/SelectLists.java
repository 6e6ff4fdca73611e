package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalars;

/** Inspects the select lists that PostgreSQL pulls up, and so evaluates only for the rows that survive the joins above them. */
final class SelectLists {
    private SelectLists() {}

    /** Whether computing every row of {@code input} may raise an error that PostgreSQL does not. */
    static boolean mayFail(Operator input) {
        return (input instanceof Project && !input.expressions().stream().allMatch(Scalars::cannotFail))
                || ((input instanceof Project || input instanceof Filter || input instanceof Join)
                        && input.inputs().stream().anyMatch(SelectLists::mayFail));
    }
}
