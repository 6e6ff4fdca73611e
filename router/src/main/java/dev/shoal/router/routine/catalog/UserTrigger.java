package dev.shoal.router.routine.catalog;

import dev.shoal.catalog.SqlConnection;
import java.util.List;

/**
 * A trigger of the user's, as far as deciding where it runs takes.
 *
 * @param usesDepth whether its function or its condition calls {@code pg_trigger_depth}
 * @param routed whether it has its companion trigger, so that the router fires it
 * @param ownedByDatabaseOwner whether its table and its function belong to the owner of Shoal's routines, as which the session can act
 */
public record UserTrigger(
        long oid,
        String name,
        long relationOid,
        String relationName,
        boolean onView,
        boolean onDistributedTable,
        TriggerType type,
        long functionOid,
        String functionName,
        boolean plpgsql,
        boolean usesDepth,
        boolean hasTransitionTables,
        boolean routed,
        String functionSchema,
        boolean constraintTrigger,
        boolean ownedByDatabaseOwner) {

    /** Returns the triggers of each relation in firing order. */
    public static List<UserTrigger> loadAll(SqlConnection coordinator) {
        return coordinator.query("SELECT * FROM shoal.list_user_triggers()").stream()
                .map(row -> new UserTrigger(
                        row.int8(0),
                        row.text(1),
                        row.int8(2),
                        row.text(3),
                        row.text(4).equals("v"),
                        row.bool(5),
                        new TriggerType(row.int4(6)),
                        row.int8(7),
                        row.text(8),
                        row.bool(9),
                        row.bool(10),
                        row.bool(11),
                        row.bool(12),
                        row.text(13),
                        row.bool(14),
                        row.bool(15)))
                .toList();
    }
}
