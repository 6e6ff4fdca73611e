package dev.shoal.router.planner.distribution;

import static java.util.Objects.requireNonNull;

import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.property.Distribution;
import dev.shoal.router.planner.property.Keys;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.property.Restrictions;
import dev.shoal.router.planner.rule.SubqueryShapes;
import dev.shoal.sql.ast.query.Expression;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Ensures that a subquery, evaluated in the shard group of its outer row, finds all the rows that it needs there. */
final class SubqueryPlanner {
    /** The cost of a broadcast of up to this many bytes is negligible. */
    private static final long SMALL_BYTES = 4 << 20;

    private final ExchangePlanner planner;
    private final PropertyDeriver properties;

    SubqueryPlanner(ExchangePlanner planner) {
        this.planner = planner;
        this.properties = planner.getProperties();
    }

    /**
     * Returns {@code operator} with its expressions planned for the shards; empty if one needs the coordinator.
     *
     * @param outer the tree whose rows the expressions are evaluated for
     */
    Optional<Operator> planExpressions(Operator operator, Operator outer, Distribution.Partitioned partitioning) {
        IdentityHashMap<Scalar, Scalar> planned = new IdentityHashMap<>();
        for (Scalar expression : operator.expressions()) {
            Optional<Scalar> result = planExpression(
                    expression, operator instanceof Filter || operator instanceof Join, outer, partitioning);
            if (result.isEmpty()) {
                return Optional.empty();
            }
            planned.put(expression, result.get());
        }
        return Optional.of(operator.mapExpressions(expression -> planned.getOrDefault(expression, expression)));
    }

    Optional<Scalar> planExpression(
            Scalar expression, boolean isConjunct, Operator outer, Distribution.Partitioned partitioning) {
        if (!PropertyDeriver.isShippable(expression)) {
            return Optional.empty();
        } else if (isConjunct && isColocatedSemiJoin(expression, partitioning)) {
            return Optional.of(Scalars.mapSubqueries(expression, subquery -> planExactly(subquery.query())));
        }
        boolean isJoined = isConjunct && SubqueryShapes.isExistsConjunct(expression);
        IdentityHashMap<Scalar.Subquery, Operator> planned = new IdentityHashMap<>();
        for (Scalar.Subquery subquery : Scalars.getSubqueries(List.of(expression))) {
            Optional<Operator> query = properties.isSelfContained(subquery.query())
                    ? planUncorrelated(subquery)
                    : new Correlated(subquery.query(), outer, partitioning, isJoined)
                            .plan(subquery.query(), getDistinguishedColumns(subquery));
            if (query.isEmpty()) {
                return Optional.empty();
            }
            planned.put(subquery, Project.select(query.get(), subquery.query().outputs()));
        }
        return Optional.of(Scalars.mapSubqueries(expression, subquery -> requireNonNull(planned.get(subquery))));
    }

    Optional<Operator> planLateral(Operator lateral, Operator outer, Distribution.Partitioned partitioning) {
        return new Correlated(lateral, outer, partitioning, false).plan(lateral, null);
    }

    private Operator planExactly(Operator query) {
        return Project.select(planner.plan(query), query.outputs());
    }

    /** As a conjunct, {@code key IN (SELECT key ...)} need not distinguish false from NULL, so one shard's rows are enough. */
    private boolean isColocatedSemiJoin(Scalar conjunct, Distribution.Partitioned outer) {
        if (!(conjunct instanceof Scalar.Compound in
                && in.is(Scalar.Form.ANY, "=")
                && in.operands().getLast() instanceof Scalar.Subquery subquery
                && subquery.kind() == Expression.Subquery.Kind.SET
                && !Scalars.hasSubquery(in.operands().getFirst())
                && properties.isSelfContained(subquery.query()))) {
            return false;
        }
        List<Scalar> tested = Scalars.getFields(in.operands().getFirst());
        List<ColumnId> outputs = subquery.query().outputs();
        Distribution.Partitioned inner =
                planner.getPartitioning(subquery.query()).orElse(null);
        return inner != null
                && inner.isColocatedWith(outer.colocation())
                && tested.size() == outputs.size()
                && IntStream.range(0, tested.size()).anyMatch(i -> {
                    ColumnId column = Scalars.getHashedColumn(tested.get(i));
                    return column != null
                            && outer.keys().contains(column)
                            && inner.keys().contains(outputs.get(i))
                            && column.hashesLike(outputs.get(i));
                });
    }

    /** Computes a subquery once for all nodes, cut down to the rows that can matter. A second row is what fails a scalar one. */
    Optional<Operator> planUncorrelated(Scalar.Subquery subquery) {
        Operator query = subquery.query();
        Operator planned = planExactly(query);
        Distribution distribution = properties.getDistribution(planned);
        if (distribution instanceof Distribution.Replicated) {
            return Optional.of(planned);
        }
        Operator reduced = Keys.isUnique(query, List.of())
                ? planned
                : switch (subquery.kind()) {
                    case EXISTS -> new Limit(planned, Scalars.createInteger(1), null, false);
                    case SCALAR -> new Limit(planned, Scalars.createInteger(2), null, false);
                    case SET -> removeDuplicates(planned, query.outputs());
                    case ARRAY, JSON_ARRAY -> planned;
                };
        return planner.broadcast(reduced, "a subquery is computed first");
    }

    /** Returns some columns of a planned tree, with fewer duplicates if no expression can distinguish those. */
    Operator removeDuplicates(Operator planned, List<ColumnId> columns) {
        Operator selected = Project.select(planned, columns);
        if (columns.isEmpty()
                || !columns.stream().allMatch(ColumnId::isEqualityExact)
                || Keys.isUnique(planned, columns)) {
            return selected;
        }
        return new Distinct(
                StepBuilder.getColocation(planned).isPresent()
                        ? new Exchange(selected, Exchange.Kind.SHARD_UNION, "")
                        : selected);
    }

