package dev.shoal.catalog.constraint;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A global key for which an equality on every column finds the shards of a table's rows through lookup tables.
 *
 * @param tableOid the indexed table, which may be partitioned
 * @param columns the names of the key's columns, in the order of the index
 * @param predicate the condition of a partial index, as {@code pg_get_expr} prints it
 * @param lookupNames the lookup table of each leaf partition, or the table's own. All are in the table's schema
 */
public record RoutingKey(
        long tableOid,
        List<String> columns,
        @Nullable String predicate,
        boolean deferrable,
        List<String> lookupNames) {}
