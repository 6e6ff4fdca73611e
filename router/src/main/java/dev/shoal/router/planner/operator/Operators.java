package dev.shoal.router.planner.operator;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** Searches and rewrites operator trees. */
public final class Operators {
    private Operators() {}

    public static <T> List<T> concat(Collection<? extends T> first, Collection<? extends T> second) {
        List<T> all = new ArrayList<>(first.size() + second.size());
        all.addAll(first);
        all.addAll(second);
        return Collections.unmodifiableList(all);
    }

    /** Returns the inputs of an operator, then the queries of its subqueries. */
    public static List<Operator> getChildren(Operator operator) {
        List<Scalar.Subquery> subqueries = Scalars.getSubqueries(operator.expressions());
        return subqueries.isEmpty()
                ? operator.inputs()
                : concat(
                        operator.inputs(),
                        subqueries.stream().map(Scalar.Subquery::query).toList());
    }

    /** Replaces the inputs of an operator and the queries of its subqueries. Returns {@code operator} if none changes. */
    public static Operator mapChildren(Operator operator, UnaryOperator<Operator> mapping) {
        IdentityHashMap<Operator, Operator> changed = new IdentityHashMap<>(2);
        for (Operator child : getChildren(operator)) {
            Operator mapped = mapping.apply(child);
            if (!isSame(mapped, child)) {
                changed.put(child, mapped);
            }
        }
        return changed.isEmpty()
                ? operator
                : operator.mapInputs(input -> changed.getOrDefault(input, input))
                        .mapExpressions(expression -> Scalars.mapSubqueries(
                                expression, subquery -> changed.getOrDefault(subquery.query(), subquery.query())));
    }

    /** Compares identities. The {@code equals} of a record would compare whole trees. */
    public static boolean isSame(Object one, Object other) {
        return one == other;
    }

    /** Visits a tree in preorder, subqueries included. The children of a node are skipped if {@code visitor} returns false. */
    public static void walk(Operator root, Predicate<Operator> visitor) {
        if (visitor.test(root)) {
            getChildren(root).forEach(child -> walk(child, visitor));
        }
    }

    /** Returns the operators of a type in a tree, subqueries included. */
    public static <T extends Operator> List<T> findAll(Operator root, Class<T> type) {
        return find(root, type, operator -> true);
    }

    /** Like {@link #findAll}, without those below an exchange that crosses the network. */
    public static <T extends Operator> List<T> findInFragment(Operator root, Class<T> type) {
        return find(
                root,
                type,
                operator -> !(operator instanceof Exchange exchange) || exchange.kind() == Exchange.Kind.SHARD_UNION);
    }

    private static <T extends Operator> List<T> find(Operator root, Class<T> type, Predicate<Operator> descends) {
        List<T> found = new ArrayList<>();
        walk(root, operator -> {
            if (type.isInstance(operator)) {
                found.add(type.cast(operator));
            }
            return descends.test(operator);
        });
        return found;
    }

    /** Applies {@code rewrite} to each operator of a tree, children first. */
    public static Operator rewriteBottomUp(Operator root, UnaryOperator<Operator> rewrite) {
        return rewrite.apply(mapChildren(root, child -> rewriteBottomUp(child, rewrite)));
    }

    /** Returns the columns that a tree reads and does not define, in the order of their first use. */
    public static Set<ColumnId> getFreeColumns(Operator root) {
        Set<ColumnId> free = new LinkedHashSet<>();
        Set<ColumnId> defined = new HashSet<>();
        walk(root, operator -> {
            for (Scalar expression : operator.expressions()) {
                Scalars.walk(expression, node -> {
                    if (node instanceof Scalar.ColumnRef reference) {
                        free.add(reference.column());
                    }
                });
            }
            if (!(operator instanceof Join || operator instanceof Filter)) {
                defined.addAll(operator.outputs());
            }
            return !(operator instanceof Exchange);
        });
        free.removeIf(defined::contains);
        return free;
    }

    /** Replaces references to free columns. */
    public static Operator substitute(Operator root, Map<ColumnId, ? extends Scalar> values) {
        return root.mapInputs(input -> substitute(input, values))
                .mapExpressions(expression -> Scalars.substitute(expression, values));
    }

    /** Copies a tree with new tables and columns, so that the copy can stand in one tree with the original. */
    public static Operator copy(Operator root) {
        Map<ColumnId, ColumnId> copies = new HashMap<>();
        Map<TableInstance, TableInstance> tables = new HashMap<>();
        for (Scan scan : findAll(root, Scan.class)) {
            TableInstance table = scan.table();
            TableInstance copy = new TableInstance(table.getRelation(), table.getAlias(), table.isOnly(), false);
            tables.put(table, copy);
            Iterator<ColumnId> columns = copy.getAllColumns().iterator();
            table.getAllColumns().forEach(column -> copies.put(column, columns.next()));
        }
        getFreeColumns(root).forEach(column -> copies.put(column, column));
        return new Mapper() {
            @Override
            public Operator mapInput(Operator input) {
                Operator copy = input.map(this);
                return copy instanceof Scan scan
                        ? new Scan(requireNonNull(tables.get(scan.table())), scan.outputs(), scan.sample(), scan.lock())
                        : copy;
            }

            @Override
            public Scalar mapScalar(Scalar expression) {
                return Scalars.replace(expression, node -> switch (node) {
                    case Scalar.ColumnRef reference ->
                        mapColumn(reference.column()).toScalar();
                    case Scalar.Subquery subquery -> new Scalar.Subquery(subquery.kind(), mapInput(subquery.query()));
                    default -> null;
                });
            }

            @Override
            public ColumnId mapColumn(ColumnId column) {
                return copies.computeIfAbsent(column, ColumnId::copy);
            }
        }.mapInput(root);
    }
}
