package dev.shoal.router.planner.query;

import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.With;
import java.util.Collections;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** A ctid identifies a row only within its shard. A query of several shards may return it, but may not compare or compute with it. */
public final class RowAddressCheck {
    private RowAddressCheck() {}

    public static Optional<Step> findRefusal(Operator root) {
        Set<ColumnId> addresses = new HashSet<>();
        for (Scan scan : Operators.findAll(root, Scan.class)) {
            if (scan.table()
                    .getDistributedTable()
                    .filter(table -> table.groups().size() > 1)
                    .isPresent()) {
                scan.outputs().stream()
                        .filter(column ->
                                column.isSystemColumn() && column.getName().equals("ctid"))
                        .forEach(addresses::add);
            }
        }
        String tableNames = addresses.stream()
                .map(column ->
                        column.getTable().orElseThrow().getRelation().name().toString())
                .distinct()
                .sorted()
                .collect(Collectors.joining(" and "));
        return addresses.isEmpty() || !comparesAddress(root, addresses)
                ? Optional.empty()
                : Optional.of(
                        new Step.Refused(
                                "this query compares ctid values of " + tableNames + ", and each shard has its own",
                                "Identify the rows by their primary key, or also compare the distribution column with one value."));
    }

    /** Adds the columns that are computed from {@code addresses} to that set. */
    private static boolean comparesAddress(Operator operator, Set<ColumnId> addresses) {
        for (Operator child : Operators.getChildren(operator)) {
            if (comparesAddress(child, addresses)) {
                return true;
            }
        }
        if (Scalars.getSubqueries(operator.expressions()).stream()
                .anyMatch(subquery -> !Collections.disjoint(subquery.query().outputs(), addresses))) {
            return true;
        }
        return switch (operator) {
            case Project project -> {
                project.assignments().stream()
                        .filter(each -> readsAddress(each.expression(), addresses))
                        .forEach(each -> addresses.add(each.column()));
                yield false;
            }
            case Sort sort -> false;
            case Distinct distinct -> !Collections.disjoint(distinct.getComparedColumns(), addresses);
            case Aggregate aggregate when !Collections.disjoint(aggregate.keys(), addresses) -> true;
            case SetOperation operation ->
                operation.inputs().stream().anyMatch(input -> !Collections.disjoint(input.outputs(), addresses));
            case With with ->
                with.ctes().stream()
                        .anyMatch(cte -> !Collections.disjoint(cte.definition().outputs(), addresses));
            default -> operator.expressions().stream().anyMatch(expression -> readsAddress(expression, addresses));
        };
    }

    /** A test for NULL, and {@code count(ctid)}, only ask whether there is a row. */
    private static boolean readsAddress(Scalar expression, Set<ColumnId> addresses) {
        return switch (expression) {
            case Scalar.ColumnRef reference -> addresses.contains(reference.column());
            case Scalar.Compound test
            when test.form() == Scalar.Form.IS && test.name().endsWith("null") -> false;
            case Scalar.AggregateCall call
            when call.getSimpleName().equals("count") && !call.distinct() && call.filter() == null -> false;
            default -> expression.operands().stream().anyMatch(operand -> readsAddress(operand, addresses));
        };
    }
}
