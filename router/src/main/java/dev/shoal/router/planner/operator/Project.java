package dev.shoal.router.planner.operator;

import java.util.List;

/** Computes its output columns for each input row, or several rows of them if an expression returns a set. */
public record Project(Operator input, List<Assignment> assignments) implements Operator.Unary {
    /** Keeps only some distinct columns of an operator, in the given order. */
    public static Operator select(Operator input, List<ColumnId> columns) {
        return input.outputs().equals(columns)
                ? input
                : new Project(
                        input, columns.stream().map(Assignment::createIdentity).toList());
    }

    /** Adds columns to those of an operator. */
    public static Operator extend(Operator input, List<Assignment> added) {
        return added.isEmpty()
                ? input
                : new Project(
                        input,
                        Operators.concat(
                                input.outputs().stream()
                                        .map(Assignment::createIdentity)
                                        .toList(),
                                added));
    }

    @Override
    public List<ColumnId> outputs() {
        return Assignment.getColumns(assignments);
    }

    @Override
    public List<Scalar> expressions() {
        return Assignment.getExpressions(assignments);
    }

    @Override
    public Operator map(Mapper mapper) {
        return new Project(mapper.mapInput(input), mapper.mapAssignments(assignments));
    }
}
