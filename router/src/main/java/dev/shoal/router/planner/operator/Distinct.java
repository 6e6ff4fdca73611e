package dev.shoal.router.planner.operator;

import java.util.List;

/**
 * Keeps the first row, by {@code order}, of each group of rows with equal {@code on} columns.
 *
 * @param on empty for a plain DISTINCT, which compares all columns
 * @param order references to columns, starting with those of {@code on}; or empty
 */
public record Distinct(Operator input, List<ColumnId> on, List<SortKey> order) implements Operator.Unary {
    public Distinct(Operator input) {
        this(input, List.of(), List.of());
    }

    public List<ColumnId> getComparedColumns() {
        return on.isEmpty() ? input.outputs() : on;
    }

    @Override
    public List<Scalar> expressions() {
        return SortKey.getExpressions(order);
    }

    @Override
    public Operator map(Mapper mapper) {
        return new Distinct(mapper.mapInput(input), mapper.mapColumns(on), SortKey.mapAll(order, mapper::mapScalar));
    }
}
