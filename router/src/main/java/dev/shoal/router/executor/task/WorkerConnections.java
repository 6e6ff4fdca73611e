package dev.shoal.router.executor.task;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.router.transaction.barrier.ShardGroupMask;
import java.util.List;

/** Joins workers to the transaction for one statement's tasks, and makes their queues. */
final class WorkerConnections {
    private static final String SET_CLOCK = "SELECT pg_catalog.set_config('shoal.now', $1, true)";

    /** What a shard statement's meaning depends on beside its text. */
    private record Scope(LoadedCatalog catalog, String settings) {}

    private final Transaction transaction;
    private final TaskContext context;

    WorkerConnections(Transaction transaction, TaskContext context) {
        this.transaction = transaction;
        this.context = context;
    }

    static int getGroupMask(List<Task> tasks) {
        int mask = ShardGroupMask.NONE;
        for (Task task : tasks) {
            mask |= ShardGroupMask.of(task.group());
        }
        return mask;
    }

    /** @param undoable false to go without the savepoint that lets the statement be tried again */
    Backend join(Node node, AccessMode access, int groupMask, boolean undoable) {
        transaction.touch(node);
        if (!context.isWholeTransaction()) {
            transaction.time().fix();
        }
        LoadedCatalog catalog = context.catalog();
        Backend backend =
                transaction.joinShardGroups(node, access, groupMask, catalog.hasDeferrableTriggers(), undoable);
        if (access == AccessMode.WRITE
                && catalog.snapshot().triggersReadClock()
                && !transaction.hasRun(node, SET_CLOCK)) {
            backend.queue(SET_CLOCK, RowSink.DISCARD, transaction.time().getText());
            transaction.noteRun(node, SET_CLOCK);
        }
        return markIfSessionChanges(backend);
    }

    Backend markIfSessionChanges(Backend backend) {
        if (context.mayChangeSession()) {
            backend.markDirty();
        }
        return backend;
    }

    TaskQueue newQueue(Backend backend, boolean checksEpoch) {
        Scope scope = new Scope(
                context.catalog(), transaction.participants().settings().semantics());
        return new TaskQueue(
                markIfSessionChanges(backend),
                scope,
                checksEpoch ? context.catalog().epochCheck() : null);
    }

    void checkUnloggedTables(Backend worker, String sql) {
        context.catalog()
                .getUnloggedTables()
                .checkIntact(worker, sql, transaction.participants().cluster().pools());
    }

    TaskQueue.Entry addTask(TaskQueue queue, Task task) {
        checkUnloggedTables(queue.backend, task.sql());
        List<ParameterValue> parameters = task.parameters();
        for (ParameterValue parameter : task.parameters()) {
            if (StatementDescription.isUserType(parameter.type())) {
                parameters = task.parameters().stream()
                        .map(each -> mapType(each, queue.backend))
                        .toList();
                break;
            }
        }
        queue.entries.add(new TaskQueue.Entry(task, parameters));
        return queue.entries.getLast();
    }

    private ParameterValue mapType(ParameterValue parameter, Backend worker) {
        Node coordinator = transaction.participants().cluster().coordinator();
        return StatementDescription.isUserType(parameter.type())
                ? parameter.withType(context.catalog()
                        .workerType(worker.node(), parameter.type(), () -> transaction.bare(coordinator), worker))
                : parameter;
    }
}
