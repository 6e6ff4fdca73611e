package dev.shoal.router.executor.task;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.Cancellation;
import dev.shoal.router.transaction.SnapshotManager;
import dev.shoal.router.transaction.SnapshotRequest;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.router.transaction.barrier.ShardGroupMask;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Puts one statement's tasks on connections, with the snapshot and the checks that they need. */
public final class TaskScheduler {
    private static final Set<String> LOOPBACK_HOSTS = Set.of("localhost", "127.0.0.1", "::1");
    private static final int TASKS_PER_REMOTE_WORKER = 4;

    private final Transaction transaction;
    private final TaskContext context;
    private final Cancellation cancellation;
    private final WorkerConnections connections;
    private final PendingTableLocks pendingLocks = new PendingTableLocks();
    private boolean hasLaterRounds;
    private boolean readsCoordinator;
    private boolean readsAfterWrites;

    public TaskScheduler(Transaction transaction, TaskContext context) {
        this.transaction = transaction;
        this.context = context;
        this.cancellation = transaction.participants().cancellation();
        this.connections = new WorkerConnections(transaction, context);
    }

    /** Declares, before the first read, that more than one call of {@link #run} will read, so that all share a snapshot. */
    public void expectSeveralReads() {
        hasLaterRounds = true;
    }

    /** Declares, before the first read, that a later step uses {@code table}, so that its lock precedes the snapshot. */
    public void expectTableAccess(DistributedTable table, TableLockMode mode) {
        pendingLocks.add(table, mode);
    }

    /** The unqualified names of the tables that {@link #expectTableAccess} has declared. */
    public Set<String> getExpectedTableNames() {
        return pendingLocks.getTableNames();
    }

    /** Declares, before the first read, that the statement reads both shards and tables on the coordinator. */
    public void expectCoordinatorReads() {
        readsCoordinator = true;
    }

    /** Declares, before any read or write, that reads follow writes of this statement, and must not see them. */
    public void expectReadsAfterWrites() {
        hasLaterRounds = true;
        readsAfterWrites = true;
        if (transaction.mode().keepsSnapshot()) {
            transaction.snapshots().hideOwnWrites();
        }
    }

    /** Takes the statement's snapshot before a write that does not need it, if reads follow that must not see the write. */
    public void takeSnapshotBeforeWrite(AccessMode access) {
        if (readsAfterWrites && access == AccessMode.WRITE) {
            takeSnapshotOnAllNodes();
        }
    }

    /** Whether the statement reads each node in a REPEATABLE READ block, whose snapshot more connections can import. */
    public boolean usesOwnBlocks() {
        return context.isWholeTransaction()
                && context.isPlainRead()
                && !transaction.mode().keepsSnapshot();
    }

    /** Runs the statement's only task. Outside a transaction block that is one round trip, its commit included. */
    public String runAlone(Task task, AccessMode access) {
        if (transaction.snapshots().isInherited()) {
            return run(List.of(task), access).getFirst();
        }
        Node node = task.node();
        int groupMask = ShardGroupMask.of(task.group());
        boolean isAutocommit = context.isWholeTransaction() && !transaction.isOpenAnywhere();
        // The transaction holds the locks of a statement that it has run, so the catalog cannot have changed under it.
        boolean hasRun = !isAutocommit && !context.mayCaptureChanges() && transaction.hasRun(node, task.sql());
        try {
            Backend backend =
                    isAutocommit ? transaction.bare(node) : connections.join(node, access, groupMask, !hasRun);
            TaskQueue queue = connections.newQueue(backend, !hasRun);
            TaskQueue.Entry entry = connections.addTask(queue, task);
            transaction.awaitInDoubtCommits(node, groupMask);
            if (isAutocommit && access == AccessMode.WRITE) {
                queue.queueTasksBefore(1);
                transaction.commitAutocommitWrite(node, context.catalog().hasDeferrableTriggers());
            } else {
                queue.finish(null, cancellation::check);
                transaction.noteRun(node, task.sql());
            }
            return entry.getCommandTag();
        } catch (ShoalException e) {
            throw WorkerErrors.translate(e);
        }
    }

