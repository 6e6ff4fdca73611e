package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.constraint.GlobalConstraints;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.List;

/**
 * Drains the queues of captured changes and does the work that they call for, until that work captures no more. If the
 * router fails to call it, a deferred trigger on the node refuses the commit.
 */
public final class ChangeProcessor {
    private static final String TAKE_IMMEDIATE = "SELECT * FROM shoal.take_changes(false)";
    private static final String TAKE_ALL = "SELECT * FROM shoal.take_changes(true)";

    private final PendingChanges pending;
    private final Execution execution;
    private final boolean withDeferred;
    private final ChangeCallbacks callbacks;

    private ChangeProcessor(
            PendingChanges pending, Execution execution, boolean withDeferred, ChangeCallbacks callbacks) {
        this.callbacks = callbacks;
        this.pending = pending;
        this.execution = execution;
        this.withDeferred = withDeferred;
    }

    /** Runs after a statement has written its rows, before it completes. */
    public static void processImmediate(PendingChanges pending, Execution execution, ChangeCallbacks callbacks) {
        ChangeProcessor processor = new ChangeProcessor(pending, execution, false, callbacks);
        while (pending.hasImmediate()) {
            processor.processRound();
        }
    }

    /** Runs before the transaction commits. */
    public static void processAll(PendingChanges pending, Execution execution, ChangeCallbacks callbacks) {
        ChangeProcessor processor = new ChangeProcessor(pending, execution, true, callbacks);
        boolean mayHaveQueuedMore = true;
        while (mayHaveQueuedMore) {
            mayHaveQueuedMore = processor.processRound();
        }
    }

    /** Returns whether the round ran code that may have queued further changes. */
    private boolean processRound() {
        try (CapturedChanges changes = new CapturedChanges()) {
            drain(changes);
            callbacks.queueTriggers(changes);
            GlobalConstraints constraints = execution.statement().getCatalog().getGlobalConstraints();
            boolean mayHaveQueuedMore = new UniqueKeyEnforcer(execution).process(changes);
            List<ForeignKeyEnforcer> foreignKeys = changes.getConsumers("f:").stream()
                    .map(consumer -> constraints.findForeignKey(consumer).orElseThrow(this::reportUnknown))
                    .map(foreignKey -> new ForeignKeyEnforcer(foreignKey, changes, callbacks, execution))
                    .toList();
            for (ForeignKeyEnforcer foreignKey : foreignKeys) {
                mayHaveQueuedMore |= foreignKey.applyActions();
            }
            foreignKeys.forEach(ForeignKeyEnforcer::check);
            return mayHaveQueuedMore;
        }
    }

    private void drain(CapturedChanges changes) {
        String sql = withDeferred ? TAKE_ALL : TAKE_IMMEDIATE;
        List<Task> tasks = new ArrayList<>();
        for (Node node : pending.takeNodes(withDeferred)) {
            if (node.isCoordinator()) {
                execution.coordinator().run(sql, List.of(), FormatCodes.BINARY, changes, AccessMode.WRITE);
            } else {
                tasks.add(new Task(node, sql, List.of(), FormatCodes.BINARY, changes).withoutShards());
            }
        }
        execution.tasks().runAtLatestSnapshot(tasks, AccessMode.WRITE);
    }

    /** An immediate entry for an unknown constraint shows a stale catalog. A deferred one has outlived its constraint. */
    private ShoalException reportUnknown() {
        return withDeferred
                ? ShoalException.refuse(
                        "a foreign key across shards was dropped or renamed while it had deferred checks",
                        "Run SET CONSTRAINTS ALL IMMEDIATE before the schema change.")
                : WorkerErrors.staleCatalog();
    }
}
