package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.CteScan;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.With;
import java.util.function.Function;

/** Finds and replaces the references to a CTE. */
final class Ctes {
    private Ctes() {}

    static long countReferences(Operator root, With.Cte cte) {
        return Operators.findAll(root, CteScan.class).stream()
                .filter(scan -> scan.cte() == cte.id())
                .count();
    }

    static With remove(With with, With.Cte cte) {
        return new With(
                with.recursive(),
                with.ctes().stream().filter(other -> other.id() != cte.id()).toList(),
                with.body());
    }

    /** Removes a CTE from its WITH clause, and replaces each reference to it. */
    static Operator replace(With with, With.Cte cte, Function<CteScan, Operator> replacement) {
        With rest = (With) Operators.rewriteBottomUp(
                remove(with, cte),
                operator -> operator instanceof CteScan scan && scan.cte() == cte.id()
                        ? replacement.apply(scan)
                        : operator);
        return With.create(rest.recursive(), rest.ctes(), rest.body());
    }
}
