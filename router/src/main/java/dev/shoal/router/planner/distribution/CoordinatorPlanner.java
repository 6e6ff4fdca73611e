package dev.shoal.router.planner.distribution;

import dev.shoal.router.planner.operator.Assignment;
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
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.SortKey;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.operator.With;
import dev.shoal.router.planner.property.Distribution;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.property.Restrictions;
import dev.shoal.router.planner.rule.SubqueryShapes;
import dev.shoal.sql.ShoalException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Plans an operator that the shards do not evaluate. Each largest self-contained part below it is still planned by itself. */
final class CoordinatorPlanner {
    private final ExchangePlanner planner;
    private final PropertyDeriver properties;

    CoordinatorPlanner(ExchangePlanner planner) {
        this.planner = planner;
        this.properties = planner.getProperties();
    }

    /** Returns a self-contained operator over inputs that are not partitioned. */
    Operator plan(Operator operator) {
        if (operator instanceof Scan scan && scan.table().getDistributedTable().isPresent()) {
            throw scan.sample() == null
                    ? ShoalException.refuse(
                            "the arrays of " + scan.table().getAlias()
                                    + " cannot be moved between nodes while array_nulls is off",
                            "SET array_nulls = on.")
                    : ShoalException.refuse(
                            "the TABLESAMPLE clause of " + scan.table().getAlias()
                                    + " must be evaluated on the coordinator",
                            "Compute its arguments first, and pass them as parameters.");
        }
        Exchange.Kind kind =
                switch (operator) {
                    case Sort sort -> Exchange.Kind.MERGE;
                    case Limit limit -> Exchange.Kind.MERGE;
                    case Distinct distinct -> Exchange.Kind.MERGE;
                    case Filter filter -> Exchange.Kind.FALLBACK;
                    case Join join -> Exchange.Kind.FALLBACK;
                    case With with -> Exchange.Kind.FALLBACK;
                    default -> Exchange.Kind.GATHER;
                };
        Operator planned =
                planChildren(operator, kind, kind == Exchange.Kind.MERGE ? "" : getReason(operator), null, null);
        return Scalar.Traits.SEEDED_RANDOM.equals(properties.getCoordinatorOnlyInNode(operator))
                ? planned.mapInputs(input -> input instanceof Exchange ? sortByText(input) : input)
                : planned;
    }

    /** Rows arrive from the workers in any order, and a seed is to give each of them the same number every time. */
    private static Operator sortByText(Operator input) {
        Assignment text = Assignment.create("", Scalars.format("ROW({0})::text COLLATE \"C\"", input.outputs()));
        return new Sort(
                Project.extend(input, List.of(text)),
                List.of(new SortKey(text.column().toScalar(), "")));
    }

    /** Plans a self-contained tree, and sends its rows to the coordinator if they are on the shards. */
    Operator gather(Operator operator, Exchange.Kind kind, String reason) {
        if (planner.getPartitioning(operator).isEmpty()) {
            return planner.plan(operator);
        }
        Operator planned = planner.plan(
                kind == Exchange.Kind.FALLBACK ? planner.getReducer().reduce(operator, false) : operator);
        return planner.getTypes().canTransfer(planned, false) ? new Exchange(planned, kind, reason) : plan(operator);
    }

    /**
     * @param correlated the restrictions of the enclosing correlated or recursive query, if there is one
     * @param distinguished as {@link SubqueryPlanner#getDistinguishedColumns} returns them
     */
    private Operator planChildren(
            Operator operator,
            Exchange.Kind kind,
            String reason,
            @Nullable Lookups correlated,
            @Nullable Set<ColumnId> distinguished) {
        Set<ColumnId> distinguishedBelow = SubqueryPlanner.passDown(operator, distinguished);
        Operator planned = planner.withPlannedInputs(
                operator, input -> planInput(input, kind, reason, correlated, distinguishedBelow));
        if (planned instanceof Join join && correlated == null) {
            planned = replicateSmallSide(join);
        }
        boolean isFilter = operator instanceof Filter && correlated == null;
        return planned.mapExpressions(expression -> Scalars.mapSubqueries(
                expression,
                subquery -> planSubquery(subquery, isFilter && SubqueryShapes.isExistsConjunct(expression))));
    }

