package dev.shoal.router.planner.operator;

import dev.shoal.sql.ast.query.Expression;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Removes the columns that nothing reads. PostgreSQL does not evaluate those either, unless they are volatile or return
 * sets. An operator may keep more columns than its parent needs, except where columns correspond by position.
 */
public final class ColumnPruner {
    private ColumnPruner() {}

    /** Returns a tree with exactly the {@code required} output columns, in their order. */
    public static Operator prune(Operator root, List<ColumnId> required) {
        return Project.select(pruneTo(root, new HashSet<>(required)), required);
    }

    public static Operator prune(Operator root) {
        return prune(root, root.outputs());
    }

    private static Operator pruneTo(Operator operator, Set<ColumnId> required) {
        return switch (operator) {
            case Scan scan ->
                pruneSubqueries(new Scan(scan.table(), retain(scan.outputs(), required), scan.sample(), scan.lock()));
            case IntermediateScan scan -> pruneIntermediateScan(scan, required);
            case Project project -> pruneProject(project, required);
            case Aggregate aggregate ->
                pruneInputs(
                        new Aggregate(
                                aggregate.input(),
                                aggregate.keys(),
                                aggregate.sets(),
                                retainAssignments(aggregate.aggregates(), required)),
                        aggregate.keys());
            case Window window -> {
                List<Assignment> functions = retainAssignments(window.functions(), required);
                yield functions.isEmpty()
                        ? pruneTo(window.input(), required)
                        : pruneInputs(new Window(window.input(), functions), required);
            }
            case Distinct distinct ->
                distinct.on().isEmpty()
                        ? distinct.mapInputs(ColumnPruner::prune)
                        : pruneInputs(distinct, Operators.concat(required, distinct.on()));
            case SetOperation operation -> pruneSetOperation(operation, required);
            case With with ->
                new With(
                        with.recursive(),
                        with.ctes().stream()
                                .map(cte -> cte.withDefinition(prune(cte.definition())))
                                .toList(),
                        pruneTo(with.body(), required));
            case Exchange exchange ->
                exchange.withInput(prune(
                        exchange.input(),
                        retain(exchange.outputs(), new HashSet<>(Operators.concat(required, exchange.keys())))));
            case Join join -> pruneJoin(join, required);
            default -> pruneInputs(operator, required);
        };
    }

    private static Operator pruneInputs(Operator operator, Collection<ColumnId> passedOn) {
        Operator pruned = pruneSubqueries(operator);
        Set<ColumnId> required = Scalars.getColumns(pruned.expressions());
        required.addAll(passedOn);
        return pruned.mapInputs(input -> pruneTo(input, required));
    }

    private static Operator pruneJoin(Join join, Set<ColumnId> passedOn) {
        List<Scalar> conjuncts = pruneSubqueries(join).expressions();
        Set<ColumnId> required = Scalars.getColumns(conjuncts);
        required.addAll(passedOn);
        Operator right = pruneTo(join.right(), required);
        required.addAll(Operators.getFreeColumns(right));
        return new Join(join.kind(), pruneTo(join.left(), required), right, conjuncts);
    }

    private static Operator pruneSubqueries(Operator operator) {
        return operator.mapExpressions(expression -> Scalars.mapSubqueries(
                expression,
                subquery -> subquery.kind() == Expression.Subquery.Kind.EXISTS
                        ? prune(subquery.query(), List.of())
                        : prune(subquery.query())));
    }

    private static Operator pruneProject(Project project, Set<ColumnId> required) {
        List<Assignment> assignments = project.assignments().stream()
                .filter(assignment -> required.contains(assignment.column())
                        || Scalars.contains(
                                assignment.expression(),
                                node -> node.traits().isVolatile()
                                        || node.traits().returnsSet()))
                .toList();
        return assignments.stream().allMatch(Assignment::isIdentity)
                ? pruneTo(project.input(), new HashSet<>(Assignment.getColumns(assignments)))
                : pruneInputs(new Project(project.input(), assignments), List.of());
    }

    /** The length of some array gives the number of rows, so one field must stay. */
    private static Operator pruneIntermediateScan(IntermediateScan scan, Set<ColumnId> required) {
        List<Integer> indexes = getIndexes(scan.outputs(), required);
        List<Integer> kept = indexes.isEmpty() && !scan.outputs().isEmpty() ? List.of(0) : indexes;
        return new IntermediateScan(
                scan.intermediate(),
                kept.stream().map(scan.fields()::get).toList(),
                kept.stream().map(scan.outputs()::get).toList(),
                scan.partitionKey());
    }

    private static Operator pruneSetOperation(SetOperation operation, Set<ColumnId> required) {
        List<Integer> kept =
                getIndexes(operation.outputs(), operation.isUnionAll() ? required : Set.copyOf(operation.outputs()));
        return new SetOperation(
                operation.kind(),
                operation.all(),
                operation.inputs().stream()
                        .map(branch -> prune(
                                branch, kept.stream().map(branch.outputs()::get).toList()))
                        .toList(),
                kept.stream().map(operation.outputs()::get).toList());
    }

    private static List<Integer> getIndexes(List<ColumnId> columns, Set<ColumnId> required) {
        return IntStream.range(0, columns.size())
                .filter(index -> required.contains(columns.get(index)))
                .boxed()
                .toList();
    }

    private static List<ColumnId> retain(List<ColumnId> columns, Set<ColumnId> required) {
        return columns.stream().filter(required::contains).toList();
    }

    private static List<Assignment> retainAssignments(List<Assignment> assignments, Set<ColumnId> required) {
        return assignments.stream()
                .filter(assignment -> required.contains(assignment.column()))
                .toList();
    }
}
