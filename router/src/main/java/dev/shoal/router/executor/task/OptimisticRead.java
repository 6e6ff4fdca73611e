package dev.shoal.router.executor.task;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.shoal.catalog.Node;
import dev.shoal.router.backend.AsyncMessageListener;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.RowSpool;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;

/**
 * Runs a short query on several shard groups in one round trip and without a barrier, while no one writes to its workers.
 *
 * <p>Each connection reads its server's snapshot and next transaction id after its tasks. If they show no open writer,
 * and equal what the connection read before this statement began, then no transaction wrote on that server in between.
 * If that holds for every worker, the tasks saw the cluster as it was when the statement began, with no commit in doubt.
 * Otherwise their rows are discarded.
 */
final class OptimisticRead implements AsyncMessageListener {
    /** Returns no row while a transaction that has written is open or prepared: the next id is then past {@code xmin}. */
    private static final String READ_SNAPSHOT = "SELECT pg_catalog.pg_current_snapshot() WHERE pg_catalog.int4eq(0,"
            + " pg_catalog.age(pg_catalog.xid(pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot()))))";

    /** Other parameter values can make a short query return any amount. A larger result is read again, as a stream. */
    private static final long MAX_SPOOLED_BYTES = 8 << 20;

    /** By connection, because a crash or a failover, which can reuse transaction ids, ends every connection. */
    private static final LoadingCache<Backend, Observation> OBSERVATIONS =
            Caffeine.newBuilder().weakKeys().executor(Runnable::run).build(backend -> new Observation());

    /** The last result of {@link #READ_SNAPSHOT} on one connection. Only the connection's borrower uses it. */
    private static final class Observation {
        private byte[] snapshot = {};
        private boolean isUnchanged;
    }

    private final Transaction transaction;
    private final WorkerConnections connections;
    private final TaskRound round;
    private final LongAdder receivedByteCount = new LongAdder();
    private final AtomicLong resultByteCount = new AtomicLong();
    private volatile boolean hasNotice;

    OptimisticRead(Transaction transaction, WorkerConnections connections, TaskRound round) {
        this.transaction = transaction;
        this.connections = connections;
        this.round = round;
    }

    /** Queues the query that validates an optimistic read. After a read under the barrier, it predicts whether one would succeed. */
    static void queueObservation(Backend worker) {
        Observation observation = OBSERVATIONS.get(worker);
        observation.isUnchanged = false;
        worker.queue(READ_SNAPSHOT, (row, offset, length) -> {
            observation.isUnchanged =
                    Arrays.equals(row, offset, offset + length, observation.snapshot, 0, observation.snapshot.length);
            if (!observation.isUnchanged) {
                observation.snapshot = Arrays.copyOfRange(row, offset, offset + length);
            }
        });
    }

    /** Returns false, with no row delivered and nothing open on the workers, if the round must run under the barrier. */
    boolean tryRun() {
        if (!areWorkersUnchanged()) {
            return false;
        }
        List<TaskQueue> queues = new ArrayList<>(round.tasksByNode.size());
        List<RowSpool> spools = new ArrayList<>();
        try {
            round.tasksByNode.forEach((node, tasks) -> {
                TaskQueue queue = connections.newQueue(transaction.bare(node), true);
                queue.setEpilogue(() -> queueObservation(queue.backend));
                queues.add(queue);
                for (Task task : tasks) {
                    spools.add(new RowSpool());
                    connections.addTask(queue, task.withSink(createBoundedSink(spools.getLast())));
                }
            });
            if (!runQueues(queues) || resultByteCount.get() > MAX_SPOOLED_BYTES || !areWorkersUnchanged()) {
                return false;
            }
            deliverResults(queues, spools);
            return true;
        } finally {
            spools.forEach(RowSpool::close);
        }
    }

    private RowSink createBoundedSink(RowSpool spool) {
        return (row, offset, length) -> {
            if (resultByteCount.addAndGet(length) <= MAX_SPOOLED_BYTES) {
                spool.row(row, offset, length);
            }
        };
    }

    private boolean areWorkersUnchanged() {
        for (Node worker : round.tasksByNode.keySet()) {
            if (!OBSERVATIONS.get(transaction.held(worker)).isUnchanged) {
                return false;
            }
        }
        return true;
    }

    /** Returns false after a notice or an error that may come from rows which the statement must not see. */
    private boolean runQueues(List<TaskQueue> queues) {
        AsyncMessageListener session = AsyncMessageListener.NOBODY;
        for (TaskQueue queue : queues) {
            session = queue.backend.pipeline().listen(this);
        }
        try {
            new TaskQueueGroup(queues, transaction.participants().cancellation(), 0).run(true);
            return !hasNotice;
        } catch (ShoalException e) {
            if (isIndependentOfRows(e) || !queues.stream().allMatch(queue -> queue.backend.isIdle())) {
                throw e;
            }
            return false;
        } finally {
            for (TaskQueue queue : queues) {
                queue.backend.pipeline().listen(session);
            }
            session.countReceivedBytes(receivedByteCount.sum());
        }
    }

    private static boolean isIndependentOfRows(ShoalException error) {
        return error.is(SqlState.QUERY_CANCELED)
                || error.is(SqlState.LOCK_NOT_AVAILABLE)
                || error.isInClassOf(SqlState.SERIALIZATION_FAILURE);
    }

    private void deliverResults(List<TaskQueue> queues, List<RowSpool> spools) {
        int spoolIndex = 0;
        for (TaskQueue queue : queues) {
            List<Task> tasks = Objects.requireNonNull(round.tasksByNode.get(queue.backend.node()));
            for (int i = 0; i < tasks.size(); i++) {
                RowSpool spool = spools.get(spoolIndex++);
                while (spool.readRow(tasks.get(i).sink())) {
                    transaction.participants().cancellation().check();
                }
                round.addTag(queue.backend.node(), queue.entries.get(i)::getCommandTag);
            }
        }
    }

    @Override
    public void notice(Node node, Map<Character, String> fields) {
        hasNotice = true;
    }

    @Override
    public void countReceivedBytes(long byteCount) {
        receivedByteCount.add(byteCount);
    }
}