    /** A join of a reference table with a result of the coordinator can then run on the shards, and only that result moves. */
    private Operator replicateSmallSide(Join join) {
        boolean isMixed = join.inputs().stream()
                .anyMatch(side -> properties.getDistribution(side) instanceof Distribution.Replicated);
        return !isMixed || join.isLateral()
                ? join
                : join.mapInputs(side -> properties.getDistribution(side) instanceof Distribution.Coordinator
                                && !(side instanceof Exchange)
                                && properties.isSelfContained(side)
                        ? planner.broadcast(side, "").orElse(side)
                        : side);
    }

    private Operator planInput(
            Operator input,
            Exchange.Kind kind,
            String reason,
            @Nullable Lookups correlated,
            @Nullable Set<ColumnId> distinguished) {
        if (!properties.readsShards(input)) {
            return input;
        } else if (!properties.isSelfContained(input)) {
            Lookups lookups = correlated == null ? new Lookups(input, false) : correlated;
            return planChildren(input, Exchange.Kind.FALLBACK, reason, lookups, distinguished);
        } else if (kind == Exchange.Kind.FALLBACK && !JoinGraph.flatten(input).isConnected()) {
            return planChildren(input, kind, reason, correlated, distinguished);
        }
        Operator gathered = gather(input, kind, reason);
        if (correlated == null || !(gathered instanceof Exchange exchange) || Operators.isSame(gathered, input)) {
            return gathered;
        }
        List<ColumnId> columns = distinguished == null
                ? input.outputs()
                : input.outputs().stream().filter(distinguished::contains).toList();
        Operator rows = distinguished == null
                ? exchange.input()
                : planner.getSubqueryPlanner()
                        .removeDuplicates(planner.getReducer().probeFromPartner(exchange.input(), columns), columns);
        boolean isDistinct = rows instanceof Distinct;
        List<ColumnId> lookupKeys = correlated.isJoined && isDistinct
                ? List.of()
                : columns.stream()
                        .filter(column -> correlated.isLookedUpBy(column, input))
                        .toList();
        return new Exchange(rows, isDistinct ? Exchange.Kind.GATHER : kind, lookupKeys, null, reason);
    }

    private Operator planSubquery(Scalar.Subquery subquery, boolean isJoined) {
        Operator query = subquery.query();
        if (properties.isSelfContained(query)) {
            return planner.getSubqueryPlanner()
                    .planUncorrelated(subquery)
                    .orElseGet(() -> Project.select(gather(query, Exchange.Kind.GATHER, ""), query.outputs()));
        }
        Operator planned = planInput(
                query,
                Exchange.Kind.FALLBACK,
                "a subquery is not correlated by the distribution column",
                new Lookups(query, isJoined),
                planner.getSubqueryPlanner().getDistinguishedColumns(subquery));
        return Project.select(planned, query.outputs());
    }

    private String getReason(Operator operator) {
        String construct = properties.getCoordinatorOnlyInNode(operator);
        if (construct != null) {
            return construct + " must be evaluated on the coordinator";
        }
        return planner.getReason(operator).orElseGet(() -> switch (operator) {
            case Window window -> "a window is not partitioned by the distribution column";
            case SetOperation operation -> "the branches of " + operation.kind() + " are not co-located";
            case Join join when join.isLateral() -> "a lateral join is not on the distribution column";
            case Join join -> "a join preserves rows that belong to no shard, or moves too many";
            default ->
                operator.expressions().stream().anyMatch(Scalars::hasSubquery)
                        ? "a subquery is not correlated by the distribution column"
                        : "a value of an anonymous record type cannot be transferred";
        });
    }

    /** Finds the columns by which a correlated or recursive query searches its inputs. */
    private static final class Lookups {
        private final Restrictions restrictions;

        /** Whether PostgreSQL will make a join of the query, and so can hash its input. */
        private final boolean isJoined;

        Lookups(Operator query, boolean isJoined) {
            this.restrictions = new Restrictions(query);
            this.isJoined = isJoined;
        }

        boolean isLookedUpBy(ColumnId column, Operator input) {
            Set<ColumnId> own = new HashSet<>();
            Operators.findAll(input, Operator.class).forEach(operator -> own.addAll(operator.outputs()));
            return column.isPartitionable() && !own.containsAll(restrictions.getEqualColumns(column));
        }
    }
}
