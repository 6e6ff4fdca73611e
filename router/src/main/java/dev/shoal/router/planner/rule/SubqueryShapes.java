package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.sql.ast.query.Expression;

/** Recognizes the subqueries that PostgreSQL turns into joins. */
public final class SubqueryShapes {
    private SubqueryShapes() {}

    /** Whether a conjunct is EXISTS or NOT EXISTS. */
    public static boolean isExistsConjunct(Scalar conjunct) {
        Scalar positive = conjunct instanceof Scalar.Compound not && not.form() == Scalar.Form.NOT
                ? not.operands().getFirst()
                : conjunct;
        return positive instanceof Scalar.Subquery subquery && subquery.kind() == Expression.Subquery.Kind.EXISTS;
    }
}
