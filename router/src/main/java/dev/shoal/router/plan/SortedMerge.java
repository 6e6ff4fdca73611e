package dev.shoal.router.plan;

import java.util.List;

/**
 * How the router merges the sorted results of some tasks, and which of the merged rows it returns.
 *
 * @param columnCount the result columns of a task, which are followed by one column for each of {@code keys}
 * @param keys empty if the rows may come in any order
 * @param boundsQuery yields OFFSET and LIMIT as nullable int8, for bounds that the router cannot read itself
 */
public record SortedMerge(int columnCount, List<Key> keys, Bound offset, Bound limit, Step.OnCoordinator boundsQuery) {
    public record Key(BinaryOrder order, boolean isDescending, boolean hasNullsFirst) {}

    /** How the binary formats of two values give the order of their type's default operator class. */
    public enum BinaryOrder {
        /** A signed integer of any one width. */
        INTEGER,
        FLOAT,
        NUMERIC,
        /** Unsigned bytes, with a prefix before the longer value. */
        BYTES
    }

    /** The value of OFFSET or LIMIT. */
    public sealed interface Bound {
        record Constant(long value) implements Bound {}

        record Parameter(int number) implements Bound {}

        record Computed() implements Bound {}
    }
}
