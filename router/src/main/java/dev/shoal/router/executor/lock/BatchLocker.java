package dev.shoal.router.executor.lock;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.executor.BoundSql;
import dev.shoal.router.executor.CoordinatorConnection;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.executor.task.TaskScheduler;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.RowLocking;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.Tuples;
import dev.shoal.router.transaction.AccessMode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/** Locks the rows of one batch of keys, optionally in a subtransaction that releases them again. */
final class BatchLocker {
    private static final String SAVEPOINT = "SAVEPOINT shoal_row_locks";
    private static final String ROLLBACK = "ROLLBACK TO shoal_row_locks";
    private static final String RELEASE = "RELEASE shoal_row_locks";

    private final RowLocking locking;
    private final StatementContext statement;
    private final TaskScheduler scheduler;
    private final CoordinatorConnection coordinator;
    private final StepExecutor steps;
    private final short[] formats;

    /** @param resultFormats the formats of the query's own columns */
    BatchLocker(
            RowLocking locking,
            StatementContext statement,
            TaskScheduler scheduler,
            CoordinatorConnection coordinator,
            StepExecutor steps,
            short[] resultFormats) {
        this.locking = locking;
        this.statement = statement;
        this.scheduler = scheduler;
        this.coordinator = coordinator;
        this.steps = steps;
        this.formats =
                new short[locking.columnCount() + locking.batch().columns().size()];
        for (int i = 0; i < formats.length; i++) {
            formats[i] = (short) (i >= locking.columnCount() || FormatCodes.isBinary(resultFormats, i) ? 1 : 0);
        }
    }

    /** Forgets {@code supplied} and all that was computed from it. */
    void discardDependents(Intermediate supplied) {
        Map<Integer, Boolean> visited = new HashMap<>();
        steps.discard(supplied);
        discardDependents(locking.candidates(), supplied, visited);
        discardDependents(locking.lockStep(), supplied, visited);
        if (locking.policy() instanceof RowLocking.WaitInOrder ordered) {
            discardDependents(ordered.tryLockStep(), supplied, visited);
        }
    }

    /** Returns whether {@code step} reads {@code supplied}, directly or not. */
    private boolean discardDependents(Step step, Intermediate supplied, Map<Integer, Boolean> visited) {
        boolean readsSupplied = false;
        for (Intermediate rows : step.intermediates().toList()) {
            Boolean isDependent = visited.get(rows.id());
            if (isDependent == null) {
                isDependent = rows.id() == supplied.id() || discardDependents(rows.source(), supplied, visited);
                visited.put(rows.id(), isDependent);
                if (isDependent) {
                    steps.discard(rows);
                }
            }
            readsSupplied |= isDependent;
        }
        return readsSupplied;
    }

    /**
     * Returns the query's rows for each key that is now locked and still satisfies the query's conditions.
     *
     * @param waits false to skip locked rows whatever the query asks for
     */
    Map<RowKey, List<byte[]>> lock(Collection<RowKey> keys, boolean waits) {
        Map<RowKey, List<byte[]>> rowsByKey = new HashMap<>();
        Step step = !waits && locking.policy() instanceof RowLocking.WaitInOrder ordered
                ? ordered.tryLockStep()
                : locking.lockStep();
        supplyBatch(keys);
        steps.run(step, formats, (row, offset, length) -> {
            int keyOffset = Tuples.field(row, offset, locking.columnCount());
            rowsByKey
                    .computeIfAbsent(
                            new RowKey(row, keyOffset, offset + length, formats.length - locking.columnCount()),
                            key -> new ArrayList<>(1))
                    .add(Tuples.slice(row, offset + Short.BYTES, keyOffset, locking.columnCount()));
        });
        for (RowLocking.LockedTable table : locking.tables()) {
            if (table instanceof RowLocking.Replicated replicated && !rowsByKey.isEmpty()) {
                lockCopies(replicated, rowsByKey.keySet(), waits);
            }
        }
        return rowsByKey;
    }

    /** Removes from {@code keys} those that are skipped because a foreign key check has locked a copy. */
    private void lockCopies(RowLocking.Replicated table, Set<RowKey> keys, boolean waits) {
        supplyBatch(keys);
        BoundSql sql = steps.bind().append(waits ? table.lockCopies() : table.tryLockCopies(), null);
        RowSink skippedKeys = waits && !table.skipsLocked()
                ? RowSink.DISCARD
                : (row, offset, length) ->
                        keys.remove(new RowKey(row, offset + Short.BYTES, offset + length, Bytes.int16(row, offset)));
        scheduler.runAtLatestSnapshot(
                statement.getCatalog().nodes().stream()
                        .map(node ->
                                new Task(node, sql.text(), sql.parameters(), FormatCodes.BINARY, skippedKeys, false))
                        .toList(),
                AccessMode.WRITE);
    }

    void supplyBatch(Collection<RowKey> keys) {
        discardDependents(locking.batch());
        RowSink batch = steps.supply(locking.batch());
        keys.stream().distinct().forEach(key -> key.writeTo(batch));
    }

    /** Like {@link #lock} without waiting, but releases the locks again unless {@code keepsLocks} accepts the result. */
    Map<RowKey, List<byte[]>> tryLock(Collection<RowKey> keys, Predicate<Map<RowKey, List<byte[]>>> keepsLocks) {
        Set<Node> workers = getWorkers(keys);
        runCommands(workers, List.of(SAVEPOINT));
        Map<RowKey, List<byte[]>> rowsByKey = lock(keys, false);
        if (keepsLocks.test(rowsByKey)) {
            runCommands(workers, List.of(RELEASE));
        } else {
            steps.dropAllTemporaryTables();
            runCommands(workers, List.of(ROLLBACK, RELEASE));
        }
        return rowsByKey;
    }

    /** The workers on which the rows of {@code keys} are locked. */
    Set<Node> getWorkers(Collection<RowKey> keys) {
        Set<Node> workers = new HashSet<>();
        for (RowLocking.LockedTable table : locking.tables()) {
            switch (table) {
                case RowLocking.Distributed distributed -> {
                    for (RowKey key : keys) {
                        int hash = key.getInt4(distributed.hashColumn());
                        workers.add(
                                distributed.table().colocation().groupFor(hash).node());
                    }
                }
                case RowLocking.Replicated replicated ->
                    workers.addAll(statement.getCatalog().nodes());
                case RowLocking.OnCoordinator local -> {}
            }
        }
        return workers;
    }

    /** Queues the commands, which travel with the next statement of each node, unless they release locks. */
    private void runCommands(Set<Node> workers, List<String> commands) {
        List<Backend> backends = new ArrayList<>();
        workers.forEach(node -> backends.add(scheduler.join(node, AccessMode.WRITE)));
        if (!locking.tables().stream().allMatch(RowLocking.Distributed.class::isInstance)) {
            backends.add(coordinator.join(AccessMode.WRITE));
        }
        for (Backend backend : backends) {
            commands.forEach(backend::queue);
            if (commands.contains(ROLLBACK)) {
                backend.pipeline().finish();
            }
        }
    }
}
