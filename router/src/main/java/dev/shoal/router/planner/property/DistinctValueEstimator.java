package dev.shoal.router.planner.property;

import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Estimates the distinct values of the columns of one tree, computed ones included, from the statistics of one shard. */
public final class DistinctValueEstimator {
    /** PostgreSQL's own assumption for an expression without statistics. */
    private static final double DEFAULT_DISTINCT_COUNT = 200;

    /** Functions and operators that keep most different arguments different. */
    private static final Set<String> MOSTLY_INJECTIVE =
            Set.of("lower", "upper", "btrim", "trim", "md5", "concat", "coalesce", "abs", "||", "+", "-", "*");

    private final Metadata metadata;
    private final Map<ColumnId, Scalar> definitions = new HashMap<>();

    /** The distinct values in one shard, and their fraction of its rows. Both are 0 without statistics. */
    public record Estimate(double shardCount, double fraction) {
        static final Estimate UNKNOWN = new Estimate(0, 0);

        Estimate limitTo(double maxCount) {
            return shardCount <= maxCount ? this : new Estimate(maxCount, fraction * maxCount / shardCount);
        }
    }

    public DistinctValueEstimator(Operator root, Metadata metadata) {
        this.metadata = metadata;
        Operators.findAll(root, Project.class).stream()
                .flatMap(project -> project.assignments().stream())
                .filter(assignment -> !assignment.isIdentity())
                .forEach(assignment -> definitions.put(assignment.column(), assignment.expression()));
    }

    public Estimate estimate(ColumnId column) {
        if (column.getTable().isPresent()) {
            return new Estimate(
                    ColumnStatistics.getShardDistinctCount(column, metadata).orElse(0),
                    ColumnStatistics.getDistinctFraction(column, metadata).orElse(0));
        }
        // A repartitioned column is defined in terms of itself.
        Scalar definition = definitions.remove(column);
        if (definition == null) {
            return Estimate.UNKNOWN;
        }
        Estimate estimate = estimate(definition);
        definitions.put(column, definition);
        return estimate;
    }

    private Estimate estimate(Scalar expression) {
        if (expression instanceof Scalar.ColumnRef reference) {
            return estimate(reference.column());
        }
        Estimate largest = expression.operands().stream()
                .map(this::estimate)
                .max(Comparator.comparingDouble(Estimate::fraction))
                .orElse(Estimate.UNKNOWN);
        boolean isInjective = expression instanceof Scalar.Compound call
                && (call.form() == Scalar.Form.RELABEL || MOSTLY_INJECTIVE.contains(call.name()));
        return isInjective ? largest : largest.limitTo(DEFAULT_DISTINCT_COUNT);
    }
}
