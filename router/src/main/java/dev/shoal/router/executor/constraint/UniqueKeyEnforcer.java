package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.constraint.GlobalConstraints;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Applies captured keys to the lookup tables, whose unique indexes detect duplicates and wait for concurrent writers. */
final class UniqueKeyEnforcer {
    private static final int MAX_MISPREDICTION_COUNT = 20;
    private static final char REMOVE = '-';
    private static final char ADD = '+';
    private static final char BUILD = 'B';
    private static final char RECHECK = 'K';

    /** Below this, the round trips of a COPY into each shard cost more than COPY saves. */
    private static final int MIN_COPY_BYTES = 256 << 10;

    /** The lookup table's column list in the DETAIL of a violation. */
    private static final String LOOKUP_COLUMNS_PATTERN = "\\(key_1(, key_\\d+)*\\)=";

    private final Execution execution;

    UniqueKeyEnforcer(Execution execution) {
        this.execution = execution;
    }

    /**
     * Each worker runs its calls in order, so a key that one row gives up is free for another. Returns whether a deferrable
     * key has queued a recheck.
     */
    boolean process(CapturedChanges changes) {
        GlobalConstraints constraints = execution.statement().getCatalog().getGlobalConstraints();
        List<GlobalKey> keys = new ArrayList<>();
        for (String consumer : changes.getConsumers("k:")) {
            constraints
                    .findKey(consumer)
                    .ifPresentOrElse(keys::add, () -> requireOnlyRechecks(changes.getOperations(consumer)));
        }
        apply(keys, changes, List.of(REMOVE, ADD, RECHECK));
        apply(keys, changes, List.of(BUILD));
        return keys.stream()
                .anyMatch(key -> key.deferrable()
                        && changes.getOperations(key.consumer()).contains(ADD));
    }

    /** A recheck may outlive the name of its key. The lookup table's own constraint then makes it at the commit. */
    private static void requireOnlyRechecks(Set<Character> operations) {
        if (!operations.equals(Set.of(RECHECK))) {
            throw WorkerErrors.staleCatalog();
        }
    }

    /** Adds keys that did not pass through the queue, as the statement's last work. */
    void add(Map<GlobalKey, List<ChangeEntry>> entriesByKey) {
        runAndRestate(entriesByKey.keySet(), false, calls -> {
            entriesByKey.forEach((key, entries) -> addCalls(calls, key, ADD, entries));
            calls.tryRunAndCommit();
        });
    }

    private void apply(List<GlobalKey> keys, CapturedChanges changes, List<Character> operations) {
        runAndRestate(keys, operations.contains(BUILD), calls -> {
            for (char operation : operations) {
                for (GlobalKey key : keys) {
                    if (canBypassFunction(key, operation)
                            && changes.getPackedBytes(key.consumer(), operation) >= MIN_COPY_BYTES) {
                        calls.runChecks(AccessMode.WRITE);
                        LookupLoader.load(key, operation, changes, execution);
                    } else {
                        changes.forEachBatch(
                                key.consumer(), operation, batch -> addCalls(calls, key, operation, batch));
                    }
                }
            }
        });
    }

    /** Runs the calls that {@code addCalls} adds, and reports a violation as one of the user's index. */
    void runAndRestate(Collection<GlobalKey> keys, boolean building, Consumer<ShardCalls> addCalls) {
        ShardCalls calls = new ShardCalls(execution);
        try {
            addCalls.accept(calls);
            calls.runChecks(AccessMode.WRITE);
        } catch (ShoalException e) {
            throw keys.stream()
                    .filter(key ->
                            e.is(SqlState.UNIQUE_VIOLATION) && key.lookupName().equals(e.field(ShoalException.TABLE)))
                    .findFirst()
                    .map(key -> restateViolation(e, key, building))
                    .orElseGet(() -> e.with(ShoalException.WHERE, null));
        }
    }

    private static boolean canBypassFunction(GlobalKey key, char operation) {
        return operation != REMOVE && !key.deferrable();
    }

    private void addCalls(ShardCalls calls, GlobalKey key, char operation, List<ChangeEntry> batch) {
        DistributedTable table = ShardCalls.getTable(execution, key.tableOid());
        ShardCalls.partitionKeys(table, batch).forEach((group, entries) -> {
            if (canBypassFunction(key, operation)
                    && entries.size() == 1
                    && LookupLoader.canInsert(entries.getFirst())) {
                calls.addStatement(LookupLoader.buildInsert(key, table, group, entries.getFirst()));
            } else {
                String call = key.lookupName() + "_apply('" + operation + "', $1, $2)";
                calls.add(ShardCalls.buildTask(table, group, call, ShardCalls.encode(entries), RowSink.DISCARD));
            }
        });
        if (calls.getQueuedBytes() > CapturedChanges.BATCH_BYTES / 8) {
            calls.runChecks(AccessMode.WRITE);
        }
    }

    /** Gives the error that the user's own index would raise. */
    private ShoalException restateViolation(ShoalException error, GlobalKey key, boolean building) {
        if (execution.statement().getConflictArbiters().contains(key.consumer())) {
            return reportMisprediction(key);
        }
        String detail = error.field(ShoalException.DETAIL);
        if (detail != null && mayShowKey(key)) {
            String columns = "(" + String.join(", ", key.expressions()) + ")=";
            detail = String.join(columns, detail.split(LOOKUP_COLUMNS_PATTERN, 2));
        } else {
            detail = null;
        }
        return error.with(
                        ShoalException.MESSAGE,
                        building
                                ? "could not create unique index \"" + key.name() + "\""
                                : error.message().replace(key.lookupName() + "_index", key.name()))
                .with(
                        ShoalException.DETAIL,
                        building && detail != null
                                ? detail.replaceFirst("already exists\\.$", "is duplicated.")
                                : detail)
                .with(
                        ShoalException.TABLE,
                        ShardCalls.getTable(execution, key.tableOid()).name().name())
                .with(ShoalException.CONSTRAINT, key.name())
                .with(ShoalException.WHERE, null);
    }

    /** Repeating the statement finds a row that was inserted concurrently, but not a key that it cannot compute beforehand. */
    private ShoalException reportMisprediction(GlobalKey key) {
        if (execution.statement().getConflictArbiters().recordMisprediction() > MAX_MISPREDICTION_COUNT) {
            return ShoalException.refuse(
                    "ON CONFLICT cannot determine beforehand which rows conflict in unique index \"" + key.name()
                            + "\", which lacks the distribution column",
                    "Insert one row in each statement, and give its key as it will be stored, not through a trigger.");
        }
        return ShoalException.of(SqlState.SERIALIZATION_FAILURE, "could not serialize access due to concurrent update")
                .withReason(
                        execution.transaction().mode().keepsSnapshot()
                                ? ShoalException.Reason.OTHER
                                : ShoalException.Reason.CONCURRENT_CHANGE);
    }

    private boolean mayShowKey(GlobalKey key) {
        return execution
                .coordinator()
                .join(AccessMode.READ)
                .queryRow("SELECT shoal.may_show_columns($1, $2)", key.tableOid(), key.columnNumbers())
                .bool(0);
    }
}
