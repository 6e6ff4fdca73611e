package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.catalog.schemasync.ConstraintBackfill;
import dev.shoal.router.executor.Execution;
import dev.shoal.sql.Quote;

/** Empties the lookup tables of a table's global keys, and queues all its rows so that they are filled again. */
public final class LookupRebuilder {
    private LookupRebuilder() {}

    /** Writers wait until the transaction ends. A duplicate among the rows fails it. */
    public static void rebuild(long tableOid, Execution execution) {
        SqlConnection coordinator = execution.nodes().coordinator();
        coordinator.execute("SELECT shoal.lock_schema()");
        for (GlobalKey key :
                execution.statement().getCatalog().getGlobalConstraints().getKeys(tableOid)) {
            if (key.isBeingBuilt()) {
                // ConcurrentLookupFiller would not return to the shards that it has read.
                continue;
            }
            DistributedTable table = ShardCalls.getTable(execution, key.tableOid());
            for (ShardGroup group : table.groups()) {
                execution.nodes().worker(group.node()).execute("LOCK " + table.shardName(group) + " IN SHARE MODE");
            }
            for (ShardGroup group : table.groups()) {
                execution
                        .nodes()
                        .worker(group.node())
                        .execute("DELETE FROM "
                                + Quote.qualified(group.schemaFor(table.name().schema()), key.lookupName()));
            }
            ConstraintBackfill.queueKeyRows(execution.nodes(), table, key.lookupName());
        }
    }
}
