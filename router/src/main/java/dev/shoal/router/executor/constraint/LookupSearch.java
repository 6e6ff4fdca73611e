package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.transaction.AccessMode;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/** Finds the rows that have some values of global keys, in one round trip. */
final class LookupSearch {
    private final Execution execution;
    private final ShardCalls calls;
    private final IdentityHashMap<ChangeEntry, Integer> rowHashes = new IdentityHashMap<>();

    LookupSearch(Execution execution) {
        this.execution = execution;
        this.calls = new ShardCalls(execution);
    }

    void add(GlobalKey key, List<ChangeEntry> entries) {
        DistributedTable table = ShardCalls.getTable(execution, key.tableOid());
        ShardCalls.partitionKeys(table, entries)
                .forEach((group, part) -> calls.add(ShardCalls.buildTask(
                        table,
                        group,
                        key.lookupName() + "_find($1)",
                        List.of(ShardCalls.encodeArray(part, ChangeEntry::payload)),
                        ShardCalls.collectFound(part, rowHashes))));
    }

    /** Returns the hash of the row's distribution value for each entry that was found. */
    Map<ChangeEntry, Integer> runAtLatestSnapshot() {
        calls.runChecks(AccessMode.READ);
        return rowHashes;
    }
}