    /** Whether reads after the first round run through a cursor, which costs more and rules out parallel plans. */
    public boolean hasWrittenToWorkers() {
        return !transaction.mode().keepsSnapshot() && !usesOwnBlocks();
    }

    /** Whether the next call of {@link #run} can write under the statement's snapshot. */
    public boolean canWriteAtStatementSnapshot() {
        return transaction.mode().keepsSnapshot() || !transaction.snapshots().isTakenForStatement();
    }

    /** Runs {@code work} while no worker commits a write or has a prepared transaction. It must take under 2 s. */
    public void runWithCommitsPaused(Runnable work) {
        transaction
                .snapshots()
                .runWithCommitsPaused(context.catalog().snapshot().nodes(), work);
    }

    /** Returns how many connections to one worker a read can usefully keep busy. */
    public int getTasksPerWorker() {
        List<Node> workers = context.catalog().snapshot().nodes();
        if (workers.isEmpty() || !usesOwnBlocks()) {
            return 1;
        }
        int configuredCount = Integer.parseInt(context.getSetting("shoal.max_tasks_per_worker"));
        if (configuredCount > 0) {
            return configuredCount;
        }
        return workers.stream().allMatch(worker -> LOOPBACK_HOSTS.contains(worker.host()))
                ? Math.max(1, Runtime.getRuntime().availableProcessors() / workers.size())
                : TASKS_PER_REMOTE_WORKER;
    }

    /**
     * Runs tasks on their workers in parallel, and returns their command tags in order. No two sinks are called at
     * once. Reads see the statement's snapshot, and use up to {@link #getTasksPerWorker} connections. Writes have that
     * snapshot only if {@link #canWriteAtStatementSnapshot}, and otherwise run as in {@link #runAtLatestSnapshot}.
     */
    public List<String> run(List<Task> tasks, AccessMode access) {
        return runRound(new TaskRound(tasks), access, access == AccessMode.READ ? getTasksPerWorker() : 1);
    }

    /** As {@link #run}, for reads that have lately taken milliseconds. They use one connection to each worker. */
    public List<String> runShortRead(List<Task> tasks) {
        return runRound(new TaskRound(tasks, true), AccessMode.READ, 1);
    }

    private List<String> runRound(TaskRound round, AccessMode access, int connectionCount) {
        SnapshotManager snapshots = transaction.snapshots();
        try {
            boolean keepsSnapshot = transaction.mode().keepsSnapshot();
            if (access == AccessMode.READ && (keepsSnapshot || snapshots.coversLaterRounds())) {
                runLaterRead(round, connectionCount);
            } else if (round.tasksByNode.isEmpty()
                    || keepsSnapshot
                    || (access == AccessMode.WRITE && snapshots.isTakenForStatement())) {
                runWithOwnSnapshots(round, access);
            } else if (round.isSingleGroupTask() && !hasLaterRounds && !readsCoordinator) {
                runSingleGroupTask(round, access);
            } else {
                runFirstRound(round, access, connectionCount);
            }
        } catch (ShoalException e) {
            throw WorkerErrors.translate(e);
        }
        return round.getCommandTags();
    }

    /** Runs each task under a snapshot of its own, which has every commit that is visible anywhere. */
    public List<String> runAtLatestSnapshot(List<Task> tasks, AccessMode access) {
        TaskRound round = new TaskRound(tasks);
        try {
            takeSnapshotBeforeWrite(access);
            runWithOwnSnapshots(round, access);
        } catch (ShoalException e) {
            throw WorkerErrors.translate(e);
        }
        return round.getCommandTags();
    }

    /** Takes the statement's snapshot now, if it reads the coordinator's tables before any worker's. */
    public void takeSnapshotForCoordinator() {
        if (readsCoordinator) {
            takeSnapshotOnAllNodes();
        }
    }

