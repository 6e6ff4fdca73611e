package dev.shoal.router.planner.operator;

import java.util.List;

/** An output column and the expression that computes it. */
public record Assignment(ColumnId column, Scalar expression) {
    /** Creates the assignment that passes an input column on. */
    public static Assignment createIdentity(ColumnId column) {
        return new Assignment(column, column.toScalar());
    }

    /** Creates a new column for an expression. */
    public static Assignment create(String name, Scalar expression) {
        return new Assignment(ColumnId.createFor(name, expression), expression);
    }

    public boolean isIdentity() {
        return expression instanceof Scalar.ColumnRef reference && reference.column() == column;
    }

    public static List<ColumnId> getColumns(List<Assignment> assignments) {
        return assignments.stream().map(Assignment::column).toList();
    }

    public static List<Scalar> getExpressions(List<Assignment> assignments) {
        return assignments.stream().map(Assignment::expression).toList();
    }
}