    /** Returns the columns of a subquery that matter if the number of equal rows does not; else null. */
    @Nullable
    Set<ColumnId> getDistinguishedColumns(Scalar.Subquery subquery) {
        return subquery.kind() == Expression.Subquery.Kind.EXISTS
                        && !properties.getEffects(subquery.query()).isVolatile()
                ? Set.of()
                : null;
    }

    /** Returns {@link #getDistinguishedColumns} for the inputs of an operator, given those of the operator. */
    static @Nullable Set<ColumnId> passDown(Operator operator, @Nullable Set<ColumnId> distinguished) {
        if (distinguished == null
                || !(operator instanceof Filter || operator instanceof Project || operator instanceof Join)) {
            return null;
        }
        Set<ColumnId> columns = Scalars.getColumns(operator.expressions());
        columns.addAll(distinguished);
        operator.inputs().forEach(input -> columns.addAll(Operators.getFreeColumns(input)));
        return columns;
    }

    /**
     * Plans one correlated subquery. A table stays where it is if only its rows with the outer row's key matter. Any other part
     * is moved, provided that PostgreSQL will join it: otherwise it would be scanned whole for each outer row.
     */
    private final class Correlated {
        private final Restrictions restrictions;
        private final Operator outer;
        private final Distribution.Partitioned partitioning;
        private final boolean isJoined;

        /** The target of a write cannot go to the coordinator, so all else comes to it. */
        private final boolean atAnyCost;

        Correlated(Operator query, Operator outer, Distribution.Partitioned partitioning, boolean isJoined) {
            this.restrictions = new Restrictions(query);
            this.outer = outer;
            this.partitioning = partitioning;
            this.isJoined = isJoined;
            this.atAnyCost = JoinPlanner.hasTarget(List.of(outer));
        }

        Optional<Operator> plan(Operator operator, @Nullable Set<ColumnId> distinguished) {
            boolean needsCoordinator = properties.getCoordinatorOnlyInNode(operator) != null;
            if (properties.isSelfContained(operator)) {
                if (properties.getDistribution(operator) instanceof Distribution.Replicated) {
                    return Optional.of(operator);
                }
                boolean descends = !needsCoordinator
                        && (Operators.findAll(operator, Scan.class).stream().anyMatch(this::isInPlace)
                                || !JoinGraph.flatten(operator).isConnected());
                if (!descends) {
                    return move(operator, distinguished);
                }
            }
            return needsCoordinator ? Optional.empty() : planChildren(operator, distinguished);
        }

        private Optional<Operator> planChildren(Operator operator, @Nullable Set<ColumnId> distinguished) {
            IdentityHashMap<Operator, Operator> planned = new IdentityHashMap<>();
            IdentityHashMap<Operator, Optional<Operator>> results = new IdentityHashMap<>();
            operator.inputs().forEach(input -> results.put(input, plan(input, passDown(operator, distinguished))));
            for (Scalar.Subquery subquery : Scalars.getSubqueries(operator.expressions())) {
                Operator query = subquery.query();
                results.put(
                        query,
                        (properties.isSelfContained(query)
                                        ? planUncorrelated(subquery)
                                        : plan(query, getDistinguishedColumns(subquery)))
                                .map(result -> Project.select(result, query.outputs())));
            }
            results.forEach((child, result) -> result.ifPresent(present -> planned.put(child, present)));
            return planned.size() < results.size()
                    ? Optional.empty()
                    : Optional.of(planner.withPlannedInputs(operator, input -> requireNonNull(planned.get(input)))
                            .mapExpressions(expression -> Scalars.mapSubqueries(
                                    expression, subquery -> requireNonNull(planned.get(subquery.query())))));
        }

        private boolean isInPlace(Scan scan) {
            return scan.table()
                            .getDistributedTable()
                            .filter(table -> partitioning.isColocatedWith(table.colocation()))
                            .isPresent()
                    && !Collections.disjoint(
                            restrictions.getEqualityClosure(
                                    scan.table().getDistributionColumn().orElseThrow()),
                            partitioning.keys());
        }

        private Optional<Operator> move(Operator operator, @Nullable Set<ColumnId> distinguished) {
            boolean hasFewRows =
                    Keys.isUnique(operator, List.of()) || operator instanceof Limit || operator instanceof Values;
            if (!isJoined
                    && !atAnyCost
                    && !hasFewRows
                    && !Operators.findAll(operator, Scan.class).isEmpty()) {
                return Optional.empty();
            }
            Operator planned = planner.plan(planner.getReducer().reduce(operator, false));
            Operator rows = distinguished == null
                    ? planned
                    : removeDuplicates(
                            planned,
                            operator.outputs().stream()
                                    .filter(distinguished::contains)
                                    .toList());
            for (ColumnId column : rows.outputs()) {
                if (column.isPartitionable()
                        && operator.outputs().contains(column)
                        && !Collections.disjoint(restrictions.getEqualColumns(column), partitioning.keys())) {
                    return planner.repartition(rows, column, partitioning.colocation(), "");
                }
            }
            long bytes = atAnyCost || hasFewRows ? 0 : planner.estimateBytes(operator);
            return bytes > SMALL_BYTES
                            && bytes * JoinPlanner.getBroadcastCost(partitioning.colocation())
                                    > 2 * (bytes + planner.estimateBytes(outer))
                    ? Optional.empty()
                    : planner.broadcast(rows, "a subquery is not correlated by the distribution column");
        }
    }
}