    private void takeSnapshotOnAllNodes() {
        if (!transaction.mode().keepsSnapshot() && !transaction.snapshots().isTakenForStatement()) {
            hasLaterRounds = true;
            try {
                transaction
                        .snapshots()
                        .takeForStatement(buildRequest(List.of(), usesOwnBlocks(), usesOwnBlocks()), worker -> {});
            } catch (ShoalException e) {
                throw WorkerErrors.translate(e);
            }
        }
    }

    /** Whether the statement's queries of the coordinator's tables may have to run through a cursor. */
    public boolean mayUseCoordinatorCursor() {
        if (transaction.mode().keepsSnapshot()) {
            return readsAfterWrites;
        }
        return transaction.snapshots().isTakenForStatement()
                ? transaction
                        .snapshots()
                        .usesCursor(transaction.participants().cluster().coordinator())
                : readsCoordinator && !usesOwnBlocks();
    }

    private void runSingleGroupTask(TaskRound round, AccessMode access) {
        if (access == AccessMode.READ && !pendingLocks.isEmpty() && !usesOwnBlocks()) {
            for (Node node : round.tasksByNode.keySet()) {
                pendingLocks.queueOn(connections.join(node, access, ShardGroupMask.NONE, true), connections);
            }
        }
        runWithOwnSnapshots(round, access);
        transaction.snapshots().noteTakenForStatement();
    }

    private void runWithOwnSnapshots(TaskRound round, AccessMode access) {
        round.tasksByNode.forEach((node, tasks) -> {
            int groupMask = WorkerConnections.getGroupMask(tasks);
            boolean needsNoBlock = access == AccessMode.READ && usesOwnBlocks() && !transaction.isOpen(node);
            Backend backend = needsNoBlock ? transaction.bare(node) : connections.join(node, access, groupMask, true);
            addTasks(round, List.of(backend), tasks);
            transaction.awaitInDoubtCommits(node, groupMask);
        });
        runQueues(round, getHeadStartMillis(round, access));
    }

    private void runLaterRead(TaskRound round, int connectionCount) {
        SnapshotManager snapshots = transaction.snapshots();
        round.tasksByNode.forEach((node, tasks) -> {
            List<Backend> backends = new ArrayList<>();
            backends.add(connections.join(node, AccessMode.READ, ShardGroupMask.NONE, true));
            backends.addAll(snapshots.addConnections(node, Math.min(connectionCount, tasks.size()) - 1));
            for (TaskQueue.Entry entry : addTasks(round, backends, tasks)) {
                if (snapshots.usesCursor(node)) {
                    entry.cursorQuery = TaskSyntax.parsePlainQuery(
                            entry.task.sql(), transaction.participants().settings());
                }
            }
        });
        runQueues(round, 0);
    }

    private void runFirstRound(TaskRound round, AccessMode access, int connectionCount) {
        Collection<Node> workers = round.tasksByNode.keySet();
        if (access == AccessMode.READ && usesOwnBlocks() && workers.stream().noneMatch(transaction::isOpen)) {
            if (round.isShort
                    && !hasLaterRounds
                    && !readsCoordinator
                    && !context.mayChangeSession()
                    && new OptimisticRead(transaction, connections, round).tryRun()) {
                transaction.snapshots().noteTakenForStatement();
                return;
            }
            boolean isExported =
                    connectionCount > 1 && (hasLaterRounds || (round.hasSeveralTasksOnOneWorker() && !round.isSmall()));
            new FirstRoundRunner(transaction, connections, round, buildRequest(workers, true, isExported))
                    .runInOwnBlocks(connectionCount);
            return;
        }
        Map<Node, SnapshotPortion> portions = new HashMap<>();
        round.tasksByNode.forEach((node, tasks) -> portions.put(
                node,
                access == AccessMode.READ
                        ? SnapshotPortion.ofQueries(tasks)
                        : SnapshotPortion.find(tasks, transaction.participants().settings())));
        if (!hasLaterRounds && !readsCoordinator && portions.values().stream().allMatch(SnapshotPortion::isEmpty)) {
            runWithOwnSnapshots(round, access);
        } else {
            new FirstRoundRunner(transaction, connections, round, buildRequest(workers, false, false))
                    .runInTransaction(access, portions, getHeadStartMillis(round, access));
        }
    }

