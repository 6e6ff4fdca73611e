package dev.shoal.router.session.state;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.constraint.CapturedChanges;
import dev.shoal.router.executor.constraint.ChangeCallbacks;
import dev.shoal.router.executor.constraint.ChangeProcessor;
import dev.shoal.router.executor.constraint.PendingChanges;
import dev.shoal.router.executor.dml.RowMovement;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.routine.trigger.TriggerQueue;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The points in a transaction at which {@link ChangeProcessor} runs. Each costs nothing unless a node has captured changes. */
public final class CapturedChangeHooks {
    /** With the pauses between them, this lets a worker lag about 15 seconds behind the coordinator's catalog. */
    private static final int MAX_ATTEMPTS = 120;

    private static final int MAX_PAUSE_EXPONENT = 7;

    private record Callbacks(Consumer<CapturedChanges> triggerQueue, Supplier<Execution> executions)
            implements ChangeCallbacks {
        @Override
        public void queueTriggers(CapturedChanges changes) {
            triggerQueue.accept(changes);
        }

        @Override
        public void runAndRelocate(DistributedTable table, List<Task> tasks, Execution execution) {
            RowMovement.runAndRelocate(table, tasks, execution);
        }

        @Override
        public boolean postponeCheck(Consumer<Execution> check) {
            return TriggerQueue.postponeCheck(executions, check);
        }
    }

    private CapturedChangeHooks() {}

    /** Runs as a part of the statement, which is repeated with it if the catalog is stale. */
    public static void processAfterStatement(StatementState statement) {
        PendingChanges pending = statement.session.output.getPendingChanges();
        if (pending.hasImmediate()) {
            statement.disableAutocommit();
            Supplier<Execution> executions = () -> statement.newExecution(StatementProperties.UTILITY);
            TriggerQueue.process(
                    executions,
                    triggers -> ChangeProcessor.processImmediate(
                            pending, executions.get(), new Callbacks(triggers, executions)));
        }
    }

    /** Runs after COPY FROM, whose data cannot be read again. */
    public static void processAfterLoad(StatementState statement) {
        if (statement.session.output.getPendingChanges().hasImmediate()) {
            runAsOwnStatement(statement, () -> processAfterStatement(statement));
        }
    }

    static void processBeforeCommit(StatementState statement) {
        PendingChanges pending = statement.session.output.getPendingChanges();
        if (!pending.isEmpty()) {
            runAsOwnStatement(statement, () -> {
                Supplier<Execution> executions = () -> statement.newExecution(StatementProperties.UTILITY);
                boolean mayHaveQueuedMore = true;
                while (mayHaveQueuedMore) {
                    mayHaveQueuedMore = TriggerQueue.process(
                            executions,
                            triggers -> ChangeProcessor.processAll(
                                    pending, executions.get(), new Callbacks(triggers, executions)));
                }
            });
        }
    }

    /**
     * Applies SET CONSTRAINTS to the queues. It must precede the command itself, which makes a node with queued changes fail.
     *
     * @param names possibly qualified; empty for ALL
     */
    public static void setConstraintMode(StatementState statement, List<List<String>> names, boolean deferred) {
        SessionState session = statement.session;
        Transaction transaction = session.transaction.getOrBegin();
        List<Node> nodes =
                new ArrayList<>(session.catalog.getVersion().snapshot().nodes());
        nodes.add(session.cluster.coordinator());
        for (Node node : nodes) {
            transaction
                    .joinUnmarked(node, node.isCoordinator() ? AccessMode.READ : AccessMode.WRITE)
                    .query(
                            "SELECT shoal.set_constraint_mode($1, $2, $3)",
                            names.stream()
                                    .map(name -> name.size() > 1 ? name.get(name.size() - 2) : "")
                                    .toList(),
                            names.isEmpty()
                                    ? null
                                    : names.stream().map(List::getLast).toList(),
                            deferred);
        }
        processAfterLoad(statement);
        // A rollback does not undo a SET CONSTRAINTS that ran under a released savepoint, such as the router's own.
        transaction.endStatement();
    }

    /** Repeats {@code work} alone, under a refreshed catalog, for as long as a worker finds the catalog stale. */
    private static void runAsOwnStatement(StatementState statement, Runnable work) {
        SessionState session = statement.session;
        Transaction transaction = session.transaction.getOrBegin();
        PendingChanges pending = session.output.getPendingChanges();
        statement.disableAutocommit();
        transaction.endStatement();
        PendingChanges pendingAtStart = pending.copy();
        for (int attempt = 1; ; attempt++) {
            try {
                work.run();
                return;
            } catch (ShoalException e) {
                if (!WorkerErrors.isStaleCatalog(e) || attempt == MAX_ATTEMPTS || !transaction.undoStatement()) {
                    throw e;
                }
                pending.addAll(pendingAtStart);
                if (!session.catalog.refresh()) {
                    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1L << Math.min(attempt, MAX_PAUSE_EXPONENT)));
                }
                session.participants.cancellation().check();
            }
        }
    }
}
