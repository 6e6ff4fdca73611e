package dev.shoal.router.planner.property;

import dev.shoal.catalog.Colocation;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operators;
import java.util.Collection;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Where the rows of a planned operator are. */
public sealed interface Distribution {
    Distribution REPLICATED = new Replicated();
    Distribution COORDINATOR = new Coordinator();

    /** Every node can compute all the rows, and gets the same ones. */
    record Replicated() implements Distribution {}

    /** Only the coordinator can compute the rows. */
    record Coordinator() implements Distribution {}

    /**
     * Each shard group of {@code colocation} computes a part of the rows.
     *
     * @param keys columns whose value, unless it is NULL, hashes to the row's shard group by the column's own hash family
     * @param groupKeys the keys whose NULLs are all in the first shard group too
     */
    record Partitioned(Colocation colocation, Set<ColumnId> keys, Set<ColumnId> groupKeys) implements Distribution {
        public static Partitioned create(Colocation colocation, @Nullable ColumnId key) {
            Set<ColumnId> keys = key == null ? Set.of() : Set.of(key);
            return new Partitioned(colocation, keys, keys);
        }

        public boolean isColocatedWith(Colocation other) {
            return colocation.id() == other.id();
        }

        /** Whether rows that agree in all {@code columns} are in one shard group. */
        public boolean isGroupedBy(Collection<ColumnId> columns) {
            return columns.stream().anyMatch(groupKeys::contains);
        }

        /** Returns the distribution on the nullable side of an outer join, where any shard group can produce NULLs. */
        public Partitioned withNullableKeys() {
            return new Partitioned(colocation, keys, Set.of());
        }

        /** Returns the distribution of a join whose matching rows are in the same shard group. */
        public Partitioned combine(Partitioned other) {
            return new Partitioned(
                    colocation,
                    Set.copyOf(Operators.concat(keys, other.keys)),
                    Set.copyOf(Operators.concat(groupKeys, other.groupKeys)));
        }
    }
}
