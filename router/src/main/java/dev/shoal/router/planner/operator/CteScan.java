package dev.shoal.router.planner.operator;

import java.util.List;

/** Reads all columns of a CTE that a {@link With} above defines. */
public record CteScan(With.CteId cte, List<ColumnId> outputs) implements Operator {
    @Override
    public Operator map(Mapper mapper) {
        return new CteScan(cte, mapper.mapColumns(outputs));
    }
}
