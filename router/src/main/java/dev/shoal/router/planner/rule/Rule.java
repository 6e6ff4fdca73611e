package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.Optional;

/** A rewrite that does not depend on where rows are. Its comment states when it is valid. */
interface Rule {
    /** Returns an equivalent tree with the same output columns, to which this rule does not apply again; or nothing. */
    Optional<Operator> apply(Operator operator, PropertyDeriver properties);
}
