package dev.shoal.router.planner.operator;

import java.util.List;

/** A VALUES list, or the one row without columns that a SELECT without FROM reads. */
public record Values(List<List<Scalar>> rows, List<ColumnId> outputs) implements Operator {
    public static Values createSingleRow() {
        return new Values(List.of(List.of()), List.of());
    }

    @Override
    public List<Scalar> expressions() {
        return rows.stream().flatMap(List::stream).toList();
    }

    @Override
    public Operator map(Mapper mapper) {
        return new Values(rows.stream().map(mapper::mapScalars).toList(), mapper.mapColumns(outputs));
    }
}
