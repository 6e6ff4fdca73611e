package dev.shoal.router.planner.analyzer;

import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.With;
import java.util.List;
import java.util.function.IntFunction;

/** A query as an operator tree, with the name of each output column. */
public record AnalyzedQuery(Operator operator, List<String> names) {
    /** Whether an output column is a string or NULL whose type depends on where the query is used. */
    public boolean hasUntypedOutputs() {
        return !Operators.isSame(castUntypedOutputs(index -> "").operator, operator);
    }

    /** Gives such columns the type that PostgreSQL does outside set operations and INSERT. */
    public AnalyzedQuery castUntypedOutputsToText() {
        return castUntypedOutputs(index -> "pg_catalog.text");
    }

    /** @param types gives, as SQL, the type for the untyped output column at an index */
    public AnalyzedQuery castUntypedOutputs(IntFunction<String> types) {
        return new AnalyzedQuery(castUntyped(operator, operator.outputs(), types), names);
    }

    private static Operator castUntyped(Operator operator, List<ColumnId> outputs, IntFunction<String> types) {
        if (operator instanceof Project project
                && project.assignments().stream().anyMatch(each -> isUntyped(each, outputs))) {
            return new Project(
                    project.input(),
                    project.assignments().stream()
                            .map(each -> isUntyped(each, outputs)
                                    ? new Assignment(
                                            each.column(),
                                            Scalars.createCast(
                                                    each.expression(), types.apply(outputs.indexOf(each.column()))))
                                    : each)
                            .toList());
        } else if (operator instanceof With with) {
            Operator body = castUntyped(with.body(), outputs, types);
            return Operators.isSame(body, with.body()) ? with : new With(with.recursive(), with.ctes(), body);
        } else if (operator instanceof Operator.Unary unary) {
            Operator input = castUntyped(unary.input(), outputs, types);
            return Operators.isSame(input, unary.input()) ? unary : unary.withInput(input);
        }
        return operator;
    }

    private static boolean isUntyped(Assignment assignment, List<ColumnId> outputs) {
        return assignment.expression() instanceof Scalar.Constant constant
                && constant.isUntyped()
                && outputs.contains(assignment.column());
    }
}
