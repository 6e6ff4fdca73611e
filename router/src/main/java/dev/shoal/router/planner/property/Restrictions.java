package dev.shoal.router.planner.property;

import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Equality;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.operator.With;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Derives, from the root down, which rows cannot affect the result of a tree. A conjunct restricts a column if it is in
 * a filter or an inner join above the column's definition, or in an outer join that does not preserve its side, and each
 * operator in between treats rows that differ in that column separately. Below an outer join a dropped row is replaced by
 * NULLs, so callers may only use conjuncts that reject NULLs, as equalities do.
 */
public final class Restrictions {
    private final Map<ColumnId, List<Scalar>> conjuncts = new HashMap<>();
    private final Map<ColumnId, Set<ColumnId>> equalColumns = new HashMap<>();

    public Restrictions(Operator root) {
        visit(root, Map.of());
    }

    /** Returns the conjuncts that mention a column, and that a row must satisfy to affect the result. */
    public List<Scalar> getConjuncts(ColumnId column) {
        return conjuncts.getOrDefault(column, List.of());
    }

    /** Returns columns such that a row affects the result only if its {@code column} equals one of their values. */
    public Set<ColumnId> getEqualColumns(ColumnId column) {
        return equalColumns.getOrDefault(column, Set.of());
    }

    /** Returns {@code start} and the transitive closure of {@link #getEqualColumns}. */
    public Set<ColumnId> getEqualityClosure(ColumnId start) {
        Set<ColumnId> reached = new LinkedHashSet<>(List.of(start));
        Deque<ColumnId> pending = new ArrayDeque<>(reached);
        while (!pending.isEmpty()) {
            getEqualColumns(pending.remove()).stream().filter(reached::add).forEach(pending::add);
        }
        return reached;
    }

    /** @param above the conjuncts that restrict each column. An absent column is not restricted */
    private void visit(Operator operator, Map<ColumnId, List<Scalar>> above) {
        Scalars.getSubqueries(operator.expressions()).forEach(subquery -> visit(subquery.query(), Map.of()));
        switch (operator) {
            case Filter filter -> visit(filter.input(), add(above, filter.conjuncts()));
            case Join join -> {
                Map<ColumnId, List<Scalar>> matched = add(above, join.conjuncts());
                visit(join.left(), join.kind().preservesLeft() ? above : matched);
                visit(join.right(), join.kind().preservesRight() ? above : matched);
            }
            case Project project -> visitProject(project, above);
            case Aggregate aggregate -> visit(aggregate.input(), retain(above, aggregate.getCommonKeys()));
            case Distinct distinct -> visit(distinct.input(), retain(above, distinct.getComparedColumns()));
            case Window window -> {
                Map<ColumnId, List<Scalar>> retained = above;
                for (Set<ColumnId> partition : window.getPartitionColumns()) {
                    retained = retain(retained, partition);
                }
                visit(window.input(), retained);
            }
            case Limit limit -> visit(limit.input(), limit.dropsRows() ? Map.of() : retainLeakproof(above));
            case Operator.Unary unary -> visit(unary.input(), above);
            case With with -> {
                with.ctes().forEach(cte -> visit(cte.definition(), Map.of()));
                visit(with.body(), above);
            }
            case SetOperation operation -> visitSetOperation(operation, above);
            default -> operator.outputs().forEach(column -> define(column, above));
        }
    }

    private void visitProject(Project project, Map<ColumnId, List<Scalar>> above) {
        Map<ColumnId, List<Scalar>> below = above;
        for (Assignment assignment : project.assignments()) {
            if (!assignment.isIdentity()) {
                define(assignment.column(), above);
                ColumnId source = Scalars.getHashedColumn(assignment.expression());
                if (source != null) {
                    link(assignment.column(), source);
                    below = rename(below, assignment.column(), source);
                }
            }
        }
        visit(project.input(), below);
    }

    private void visitSetOperation(SetOperation operation, Map<ColumnId, List<Scalar>> above) {
        operation.outputs().forEach(column -> define(column, above));
        for (Operator branch : operation.inputs()) {
            Map<ColumnId, List<Scalar>> below = above;
            List<ColumnId> columns = branch.outputs();
            for (int i = 0; i < columns.size(); i++) {
                if (operation.outputs().get(i).hashesLike(columns.get(i))) {
                    below = rename(below, operation.outputs().get(i), columns.get(i));
                }
            }
            visit(branch, below);
        }
    }

    /** Restates the conjuncts on {@code output} as conjuncts on the {@code input} column that it repeats. */
    private static Map<ColumnId, List<Scalar>> rename(
            Map<ColumnId, List<Scalar>> above, ColumnId output, ColumnId input) {
        List<Scalar> restricting = above.get(output);
        if (restricting == null) {
            return above;
        }
        Map<ColumnId, List<Scalar>> below = new HashMap<>(above);
        below.merge(
                input,
                restricting.stream()
                        .map(conjunct -> Scalars.substitute(conjunct, Map.of(output, input.toScalar())))
                        .toList(),
                Operators::concat);
        return below;
    }

    private void define(ColumnId column, Map<ColumnId, List<Scalar>> above) {
        List<Scalar> restricting = above.get(column);
        if (restricting != null) {
            conjuncts.put(column, restricting);
            for (Equality equality : Equality.findAll(restricting)) {
                if (equality.left() == column) {
                    link(column, equality.right());
                }
            }
        }
    }

    private void link(ColumnId from, ColumnId to) {
        equalColumns.computeIfAbsent(from, key -> new LinkedHashSet<>()).add(to);
    }

    private static Map<ColumnId, List<Scalar>> add(Map<ColumnId, List<Scalar>> above, List<Scalar> added) {
        Map<ColumnId, List<Scalar>> byColumn = new HashMap<>();
        for (Scalar conjunct : added) {
            for (ColumnId column : Scalars.getColumns(conjunct)) {
                byColumn.computeIfAbsent(column, key -> new ArrayList<>()).add(conjunct);
            }
        }
        above.forEach((column, restricting) -> byColumn.merge(column, restricting, Operators::concat));
        return byColumn;
    }

    private static Map<ColumnId, List<Scalar>> retain(Map<ColumnId, List<Scalar>> above, Collection<ColumnId> columns) {
        Map<ColumnId, List<Scalar>> retained = new HashMap<>(above);
        retained.keySet().retainAll(columns);
        return retained;
    }

    /** A restriction may become a semi-join, whose equality is then evaluated below a security barrier. */
    private static Map<ColumnId, List<Scalar>> retainLeakproof(Map<ColumnId, List<Scalar>> above) {
        Map<ColumnId, List<Scalar>> retained = new HashMap<>(above);
        retained.replaceAll((column, restricting) -> restricting.stream()
                .filter(conjunct -> Scalars.isLeakproof(conjunct, any -> true)
                        || Equality.findAll(List.of(conjunct)).isEmpty())
                .toList());
        return retained;
    }
}
