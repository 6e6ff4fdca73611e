package dev.shoal.router.planner.property;

import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.CteScan;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.FunctionScan;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.operator.With;
import dev.shoal.sql.ast.query.Query;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * Estimates the rows of an operator over all shards, from the sizes of tables, their keys and fixed selectivities. Shell tables
 * have no column statistics.
 */
public final class RowEstimator {
    private static final double EQUALITY_SELECTIVITY = 0.05;
    private static final double DEFAULT_SELECTIVITY = 1.0 / 3;

    /** The fraction of rows that start a new group. */
    private static final double GROUP_FRACTION = 0.1;

    private static final double FUNCTION_ROWS = 100;

    private final Metadata metadata;
    private final Function<Intermediate, Optional<Operator>> sources;
    private final IdentityHashMap<Operator, Double> estimates = new IdentityHashMap<>();

    /** @param sources gives the tree that computes an intermediate result */
    public RowEstimator(Metadata metadata, Function<Intermediate, Optional<Operator>> sources) {
        this.metadata = metadata;
        this.sources = sources;
    }

    /** Returns at least 1. */
    public double estimateRows(Operator operator) {
        Double known = estimates.get(operator);
        if (known == null) {
            known = Math.max(1, derive(operator));
            estimates.put(operator, known);
        }
        return known;
    }

    private double derive(Operator operator) {
        return switch (operator) {
            case Scan scan ->
                (double) metadata.getSize(scan.table().getRelation()).rowCount();
            case IntermediateScan scan ->
                sources.apply(scan.intermediate()).map(this::estimateRows).orElse(1.0);
            case Values values -> values.rows().size();
            case FunctionScan scan -> FUNCTION_ROWS;
            case CteScan scan -> FUNCTION_ROWS;
            case With with -> estimateRows(with.body());
            case SetOperation operation ->
                operation.kind() == Query.SetOperation.Kind.UNION
                        ? operation.inputs().stream()
                                .mapToDouble(this::estimateRows)
                                .sum()
                        : estimateRows(operation.inputs().getFirst());
            case Join join -> estimateJoin(join);
            case Filter filter -> estimateFilter(filter);
            case Aggregate aggregate ->
                aggregate.keys().isEmpty() ? 1 : estimateGroups(aggregate.input(), aggregate.keys());
            case Distinct distinct -> estimateGroups(distinct.input(), distinct.getComparedColumns());
            case Limit limit
            when limit.count() instanceof Scalar.Constant count && count.kind() == Scalar.Constant.Kind.INTEGER ->
                Math.min(estimateRows(limit.input()), Double.parseDouble(count.value()));
            case Operator.Unary unary -> estimateRows(unary.input());
        };
    }

    /** The rows of an intermediate result are taken to be grouped already. */
    private double estimateGroups(Operator input, List<ColumnId> keys) {
        boolean isGrouped = Keys.isUnique(input, keys)
                || (input instanceof IntermediateScan scan
                        && sources.apply(scan.intermediate())
                                .filter(source -> Keys.isUnique(source, source.outputs()))
                                .isPresent());
        return estimateRows(input) * (isGrouped ? 1 : GROUP_FRACTION);
    }

    private double estimateFilter(Filter filter) {
        Set<ColumnId> fixed = new HashSet<>();
        double selectivity = 1;
        for (Scalar conjunct : filter.conjuncts()) {
            boolean isEquality = conjunct instanceof Scalar.Compound equals && equals.is(Scalar.Form.OPERATOR, "=");
            selectivity *= isEquality ? EQUALITY_SELECTIVITY : DEFAULT_SELECTIVITY;
            Set<ColumnId> columns = Scalars.getColumns(conjunct);
            columns.retainAll(filter.outputs());
            if (isEquality && columns.size() == 1) {
                fixed.addAll(Scalars.getHashedColumns(conjunct.operands()));
            }
        }
        return Keys.isUnique(filter.input(), fixed) ? 1 : estimateRows(filter.input()) * selectivity;
    }

    /** An equality is taken to be a foreign key of the larger side. */
    private double estimateJoin(Join join) {
        double left = estimateRows(join.left());
        double right = estimateRows(join.right());
        boolean hasEquality = join.conjuncts().stream()
                .anyMatch(
                        conjunct -> conjunct instanceof Scalar.Compound equals && equals.is(Scalar.Form.OPERATOR, "="));
        double matches = hasEquality || join.isLateral()
                ? Math.max(left, right)
                : left * right * Math.pow(DEFAULT_SELECTIVITY, join.conjuncts().size());
        return join.kind().preservesLeft() ? Math.max(left, matches) : matches;
    }
}
