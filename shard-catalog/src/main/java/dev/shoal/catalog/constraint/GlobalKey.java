package dev.shoal.catalog.constraint;

import java.util.List;

/**
 * A unique index that does not compare its table's distribution column. A lookup table in the same shard groups enforces it.
 *
 * @param consumer identifies its entries in the queue of captured changes
 * @param tableOid a table that holds rows: each partition has keys of its own
 * @param lookupName the name of the lookup table, and the prefix of its index and functions
 * @param columnNumbers 0 for an expression
 * @param expressions the key's columns and expressions, as SQL
 * @param inputColumns the names of the columns that the index depends on
 */
public record GlobalKey(
        String consumer,
        String name,
        long tableOid,
        String lookupName,
        List<Integer> columnNumbers,
        List<String> expressions,
        List<String> inputColumns,
        boolean deferrable,
        long indexOid) {
    /** The start of an index's name while CREATE INDEX CONCURRENTLY builds it. */
    public static final String WORKING_NAME_PREFIX = "shoal_building_";

    /** Returns whether the lookup table may still lack the keys of older rows. */
    public boolean isBeingBuilt() {
        return name.startsWith(WORKING_NAME_PREFIX);
    }
}
