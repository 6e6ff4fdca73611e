package dev.shoal.router.planner.operator;

import java.util.List;

/**
 * Changes the rows of {@code target} that its input produces.
 *
 * @param input the scan of {@code target} under filters and joins
 * @param expressions all that the statement computes for a row: new values, WHEN conditions, RETURNING
 */
public record Modify(Operator input, TableInstance target, Command command, List<Scalar> expressions)
        implements Operator.Unary {
    public enum Command {
        INSERT,
        UPDATE,
        DELETE,
        /** Its input is a join that has the scan of the target as one side. */
        MERGE
    }

    @Override
    public List<ColumnId> outputs() {
        return List.of();
    }

    @Override
    public Operator map(Mapper mapper) {
        return new Modify(mapper.mapInput(input), target, command, mapper.mapScalars(expressions));
    }
}
