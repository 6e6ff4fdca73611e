package dev.shoal.router.planner.fragment;

import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.property.Distribution;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import dev.shoal.sql.ast.query.Expression;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Moves the expressions that can fail from below an exchange to above it. PostgreSQL evaluates a subquery's select list only for
 * the rows that survive the joins and filters around it, and a correlated subquery's conditions only for the rows that match. An
 * exchange would evaluate both for every row. Above it, the server that reads the rows decides as one PostgreSQL does.
 */
final class FallibleExpressionHoister {
    private final TypeResolver types;
    private final PropertyDeriver properties = new PropertyDeriver();

    /**
     * A tree without its fallible expressions.
     *
     * @param values the expression of each column that {@code rest} no longer computes
     * @param conjuncts the conditions that {@code rest} no longer tests
     */
    private record Split(Operator rest, Map<ColumnId, Scalar> values, List<Scalar> conjuncts) {
        Split(Operator unchanged) {
            this(unchanged, Map.of(), List.of());
        }

        boolean isUnchanged() {
            return values.isEmpty() && conjuncts.isEmpty();
        }
    }

    FallibleExpressionHoister(TypeResolver types) {
        this.types = types;
    }

    Operator hoist(Operator planned) {
        return StepBuilder.locksRows(planned) ? planned : rewrite(planned, false, false);
    }

    /**
     * @param isBelowCorrelation whether a condition above the operator reads an outer query's column
     * @param isInExists whether the operator is part of an EXISTS, which PostgreSQL may run as a join, filters first
     */
    private Operator rewrite(Operator operator, boolean isBelowCorrelation, boolean isInExists) {
        boolean hasCondition = operator instanceof Filter || operator instanceof Join;
        boolean hoistsConjuncts = !isInExists
                && (hasCondition || operator instanceof Project)
                && (isBelowCorrelation
                        || (hasCondition
                                && !operator.outputs().containsAll(Scalars.getColumns(operator.expressions()))));
        boolean maySkipRows = hasCondition
                || operator instanceof Project
                || operator instanceof Aggregate
                || operator instanceof Window;
        IdentityHashMap<Operator, Operator> children = new IdentityHashMap<>(2);
        for (Operator input : operator.inputs()) {
            Operator rewritten = rewrite(input, hoistsConjuncts, isInExists && !(operator instanceof Exchange));
            children.put(
                    input,
                    maySkipRows && rewritten instanceof Exchange exchange
                            ? hoistFrom(
                                    exchange,
                                    operator instanceof Aggregate aggregate ? aggregate.keys() : List.of(),
                                    hoistsConjuncts)
                            : rewritten);
        }
        for (Scalar.Subquery subquery : Scalars.getSubqueries(operator.expressions())) {
            children.put(
                    subquery.query(),
                    rewrite(subquery.query(), false, subquery.kind() == Expression.Subquery.Kind.EXISTS));
        }
        return Operators.mapChildren(operator, child -> children.getOrDefault(child, child));
    }

    private Operator hoistFrom(Exchange exchange, List<ColumnId> groupingKeys, boolean hoistsConjuncts) {
        if (exchange.kind() == Exchange.Kind.MERGE || exchange.kind() == Exchange.Kind.SHARD_UNION) {
            return exchange;
        }
        Split split =
                split(exchange.input(), Set.copyOf(Operators.concat(exchange.keys(), groupingKeys)), hoistsConjuncts);
        if (split.isUnchanged()) {
            return exchange;
        }
        List<Assignment> assignments = exchange.outputs().stream()
                .map(column -> new Assignment(column, split.values.getOrDefault(column, column.toScalar())))
                .toList();
        Set<ColumnId> moved =
                Scalars.getColumns(Operators.concat(Assignment.getExpressions(assignments), split.conjuncts));
        Operator rows = Project.select(
                split.rest,
                split.rest.outputs().stream().filter(moved::contains).toList());
        return types.canTransfer(
                        rows,
                        exchange.kind() == Exchange.Kind.BROADCAST || exchange.kind() == Exchange.Kind.REPARTITION)
                ? new Project(Filter.create(exchange.withInput(rows), split.conjuncts), assignments)
                : exchange;
    }

    /** @param required the columns that the rest must still compute */
    private Split split(Operator operator, Set<ColumnId> required, boolean hoistsConjuncts) {
        return switch (operator) {
            case Project project -> splitProject(project, required, hoistsConjuncts);
            case Filter filter -> splitFilter(filter, required, hoistsConjuncts);
            case Join join -> splitJoin(join, required, hoistsConjuncts);
            default -> new Split(operator);
        };
    }

