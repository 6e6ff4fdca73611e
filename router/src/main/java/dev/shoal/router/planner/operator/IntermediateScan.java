package dev.shoal.router.planner.operator;

import dev.shoal.router.plan.Intermediate;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads an intermediate result that has been planned already, or whose rows a write supplies.
 *
 * @param fields the field that each of {@code outputs} comes from
 * @param partitionKey the column whose hash partitions the rows, if {@code intermediate} is partitioned by one
 */
public record IntermediateScan(
        Intermediate intermediate,
        List<Intermediate.Field> fields,
        List<ColumnId> outputs,
        @Nullable ColumnId partitionKey)
        implements Operator {
    public IntermediateScan(Intermediate intermediate, List<ColumnId> outputs) {
        this(intermediate, intermediate.columns(), outputs, null);
    }

    /** Reads all fields, as new columns. */
    public IntermediateScan(Intermediate intermediate) {
        this(
                intermediate,
                intermediate.columns().stream()
                        .map(field -> ColumnId.createTyped(field.column().name(), field.column()))
                        .toList());
    }

    @Override
    public Operator map(Mapper mapper) {
        return new IntermediateScan(
                intermediate,
                fields,
                mapper.mapColumns(outputs),
                partitionKey == null ? null : mapper.mapColumn(partitionKey));
    }
}
