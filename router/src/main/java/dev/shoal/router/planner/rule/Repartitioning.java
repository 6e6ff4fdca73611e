package dev.shoal.router.planner.rule;

import dev.shoal.catalog.Colocation;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.property.DistinctValueEstimator;
import dev.shoal.router.planner.property.RowEstimator;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Decides when the workers, and not the coordinator's one process, should finish a grouping or a window. */
final class Repartitioning {
    /** For fewer rows, the second pass through the router costs more than the parallel work saves. */
    private static final double MIN_ROW_COUNT = 200_000;

    /** With fewer values, the shard groups would get very unequal shares. */
    private static final double MIN_DISTINCT_COUNT = 1000;

    /** The combinations of several keys from which the partial rows are many. */
    private static final double MIN_COMBINATION_COUNT = 100_000;

    private Repartitioning() {}

    /**
     * Returns the candidate with the most distinct values, if repartitioning by it pays.
     *
     * @param isReduced whether each task sends only one row for each combination of the candidates
     */
    static Optional<ColumnId> chooseKey(
            Operator input, Collection<ColumnId> candidates, boolean isReduced, RuleContext context) {
        double rowCount = candidates.isEmpty()
                ? 0
                : new RowEstimator(context.getMetadata(), result -> Optional.empty()).estimateRows(input);
        if (rowCount < MIN_ROW_COUNT) {
            return Optional.empty();
        }
        DistinctValueEstimator estimator = new DistinctValueEstimator(input, context.getMetadata());
        double combinationCount = candidates.stream()
                .mapToDouble(column -> Math.max(1, estimator.estimate(column).shardCount()))
                .reduce(1, (product, count) -> product * count);
        double minCount = isReduced && combinationCount < MIN_COMBINATION_COUNT ? MIN_ROW_COUNT : MIN_DISTINCT_COUNT;
        return candidates.stream()
                .filter(column -> rowCount * estimator.estimate(column).fraction() >= minCount)
                .filter(column -> withType(column, input, context).isPartitionable())
                .max(Comparator.comparingDouble(
                        column -> estimator.estimate(column).fraction()));
    }

    /** A computed key has no hash, so it travels as a column whose type is declared. */
    static Optional<Operator> create(Operator planned, ColumnId key, Colocation colocation, RuleContext context) {
        if (!context.getTypes().canTransfer(planned, true)) {
            return Optional.empty();
        }
        ColumnId typedKey = withType(key, planned, context);
        Operator rows = new Exchange(
                renameColumn(planned, key, typedKey),
                Exchange.Kind.REPARTITION,
                List.of(typedKey),
                colocation,
                "there are many groups");
        return Optional.of(renameColumn(rows, typedKey, key));
    }

    private static ColumnId withType(ColumnId column, Operator input, RuleContext context) {
        return column.getHash().isPresent()
                ? column
                : ColumnId.createTyped(
                        column.getName(),
                        context.getTypes()
                                .getTypesOf(List.of(column.toScalar()), input)
                                .getFirst()
                                .declaration());
    }

    private static Operator renameColumn(Operator input, ColumnId oldColumn, ColumnId newColumn) {
        return oldColumn == newColumn
                ? input
                : new Project(
                        input,
                        input.outputs().stream()
                                .map(column ->
                                        new Assignment(column == oldColumn ? newColumn : column, column.toScalar()))
                                .toList());
    }
}
