package dev.shoal.router.planner.operator;

import java.util.List;

/** Replacements for the direct parts of an operator. Each method returns its argument unless it is overridden. */
public interface Mapper {
    default Operator mapInput(Operator input) {
        return input;
    }

    default Scalar mapScalar(Scalar expression) {
        return expression;
    }

    /** Maps a column that the operator defines, or names outside an expression. */
    default ColumnId mapColumn(ColumnId column) {
        return column;
    }

    default List<Scalar> mapScalars(List<Scalar> expressions) {
        return expressions.stream().map(this::mapScalar).toList();
    }

    default List<ColumnId> mapColumns(List<ColumnId> columns) {
        return columns.stream().map(this::mapColumn).toList();
    }

    default List<Assignment> mapAssignments(List<Assignment> assignments) {
        return assignments.stream()
                .map(assignment -> new Assignment(mapColumn(assignment.column()), mapScalar(assignment.expression())))
                .toList();
    }
}
