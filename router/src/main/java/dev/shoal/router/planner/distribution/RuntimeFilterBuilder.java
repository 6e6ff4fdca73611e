package dev.shoal.router.planner.distribution;

import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Equality;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.RowEstimator;
import dev.shoal.router.planner.rule.RuleContext;
import dev.shoal.sql.ast.query.Expression;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Builds a condition from the join keys that a filtered table turns out to have when the query runs. If they are many, their scan
 * stops early and the condition is true for all rows. So a wrong guess at the filter's selectivity costs little.
 */
final class RuntimeFilterBuilder {
    /** Fewer rows are cheaper to move than to filter in a round of their own. */
    private static final long MIN_FILTERED_ROW_COUNT = 100_000;

    private static final long MAX_KEY_COUNT = 100_000;
    private static final int MIN_FILTERED_ROWS_PER_KEY = 20;

    private final RuleContext context;

    /** By the column that has the keys. */
    private final Map<ColumnId, Optional<Intermediate>> keyArrays = new HashMap<>();

    RuntimeFilterBuilder(RuleContext context) {
        this.context = context;
    }

    /**
     * Returns a condition on {@code equality.left()} that holds for each of {@code filteredRows} that matches one of {@code
     * partnerRows}; empty if it would not pay.
     *
     * @param signature marks the subquery of the condition
     */
    Optional<Scalar> build(Operator filteredRows, Equality equality, Operator partnerRows, Object signature) {
        double rowCount =
                new RowEstimator(context.getMetadata(), result -> Optional.empty()).estimateRows(filteredRows);
        if (rowCount < MIN_FILTERED_ROW_COUNT || !equality.right().isPartitionable()) {
            return Optional.empty();
        }
        long maxKeyCount = Math.min(MAX_KEY_COUNT, (long) rowCount / MIN_FILTERED_ROWS_PER_KEY);
        return keyArrays
                .computeIfAbsent(
                        equality.right(),
                        key -> collectKeys(Operators.copy(Project.select(partnerRows, List.of(key))), maxKeyCount))
                .map(keyArray -> {
                    IntermediateScan array = new IntermediateScan(keyArray);
                    Scalar element = new Scalar.Compound(
                            Scalar.Form.CALL,
                            "unnest",
                            List.of("pg_catalog.unnest(", ")"),
                            List.of(array.outputs().getFirst().toScalar()),
                            new Scalar.Traits(false, true, null));
                    IntermediateScan flag = new IntermediateScan(keyArray);
                    return Scalars.format(
                            "{0} OR {1}",
                            new Scalar.Subquery(
                                    Expression.Subquery.Kind.SCALAR,
                                    Project.select(flag, List.of(flag.outputs().getLast()))),
                            Scalars.createIn(
                                    List.of(equality.left()),
                                    new Scalar.Subquery(
                                            Expression.Subquery.Kind.SET,
                                            new Project(array, List.of(Assignment.create("key", element))),
                                            signature)));
                });
    }

    /** Returns one row: the keys as an array unless they are too many, and whether they are. */
    private Optional<Intermediate> collectKeys(Operator keys, long maxKeyCount) {
        Operator planned = Project.select(context.plan(keys), keys.outputs());
        Operator firstKeys = new Limit(
                new Exchange(planned, Exchange.Kind.SHARD_UNION, ""),
                Scalars.createInteger(maxKeyCount + 1),
                null,
                false);
        List<Assignment> fields = List.of(
                Assignment.create(
                        "keys",
                        Scalars.format(
                                "CASE WHEN count(*) <= " + maxKeyCount + " THEN array_agg({0}) END", keys.outputs())),
                Assignment.create("overflow", Scalars.concat("count(*) > " + maxKeyCount)));
        return context.merge(firstKeys)
                .map(rows -> new Aggregate(rows, List.of(), null, fields))
                .filter(row -> context.getTypes().canTransfer(row, true))
                .map(row -> context.getSteps().buildIntermediate(row, "a runtime filter of a join"));
    }
}
