package dev.shoal.router.executor.task;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.SnapshotRequest;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.router.transaction.barrier.BarrierLocks;
import dev.shoal.router.transaction.barrier.StartGate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/** Runs the first round of a statement at READ COMMITTED, which takes the statement's snapshot on all its nodes. */
final class FirstRoundRunner {
    private final Transaction transaction;
    private final WorkerConnections connections;
    private final TaskRound round;
    private final SnapshotRequest request;
    private final Map<Node, TaskQueue> queuesByNode = new TreeMap<>(Comparator.comparingInt(Node::id));

    FirstRoundRunner(Transaction transaction, WorkerConnections connections, TaskRound round, SnapshotRequest request) {
        this.transaction = transaction;
        this.connections = connections;
        this.round = round;
        this.request = request;
    }

    /** For {@link SnapshotRequest#usesOwnBlocks}. Each worker's tasks spread over up to {@code connectionCount} connections. */
    void runInOwnBlocks(int connectionCount) {
        transaction
                .snapshots()
                .takeForStatement(request, backend -> addQueue(backend).queueTableLocks());
        round.queues.addAll(queuesByNode.values());
        if (request.isExported()) {
            round.queues.forEach(queue -> queue.sendNow(false));
            queuesByNode.values().forEach(queue -> spread(queue, connectionCount));
        }
        boolean endsBlocks = request.laterWorkers().isEmpty() && !request.isExported();
        if (endsBlocks) {
            round.queues.forEach(queue -> queue.setEpilogue(() -> {
                if (round.isShort) {
                    OptimisticRead.queueObservation(queue.backend);
                }
                queue.backend.queue("COMMIT");
            }));
        }
        TaskQueueGroup group = newGroup(0);
        if (!request.isExported()) {
            group.sendToAll(queue -> queue.sendNow(true));
        }
        group.run(round.isSmall());
        if (endsBlocks) {
            queuesByNode.keySet().forEach(transaction::noteStatementBlockEnded);
        }
    }

    private void spread(TaskQueue first, int connectionCount) {
        List<TaskQueue.Entry> entries = List.copyOf(first.entries);
        List<TaskQueue> queues = new ArrayList<>(List.of(first));
        for (Backend extra : transaction
                .snapshots()
                .addConnections(first.backend.node(), Math.min(connectionCount, entries.size()) - 1)) {
            queues.add(connections.newQueue(extra, true));
            round.queues.add(queues.getLast());
        }
        first.entries.clear();
        for (int i = 0; i < entries.size(); i++) {
            queues.get(i % queues.size()).entries.add(entries.get(i));
        }
    }

    /** Runs the tasks in the transaction's own blocks, where each must take its snapshot under the barrier. */
    void runInTransaction(AccessMode access, Map<Node, SnapshotPortion> portions, long headStartMillis) {
        try {
            round.tasksByNode.forEach(
                    (node, tasks) -> connections.join(node, access, WorkerConnections.getGroupMask(tasks), true));
            transaction.snapshots().takeForStatement(request, backend -> {
                boolean isGated = headStartMillis > 0 && !queuesByNode.isEmpty();
                queuePreparation(backend, Objects.requireNonNull(portions.get(backend.node())), isGated);
            });
            round.queues.addAll(queuesByNode.values());
            TaskQueueGroup group = newGroup(headStartMillis);
            group.sendToAll(queue -> sendUnderBarrier(
                    queue, Objects.requireNonNull(portions.get(queue.backend.node())), headStartMillis == 0));
            group.setFailureHandler(queue -> transaction.undoStatementOn(queue.backend.node()));
            group.run(round.isSmall());
        } finally {
            queuesByNode.values().forEach(TaskQueue::openGate);
        }
    }

    /** Queues all that may wait or take long, which precedes the barrier. */
    private void queuePreparation(Backend backend, SnapshotPortion portion, boolean isGated) {
        if (portion.writes().isEmpty()) {
            TaskQueue queue = addQueue(backend);
            queue.queueTasksBefore(portion.start());
            if (!portion.isEmpty()) {
                queue.queueTrialBinds(portion.start(), portion.end());
            }
            return;
        }
        Node node = backend.node();
        List<Task> tasks = Objects.requireNonNull(round.tasksByNode.get(node));
        TaskQueue queue = connections.newQueue(backend, true);
        queuesByNode.put(node, queue);
        addTasks(queue, tasks.subList(0, portion.start()));
        MergedWrite merged = new MergedWrite(tasks.subList(portion.start(), portion.end()), portion.writes());
        connections.addTask(queue, merged.buildTask());
        for (int i = 0; i < portion.writes().size(); i++) {
            int index = i;
            round.addTag(node, () -> merged.getCommandTag(index));
        }
        addTasks(queue, tasks.subList(portion.end(), tasks.size()));
        queue.queueTasksBefore(portion.start());
        queue.queueBinds(portion.start(), portion.start() + 1);
        queue.queueEpochCheck();
        if (isGated) {
            queue.setGate(
                    StartGate.tryCreate(transaction.participants().cluster().pools(), backend));
        }
    }

    private static void sendUnderBarrier(TaskQueue queue, SnapshotPortion portion, boolean mayStartTasks) {
        if (portion.writes().isEmpty()) {
            queue.queueBinds(portion.start(), portion.end());
            BarrierLocks.queueRelease(queue.backend);
            queue.sendNow(mayStartTasks);
        } else {
            queue.sendNow(true);
        }
    }

    private TaskQueue addQueue(Backend backend) {
        TaskQueue queue = connections.newQueue(backend, true);
        queuesByNode.put(backend.node(), queue);
        addTasks(queue, Objects.requireNonNull(round.tasksByNode.get(backend.node())));
        return queue;
    }

    private void addTasks(TaskQueue queue, List<Task> tasks) {
        tasks.forEach(task -> round.addTag(task.node(), connections.addTask(queue, task)::getCommandTag));
    }

    private TaskQueueGroup newGroup(long headStartMillis) {
        TaskQueueGroup group =
                new TaskQueueGroup(round.queues, transaction.participants().cancellation(), headStartMillis);
        if (request.usesOwnBlocks() && !request.isExported()) {
            group.setFailureHandler(queue -> transaction.undoStatementOn(queue.backend.node()));
        }
        return group;
    }
}
