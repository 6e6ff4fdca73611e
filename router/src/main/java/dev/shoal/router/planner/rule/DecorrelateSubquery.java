package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.aggregate.AggregateSplitter;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Equality;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.Keys;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.sql.ast.query.Expression;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Turns a subquery that the shards cannot evaluate for each row into a left join, so that it is computed once for all rows. Valid
 * if only equalities correlate it, and it has at most one row for each value of them: it is an aggregate, an EXISTS, or they
 * cover a unique key. PostgreSQL itself makes a join of an EXISTS that is a conjunct.
 */
final class DecorrelateSubquery implements DistributionRule {
    /** Over no rows these give NULL, except for {@code count}. */
    private static final Set<String> AGGREGATES =
            Set.of("count", "sum", "avg", "min", "max", "bool_and", "bool_or", "stddev", "variance");

    /**
     * @param equalities each with the column of {@code rows} on the left
     * @param value what stands for the subquery above the join
     */
    private record Decorrelated(Operator rows, List<Equality> equalities, Scalar value) {}

    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Filter || operator instanceof Project) || StepBuilder.locksRows(operator)) {
            return Optional.empty();
        }
        Operator input = operator.inputs().getFirst();
        for (Scalar expression : operator.expressions()) {
            for (Scalar.Subquery subquery : Scalars.getSubqueries(List.of(expression))) {
                boolean isJoined = operator instanceof Filter && SubqueryShapes.isExistsConjunct(expression);
                PropertyDeriver.Effects effects = context.getProperties().getEffects(subquery.query());
                if (isJoined
                        || !effects.readsShards()
                        || effects.isVolatile()
                        || mayFailForOtherRows(subquery, expression)
                        || context.canEvaluateOnShards(subquery, false, input)) {
                    continue;
                }
                Optional<Operator> rewritten = decorrelate(subquery, input, context)
                        .map(result -> ((Operator.Unary) operator)
                                .withInput(attach(input, result, context.getProperties()))
                                .mapExpressions(each ->
                                        Scalars.replace(each, node -> subquery.equals(node) ? result.value : null)));
                if (rewritten.isPresent()) {
                    return rewritten;
                }
            }
        }
        return Optional.empty();
    }

    /**
     * Whether the subquery's conditions may fail for rows that PostgreSQL does not evaluate them for. It tests the correlation
     * first, but may hash all the rows of an EXISTS that no CASE guards.
     */
    private static boolean mayFailForOtherRows(Scalar.Subquery subquery, Scalar around) {
        boolean isGuarded = Scalars.contains(
                around,
                node -> node instanceof Scalar.Compound branches
                        && branches.form() == Scalar.Form.CASE
                        && Scalars.contains(branches, subquery::equals));
        return (isGuarded || subquery.kind() != Expression.Subquery.Kind.EXISTS)
                && !Operators.findAll(subquery.query(), Filter.class).stream()
                        .flatMap(filter -> filter.conjuncts().stream())
                        .allMatch(Scalars::cannotFail);
    }

    private static Optional<Decorrelated> decorrelate(Scalar.Subquery subquery, Operator outer, RuleContext context) {
        Operator query = subquery.query();
        Scalar value = query.outputs().isEmpty()
                ? Scalars.NULL
                : query.outputs().getFirst().toScalar();
        while (query instanceof Project project
                && project.expressions().stream().noneMatch(Scalars::returnsSet)) {
            value = Scalars.substitute(
                    value,
                    project.assignments().stream()
                            .collect(Collectors.toMap(Assignment::column, Assignment::expression)));
            query = project.input();
        }
        Aggregate aggregate = query instanceof Aggregate found ? found : null;
        if (!((aggregate == null ? query : aggregate.input()) instanceof Filter filter)
                || Scalars.hasSubquery(value)
                || SelectLists.mayFail(filter)) {
            return Optional.empty();
        }
        List<ColumnId> innerColumns = filter.outputs();
        Conjuncts.Partition split = Conjuncts.partition(
                filter.conjuncts(), conjunct -> innerColumns.containsAll(Scalars.getColumns(conjunct)));
        List<Equality> equalities = Equality.findAll(split.others()).stream()
                .filter(equality -> innerColumns.contains(equality.left())
                        && outer.outputs().contains(equality.right()))
                .toList();
        Operator rows = Filter.create(filter.input(), split.matching());
        if (equalities.isEmpty()
                || equalities.size() != split.others().size()
                || split.others().stream()
                        .anyMatch(conjunct ->
                                Scalars.getFields(conjunct.operands().getFirst())
                                                .size()
                                        != 1)
                || !context.getProperties().isSelfContained(rows)) {
            return Optional.empty();
        }
        List<ColumnId> keys = equalities.stream().map(Equality::left).distinct().toList();
        if (subquery.kind() == Expression.Subquery.Kind.EXISTS && aggregate == null) {
            Operator distinct = new Distinct(Project.select(context.reduceBySemiJoins(rows), keys));
            return Optional.of(new Decorrelated(distinct, equalities, createNotNullTest(keys.getFirst())));
        } else if (subquery.kind() != Expression.Subquery.Kind.SCALAR
                || subquery.query().outputs().size() != 1) {
            return Optional.empty();
        } else if (aggregate != null) {
            return isSafeForAllGroups(aggregate, context.getMetadata())
                    ? Optional.of(groupByKeys(aggregate, context.reduceBySemiJoins(rows), equalities, value))
                    : Optional.empty();
        }
        Assignment result = Assignment.create("", value);
        return Keys.isUnique(rows, keys)
                        && Scalars.cannotFail(value)
                        && innerColumns.containsAll(Scalars.getColumns(value))
                ? Optional.of(new Decorrelated(
                        Project.extend(context.reduceBySemiJoins(rows), List.of(result)),
                        equalities,
                        result.column().toScalar()))
                : Optional.empty();
    }

    /** IS NOT NULL is false for a composite value with a NULL field. */
    private static Scalar createNotNullTest(ColumnId key) {
        return key.isPartitionable()
                ? Scalars.concat(key, " IS NOT NULL")
                : Scalars.format("pg_catalog.num_nulls({0}) = 0", key);
    }

    /** Whether the aggregates may be computed for groups that no outer row matches. */
    private static boolean isSafeForAllGroups(Aggregate aggregate, Metadata metadata) {
        return aggregate.keys().isEmpty()
                && aggregate.sets() == null
                && aggregate.input().outputs().containsAll(Scalars.getColumns(aggregate.expressions()))
                && aggregate.expressions().stream()
                        .allMatch(expression -> expression instanceof Scalar.AggregateCall call
                                && AGGREGATES.contains(call.getSimpleName())
                                && (call.name().size() == 1 || AggregateSplitter.isBuiltInName(metadata, call))
                                && call.operands().stream().allMatch(Scalars::cannotFail));
    }

    private static Decorrelated groupByKeys(
            Aggregate aggregate, Operator rows, List<Equality> equalities, Scalar value) {
        Map<ColumnId, Scalar> counts = new HashMap<>();
        for (Assignment assignment : aggregate.aggregates()) {
            if (((Scalar.AggregateCall) assignment.expression()).getSimpleName().equals("count")) {
                counts.put(assignment.column(), Scalars.createCall("coalesce", assignment.column(), "0"));
            }
        }
        List<ColumnId> keys = equalities.stream().map(Equality::left).distinct().toList();
        return new Decorrelated(
                new Aggregate(rows, keys, null, aggregate.aggregates()), equalities, Scalars.substitute(value, counts));
    }

    /** Joins the rows to the smallest part of {@code input} that has the outer columns, which leaves the join order free. */
    private static Operator attach(Operator input, Decorrelated subquery, PropertyDeriver properties) {
        List<ColumnId> needed =
                subquery.equalities.stream().map(Equality::right).toList();
        boolean isPassable = (input instanceof Join join && join.kind() == Join.Kind.INNER)
                || (input instanceof Filter filter && filter.input() instanceof Join);
        for (Operator side : isPassable ? input.inputs() : List.<Operator>of()) {
            if (side.outputs().containsAll(needed) && properties.isSelfContained(side)) {
                return input.mapInputs(
                        each -> Operators.isSame(each, side) ? attach(side, subquery, properties) : each);
            }
        }
        return new Join(
                Join.Kind.LEFT,
                input,
                subquery.rows,
                subquery.equalities.stream().map(Equality::toScalar).toList());
    }
}
