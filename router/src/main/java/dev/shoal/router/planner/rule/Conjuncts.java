package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** Decides which conjuncts may move towards the scans. */
final class Conjuncts {
    private Conjuncts() {}

    /**
     * Whether a conjunct reads only {@code columns}, and the shards can evaluate it wherever those are. Any other conjunct
     * stays above the joins, where fewer rows may have to move for it.
     */
    static boolean isMovableTo(Scalar conjunct, Collection<ColumnId> columns, PropertyDeriver properties) {
        return columns.containsAll(Scalars.getColumns(conjunct))
                && PropertyDeriver.isShippable(conjunct)
                && !properties.isVolatile(conjunct)
                && Scalars.getSubqueries(List.of(conjunct)).stream()
                        .map(Scalar.Subquery::query)
                        .allMatch(query -> properties.isSelfContained(query)
                                || (!properties.readsShards(query)
                                        && properties.getEffects(query).coordinatorOnly() == null));
    }

    /** Splits conjuncts into those that pass a test and the others. */
    static Partition partition(List<Scalar> conjuncts, Predicate<Scalar> test) {
        List<Scalar> matching = new ArrayList<>();
        List<Scalar> others = new ArrayList<>();
        conjuncts.forEach(conjunct -> (test.test(conjunct) ? matching : others).add(conjunct));
        return new Partition(matching, others);
    }

    static Partition partitionByMovability(
            List<Scalar> conjuncts, Collection<ColumnId> columns, PropertyDeriver properties) {
        Set<ColumnId> available = new HashSet<>(columns);
        return partition(conjuncts, conjunct -> isMovableTo(conjunct, available, properties));
    }

    record Partition(List<Scalar> matching, List<Scalar> others) {}
}
