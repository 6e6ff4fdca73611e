package dev.shoal.router.planner.operator;

import java.util.List;
import java.util.Set;

/** Adds a column for each window function. Each expression is a {@link Scalar.WindowCall}. */
public record Window(Operator input, List<Assignment> functions) implements Operator.Unary {
    /** Returns, for each function, the columns among its PARTITION BY. */
    public List<Set<ColumnId>> getPartitionColumns() {
        return functions.stream()
                .map(function -> Scalars.getHashedColumns(((Scalar.WindowCall) function.expression()).partition()))
                .toList();
    }

    @Override
    public List<ColumnId> outputs() {
        return Operators.concat(input.outputs(), Assignment.getColumns(functions));
    }

    @Override
    public List<Scalar> expressions() {
        return Assignment.getExpressions(functions);
    }

    @Override
    public Operator map(Mapper mapper) {
        return new Window(mapper.mapInput(input), mapper.mapAssignments(functions));
    }
}
