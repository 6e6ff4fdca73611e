package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/**
 * Adds the keys of older rows to a lookup table that writers maintain already. It reads the keys of a shard, and then adds
 * them in small transactions that lock their rows by key. A row that no longer has its key is its writer's to record.
 */
public final class ConcurrentLookupFiller {
    /** About 4,000 integer keys, whose rows stay locked for some tens of milliseconds. */
    private static final int BATCH_BYTES = 320 << 10;

    private static final char OPERATION = 'B';
    private static final int LOCKED = 1;

    private final ShortTransactions transactions;
    private final DistributedTable table;
    private final GlobalKey key;
    private final Row statements;

    public ConcurrentLookupFiller(String consumer, DistributedTable table, ShortTransactions transactions) {
        this.transactions = transactions;
        this.table = table;
        Execution execution = transactions.getExecution();
        this.key = execution
                .statement()
                .getCatalog()
                .getGlobalConstraints()
                .findKey(consumer)
                .orElseThrow(this::reportChange);
        this.statements = execution
                .nodes()
                .outsideTransaction(execution.nodes().getCoordinatorNode())
                .queryRow("SELECT * FROM shoal.build_concurrent_fill($1)", consumer);
    }

    /** Fails with 23505 if two rows have one key. */
    public void run() {
        for (ShardGroup group : table.groups()) {
            boolean isFilled = false;
            while (!isFilled) {
                try (CapturedChanges rows = new CapturedChanges()) {
                    isFilled = transactions.tryRun(execution -> scan(group, rows, execution));
                    if (isFilled) {
                        rows.forEachBatch(key.consumer(), OPERATION, BATCH_BYTES, batch -> add(group, batch));
                    } else {
                        transactions.pause();
                    }
                }
            }
        }
    }

    private void scan(ShardGroup group, CapturedChanges rows, Execution execution) {
        requireUnchanged(execution);
        Task scan = new Task(group.node(), getSql(0, group), List.of(), FormatCodes.BINARY, rows, false).inGroup(group);
        execution.tasks().runAtLatestSnapshot(List.of(scan), AccessMode.READ);
    }

    /** Halves a batch that meets a lock, until only the keys that another transaction holds are left to wait for. */
    private void add(ShardGroup group, List<ChangeEntry> batch) {
        List<ChangeEntry> remaining = batch;
        while (!remaining.isEmpty()) {
            List<ChangeEntry> attempted = remaining;
            List<ChangeEntry> unlocked = new ArrayList<>();
            if (transactions.tryRun(execution -> unlocked.addAll(lockAndAdd(group, attempted, execution)))) {
                remaining = unlocked;
            } else if (attempted.size() > 1) {
                add(group, attempted.subList(0, attempted.size() / 2));
                remaining = attempted.subList(attempted.size() / 2, attempted.size());
            } else {
                transactions.pause();
            }
        }
    }

    /** Returns the entries whose row changed while its lock was awaited. Another row may have taken its place. */
    private List<ChangeEntry> lockAndAdd(ShardGroup group, List<ChangeEntry> entries, Execution execution) {
        requireUnchanged(execution);
        IdentityHashMap<ChangeEntry, Integer> found = new IdentityHashMap<>();
        execution
                .tasks()
                .runAtLatestSnapshot(
                        buildTasks(1, group, entries, ShardCalls.collectFound(entries, found)), AccessMode.WRITE);
        List<ChangeEntry> locked = entries.stream()
                .filter(entry -> found.getOrDefault(entry, 0) == LOCKED)
                .toList();
        new UniqueKeyEnforcer(execution).runAndRestate(List.of(key), true, calls -> {
            for (Map.Entry<ShardGroup, List<ChangeEntry>> part :
                    ShardCalls.partitionKeys(table, locked).entrySet()) {
                buildTasks(2, part.getKey(), part.getValue(), RowSink.DISCARD).forEach(calls::addStatement);
            }
        });
        return entries.stream()
                .filter(entry -> found.getOrDefault(entry, LOCKED) != LOCKED)
                .toList();
    }

    /** The statistics of a lookup table that is being filled say that it is empty. */
    private List<Task> buildTasks(int statementIndex, ShardGroup group, List<ChangeEntry> entries, RowSink sink) {
        String configure = ShortTransactions.SET_LOCK_TIMEOUT
                + ", pg_catalog.set_config('enable_seqscan', 'off', true), pg_catalog.set_config('jit', 'off', true),"
                + " pg_catalog.set_config('array_nulls', 'on', true)";
        return List.of(
                new Task(group.node(), configure, List.of(), FormatCodes.TEXT, RowSink.DISCARD).withoutShards(),
                new Task(
                                group.node(),
                                getSql(statementIndex, group),
                                List.of(ShardCalls.encodeArray(entries, ChangeEntry::payload)),
                                FormatCodes.BINARY,
                                sink)
                        .inGroup(group));
    }

    private String getSql(int statementIndex, ShardGroup group) {
        return statements
                .text(statementIndex)
                .replace("@shoal_it@", table.shardName(group))
                .replace(
                        "@shoal_schema@",
                        Quote.identifier(group.schemaFor(table.name().schema())));
    }

    /** Fails with 40001 if the table's shards or columns have changed, or another index has replaced the key's. */
    public void requireUnchanged(Execution execution) {
        if (!(execution.statement().getCatalog().relation(table.oid()).orElse(null) instanceof DistributedTable current)
                || !current.groups().equals(table.groups())
                || !current.name().equals(table.name())
                || !current.columns().equals(table.columns())
                || !execution
                        .statement()
                        .getCatalog()
                        .getGlobalConstraints()
                        .getKeys(table.oid())
                        .contains(key)) {
            throw reportChange();
        }
    }

    private ShoalException reportChange() {
        return ShoalException.of(
                SqlState.SERIALIZATION_FAILURE,
                "table \"" + table.name().name() + "\" changed while its index was built");
    }
}
