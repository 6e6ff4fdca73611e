package dev.shoal.router.planner.fragment;

import dev.shoal.catalog.ReferenceTable;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.FunctionScan;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.property.RowEstimator;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * Raises PostgreSQL's row estimate of the join inputs for which it lacks statistics. An estimate that is too low makes it choose
 * nested loops, whose cost is quadratic; one that is too high costs at most a scan.
 */
final class EstimatePadding {
    /** PostgreSQL assumes this many distinct values in a column without statistics, such as one of a UNION ALL of shards. */
    private static final int DEFAULT_DISTINCT_COUNT = 200;

    private static final int INTERMEDIATE_FACTOR = 10;

    /** An intermediate result with fewer rows is best joined by index lookups. */
    private static final int MIN_PADDED_ROW_COUNT = 100;

    /** The estimate of a single join decides no later one. */
    private static final int MIN_JOIN_COUNT = 2;

    private final Metadata metadata;
    private final RowEstimator estimator;

    EstimatePadding(Metadata metadata, RowEstimator estimator) {
        this.metadata = metadata;
        this.estimator = estimator;
    }

    /** A join with a reference table of n rows keeps 1/n of all pairs, not 1/200, so a smaller table is estimated at 200 rows. */
    Operator padSmallTables(Operator fragment) {
        return padJoinInputs(
                fragment,
                input -> getSource(input) instanceof Scan scan
                                && scan.table().getRelation() instanceof ReferenceTable table
                        ? DEFAULT_DISTINCT_COUNT
                                / Math.max(1, metadata.getSize(table).rowCount())
                        : 1);
    }

    /** PostgreSQL would no longer evaluate an expression that can fail after the join, if it were inside the padding. */
    private static Operator getSource(Operator input) {
        boolean isTransparent = input instanceof Filter
                || (input instanceof Project && input.expressions().stream().allMatch(Scalars::cannotFail));
        return isTransparent ? getSource(input.inputs().getFirst()) : input;
    }

    /** The rows of an intermediate result have usually passed filters that PostgreSQL counts again for the tables it joins. */
    Operator padIntermediates(Operator fragment) {
        return padJoinInputs(
                fragment,
                input -> getSource(input) instanceof IntermediateScan scan
                                && !(scan.intermediate().source() instanceof Step.Supplied)
                                && scan.intermediate().lookedUpBy().isEmpty()
                                && estimator.estimateRows(scan) >= MIN_PADDED_ROW_COUNT
                        ? INTERMEDIATE_FACTOR
                        : 1);
    }

    private static Operator padJoinInputs(Operator fragment, ToLongFunction<Operator> factors) {
        return Operators.findAll(fragment, Join.class).size() < MIN_JOIN_COUNT || StepBuilder.locksRows(fragment)
                ? fragment
                : padTree(fragment, factors);
    }

    /** A subquery or a lateral input may run for each outer row, and is left as it is. */
    private static Operator padTree(Operator operator, ToLongFunction<Operator> factors) {
        return operator.mapInputs(input -> {
            if (!Operators.getFreeColumns(input).isEmpty()) {
                return input;
            }
            long factor = operator instanceof Join ? factors.applyAsLong(input) : 1;
            return factor > 1 ? multiplyEstimate(input, factor) : padTree(input, factors);
        });
    }

    /** Joins one row that PostgreSQL estimates as {@code factor} rows: it takes an opaque condition to keep half of its input. */
    private static Operator multiplyEstimate(Operator input, long factor) {
        ColumnId number = ColumnId.createUntyped("number");
        Operator series = new FunctionScan(
                "padding",
                Scalars.createCall("pg_catalog.generate_series", "1", Long.toString(2 * factor)),
                null,
                List.of(number));
        Operator oneRow = new Filter(
                series,
                List.of(Scalars.createGuarded(Scalars.concat(number, " OPERATOR(pg_catalog.=) 1"), Scalars.TRUE)));
        return Limit.createBarrier(
                Project.select(new Join(Join.Kind.INNER, oneRow, input, List.of()), input.outputs()));
    }
}
