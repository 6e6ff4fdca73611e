package dev.shoal.router.planner.operator;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Groups rows. Without {@code keys} and {@code sets} it returns one row, also for empty input.
 *
 * @param keys the input columns of all grouping sets
 * @param sets null for a plain GROUP BY
 * @param aggregates each is GROUPING, or an expression in which only aggregate calls read input columns
 */
public record Aggregate(
        Operator input, List<ColumnId> keys, @Nullable GroupingSets sets, List<Assignment> aggregates)
        implements Operator.Unary {
    /**
     * @param clause what follows GROUP BY, with references to keys as its operands
     * @param commonKeys keys that every set has
     */
    public record GroupingSets(Scalar clause, List<ColumnId> commonKeys) {}

    /** Returns the keys that every group is grouped by. */
    public List<ColumnId> getCommonKeys() {
        return sets == null ? keys : sets.commonKeys;
    }

    @Override
    public List<ColumnId> outputs() {
        return Operators.concat(keys, Assignment.getColumns(aggregates));
    }

    @Override
    public List<Scalar> expressions() {
        return Assignment.getExpressions(aggregates);
    }

    @Override
    public Operator map(Mapper mapper) {
        return new Aggregate(
                mapper.mapInput(input),
                mapper.mapColumns(keys),
                sets == null
                        ? null
                        : new GroupingSets(mapper.mapScalar(sets.clause), mapper.mapColumns(sets.commonKeys)),
                mapper.mapAssignments(aggregates));
    }
}