    private SnapshotRequest buildRequest(Collection<Node> workers, boolean usesOwnBlocks, boolean isExported) {
        List<Node> laterWorkers = hasLaterRounds ? context.catalog().snapshot().nodes() : List.of();
        return new SnapshotRequest(
                workers,
                laterWorkers,
                readsCoordinator,
                usesOwnBlocks,
                isExported,
                worker -> pendingLocks.queueOn(worker, connections));
    }

    private long getHeadStartMillis(TaskRound round, AccessMode access) {
        return access == AccessMode.WRITE && round.tasksByNode.size() > 1 ? context.headStartMillis() : 0;
    }

    /** Distributes one worker's tasks over its connections in turn. */
    private List<TaskQueue.Entry> addTasks(TaskRound round, List<Backend> backends, List<Task> tasks) {
        List<TaskQueue> queues = backends.stream()
                .map(backend -> connections.newQueue(backend, true))
                .toList();
        round.queues.addAll(queues);
        List<TaskQueue.Entry> entries = new ArrayList<>(tasks.size());
        for (Task task : tasks) {
            entries.add(connections.addTask(queues.get(entries.size() % queues.size()), task));
            round.addTag(task.node(), entries.getLast()::getCommandTag);
        }
        return entries;
    }

    private void runQueues(TaskRound round, long headStartMillis) {
        new TaskQueueGroup(round.queues, cancellation, headStartMillis).run(round.isSmall());
    }

    /** Runs the transaction's last writes, which are few and small, and commits in the same round trip. Only their worker may be open. */
    public void runAndCommit(List<Task> tasks) {
        Node node = tasks.getFirst().node();
        int groupMask = WorkerConnections.getGroupMask(tasks);
        try {
            TaskQueue queue = connections.newQueue(connections.join(node, AccessMode.WRITE, groupMask, true), true);
            tasks.forEach(task -> connections.addTask(queue, task));
            transaction.awaitInDoubtCommits(node, groupMask);
            queue.queueTasksBefore(tasks.size());
            transaction.commitAutocommitWrite(node, context.catalog().hasDeferrableTriggers());
        } catch (ShoalException e) {
            throw WorkerErrors.translate(e);
        }
    }

    /** Takes a writer's lock on every shard of {@code table}. Parsing a DELETE does that, and needs no privilege. */
    public void lockShards(DistributedTable table) {
        Map<Node, TaskQueue> queues = new TreeMap<>(Comparator.comparingInt(Node::id));
        try {
            for (ShardGroup group : table.groups()) {
                TaskQueue queue = queues.computeIfAbsent(group.node(), node -> {
                    TaskQueue added = connections.newQueue(join(node, AccessMode.WRITE), true);
                    connections.checkUnloggedTables(added.backend, table.shardName(group));
                    added.queueEpochCheck();
                    added.setEpilogue(added::queueEpochCheck);
                    return added;
                });
                queue.backend.pipeline().prepare("DELETE FROM " + table.shardName(group), List.of(), null);
            }
            new TaskQueueGroup(List.copyOf(queues.values()), cancellation, 0).run(true);
        } catch (ShoalException e) {
            throw WorkerErrors.translate(e);
        }
    }

    /** The connection to a worker inside the transaction. Its next statement sees every commit that is visible anywhere. */
    public Backend join(Node node, AccessMode access) {
        takeSnapshotBeforeWrite(access);
        Backend backend = connections.join(node, access, ShardGroupMask.ALL, true);
        transaction.awaitInDoubtCommits(node, ShardGroupMask.ALL);
        return backend;
    }
}
