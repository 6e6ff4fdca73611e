package dev.shoal.router.routine.trigger;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.TextArray;
import dev.shoal.router.routine.catalog.TriggerType;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A trigger that the router fires.
 *
 * @param enabled under the session's replication role
 * @param columns those of UPDATE OF
 * @param condition the WHEN condition
 */
record Trigger(
        String name,
        TriggerType type,
        boolean enabled,
        List<String> functionName,
        List<String> arguments,
        List<String> columns,
        String condition,
        @Nullable String oldTable,
        @Nullable String newTable) {

    static Trigger fromRow(Row row) {
        return new Trigger(
                row.text(0),
                new TriggerType(row.int4(1)),
                row.bool(2),
                List.of(row.text(3), row.text(4)),
                TextArray.parse(row.text(5)),
                TextArray.parse(row.text(6)),
                row.text(7),
                row.nullable(8),
                row.nullable(9));
    }

    /** Whether a statement fires the trigger, if its condition holds. */
    boolean isFiredBy(String operation, Collection<String> assignedColumns) {
        return enabled
                && type.firesOn(operation)
                && (!operation.equals("UPDATE")
                        || columns.isEmpty()
                        || !Collections.disjoint(columns, assignedColumns));
    }
}