    /** PostgreSQL does not pull up a subquery that groups, or whose select list is volatile or returns sets. */
    private Split splitProject(Project project, Set<ColumnId> required, boolean hoistsConjuncts) {
        Operator source = project.input() instanceof Filter having ? having.input() : project.input();
        if (source instanceof Aggregate
                || source instanceof Window
                || project.expressions().stream()
                        .anyMatch(value -> Scalars.returnsSet(value) || properties.isVolatile(value))) {
            return new Split(project);
        }
        Predicate<Assignment> mustStay = each -> required.contains(each.column()) || !isMovable(each.expression());
        Split input = split(
                project.input(),
                Scalars.getColumns(Assignment.getExpressions(
                        project.assignments().stream().filter(mustStay).toList())),
                hoistsConjuncts);
        Map<ColumnId, Scalar> values = new HashMap<>();
        Map<ColumnId, Assignment> remaining = new LinkedHashMap<>();
        for (Assignment assignment : project.assignments()) {
            Scalar value = Scalars.substitute(assignment.expression(), input.values);
            if (mustStay.test(assignment) || Scalars.cannotFail(value)) {
                remaining.put(assignment.column(), assignment);
            } else {
                values.put(assignment.column(), value);
            }
        }
        if (values.isEmpty() && input.isUnchanged()) {
            return new Split(project);
        }
        input.rest.outputs().forEach(column -> remaining.putIfAbsent(column, Assignment.createIdentity(column)));
        return new Split(new Project(input.rest, List.copyOf(remaining.values())), values, input.conjuncts);
    }

    private Split splitFilter(Filter filter, Set<ColumnId> required, boolean hoistsConjuncts) {
        List<Scalar> hoisted = findHoistedConjuncts(filter.conjuncts(), hoistsConjuncts);
        List<Scalar> remaining = filter.conjuncts().stream()
                .filter(conjunct -> !hoisted.contains(conjunct))
                .toList();
        Split input = split(
                filter.input(), Set.copyOf(Operators.concat(required, Scalars.getColumns(remaining))), hoistsConjuncts);
        return new Split(
                Filter.create(input.rest, remaining),
                input.values,
                Operators.concat(
                        input.conjuncts,
                        hoisted.stream()
                                .map(conjunct -> Scalars.substitute(conjunct, input.values))
                                .toList()));
    }

    private List<Scalar> findHoistedConjuncts(List<Scalar> conjuncts, boolean hoistsConjuncts) {
        return conjuncts.stream()
                .filter(conjunct -> hoistsConjuncts
                        && !Scalars.hasSubquery(conjunct)
                        && isMovable(conjunct)
                        && !Scalars.cannotFail(conjunct))
                .toList();
    }

    private Split splitJoin(Join join, Set<ColumnId> required, boolean hoistsConjuncts) {
        Set<ColumnId> read = Scalars.getColumns(join.conjuncts());
        read.addAll(required);
        read.addAll(Operators.getFreeColumns(join.right()));
        Split left = splitSide(join.left(), read, hoistsConjuncts, join.kind().preservesRight());
        Split right = splitSide(join.right(), read, hoistsConjuncts, join.kind().preservesLeft());
        Map<ColumnId, Scalar> values = new HashMap<>(left.values);
        values.putAll(right.values);
        return new Split(
                new Join(join.kind(), left.rest, right.rest, join.conjuncts()),
                values,
                Operators.concat(left.conjuncts, right.conjuncts));
    }

    /** An expression from the nullable side must be NULL in the rows that the join adds. */
    private Split splitSide(Operator side, Set<ColumnId> required, boolean hoistsConjuncts, boolean isNullable) {
        Split split = split(side, required, hoistsConjuncts && !isNullable);
        if (!isNullable || split.isUnchanged()) {
            return split;
        }
        Assignment marker = Assignment.create("present", Scalars.TRUE);
        Map<ColumnId, Scalar> values = new HashMap<>(split.values);
        values.replaceAll(
                (column, value) -> Scalars.createGuarded(marker.column().toScalar(), value));
        return new Split(Project.extend(split.rest, List.of(marker)), values, List.of());
    }

    /** Whether every node computes the same value. */
    private boolean isMovable(Scalar expression) {
        return PropertyDeriver.isShippable(expression)
                && !properties.isVolatile(expression)
                && Scalars.getColumns(expression).stream().noneMatch(ColumnId::isSystemColumn)
                && !Scalars.contains(
                        expression,
                        node -> node instanceof Scalar.WholeRow
                                || (node instanceof Scalar.Subquery subquery
                                        && (properties.readsShards(subquery.query())
                                                || !(properties.getDistribution(subquery.query())
                                                        instanceof Distribution.Replicated))));
    }
}
