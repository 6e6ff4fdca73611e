package dev.shoal.router.planner.property;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.CteScan;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.operator.With;
import dev.shoal.sql.ast.query.Expression;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Derives and caches the properties of the operators of one statement. */
public final class PropertyDeriver {
    /** Aggregates whose result does not depend on the order of their input, floating-point rounding aside. */
    private static final Set<String> ORDER_INSENSITIVE =
            Set.of("count", "sum", "avg", "min", "max", "bool_and", "bool_or", "every", "stddev", "variance");

    private final IdentityHashMap<Operator, Distribution> distributions = new IdentityHashMap<>();
    private final IdentityHashMap<Operator, Effects> effects = new IdentityHashMap<>();
    private final DistributionDeriver distributionDeriver = new DistributionDeriver(this);

    /**
     * What a whole subtree does, subqueries included.
     *
     * @param readsShards whether it has a scan of a distributed table or of a partitioned intermediate result
     * @param isRepeatable whether two evaluations on one snapshot agree, whatever order the rows are stored in
     * @param coordinatorOnly names a construct that only the coordinator can evaluate
     * @param freeCtes the CTEs that it reads and does not define
     */
    public record Effects(
            boolean readsShards,
            boolean isVolatile,
            boolean isRepeatable,
            @Nullable String coordinatorOnly,
            Set<With.CteId> freeCtes) {}

    /** Returns where the rows of a planned operator are. */
    public Distribution getDistribution(Operator operator) {
        Distribution distribution = distributions.get(operator);
        if (distribution == null) {
            distribution = distributionDeriver.derive(operator);
            distributions.put(operator, distribution);
        }
        return distribution;
    }

    public Effects getEffects(Operator operator) {
        Effects known = effects.get(operator);
        if (known == null) {
            known = deriveEffects(operator);
            effects.put(operator, known);
        }
        return known;
    }

    public boolean readsShards(Operator operator) {
        return getEffects(operator).readsShards;
    }

    /** Whether a subtree reads no column and no CTE from outside itself, so that it can be computed separately. */
    public boolean isSelfContained(Operator operator) {
        return getEffects(operator).freeCtes.isEmpty()
                && Operators.getFreeColumns(operator).isEmpty();
    }

    /** Whether an expression or one of its subqueries calls a volatile function. */
    public boolean isVolatile(Scalar expression) {
        return Scalars.contains(
                expression,
                node -> node.traits().isVolatile()
                        || (node instanceof Scalar.Subquery subquery && getEffects(subquery.query()).isVolatile));
    }

    /** Whether a worker can evaluate an expression, apart from its subqueries. */
    public static boolean isShippable(Scalar expression) {
        return !Scalars.contains(expression, node -> node.traits().coordinatorOnly() != null);
    }

    /** Names a construct of this one operator, outside its subqueries, that only the coordinator can evaluate; else null. */
    public @Nullable String getCoordinatorOnlyInNode(Operator operator) {
        if (operator instanceof Scan scan && !(scan.table().getRelation() instanceof DistributedTable)) {
            String alias = scan.table().getAlias();
            if (!(scan.table().getRelation() instanceof ReferenceTable)) {
                return "local relation " + alias;
            } else if (scan.lock() != null) {
                return "a row lock on reference table " + alias;
            } else if (scan.outputs().stream().anyMatch(ColumnId::isSystemColumn)) {
                return "a system column of reference table " + alias;
            }
        }
        if (operator instanceof IntermediateScan scan
                && scan.fields().stream().anyMatch(Intermediate.Field::tableRow)) {
            return "the row type of a table";
        }
        List<String> constructs = new ArrayList<>(0);
        for (Scalar expression : operator.expressions()) {
            Scalars.walk(expression, node -> {
                if (node.traits().coordinatorOnly() != null) {
                    constructs.add(node.traits().coordinatorOnly());
                }
            });
        }
        return constructs.isEmpty() ? null : constructs.getFirst();
    }

    private Effects deriveEffects(Operator operator) {
        boolean readsShards = (operator instanceof Scan scan && scan.table().getRelation() instanceof DistributedTable)
                || (operator instanceof IntermediateScan result
                        && result.intermediate().partitioning() != null);
        boolean isVolatile = isNodeVolatile(operator);
        boolean isRepeatable = isNodeRepeatable(operator);
        String coordinatorOnly = getCoordinatorOnlyInNode(operator);
        Set<With.CteId> freeCtes = new HashSet<>(operator instanceof CteScan scan ? Set.of(scan.cte()) : Set.of());
        for (Operator child : Operators.getChildren(operator)) {
            Effects inner = getEffects(child);
            readsShards |= inner.readsShards;
            isVolatile |= inner.isVolatile;
            isRepeatable &= inner.isRepeatable;
            coordinatorOnly = coordinatorOnly == null ? inner.coordinatorOnly : coordinatorOnly;
            freeCtes.addAll(inner.freeCtes);
        }
        if (operator instanceof With with) {
            with.ctes().forEach(cte -> freeCtes.remove(cte.id()));
        }
        return new Effects(readsShards, isVolatile, isRepeatable, coordinatorOnly, freeCtes);
    }

    private static boolean isNodeVolatile(Operator operator) {
        return containsScalar(operator, node -> node.traits().isVolatile());
    }

    static boolean isNodeRepeatable(Operator operator) {
        boolean dependsOnOrder =
                switch (operator) {
                    case Scan scan -> scan.sample() != null;
                    case Limit limit -> limit.dropsRows();
                    case Distinct distinct -> !distinct.on().isEmpty();
                    case Window window -> true;
                    default -> false;
                };
        return !dependsOnOrder
                && !containsScalar(operator, node -> switch (node) {
                    case Scalar.AggregateCall call ->
                        call.traits().isVolatile() || !ORDER_INSENSITIVE.contains(call.getSimpleName());
                    case Scalar.Subquery subquery -> subquery.kind() == Expression.Subquery.Kind.ARRAY;
                    default -> node.traits().isVolatile();
                });
    }

    private static boolean containsScalar(Operator operator, Predicate<Scalar> test) {
        for (Scalar expression : operator.expressions()) {
            if (Scalars.contains(expression, test)) {
                return true;
            }
        }
        return false;
    }
}
