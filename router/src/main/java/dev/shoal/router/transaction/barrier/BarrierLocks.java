package dev.shoal.router.transaction.barrier;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.RowSink;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Queues the advisory locks of one worker. They are not table locks because a statement must release them after it has
 * its snapshot, without a rollback. Everyone acquires them in the order of node ids, then of the keys below.
 *
 * <ul>
 *   <li>Keys 0 to 30, the <em>in-doubt locks</em>: a prepared transaction holds the bits of its {@link ShardGroupMask}
 *       in shared mode. A statement takes its own bits exclusively and releases them at once, which waits for it.
 *   <li>Key 31: every commit of a write holds it in shared mode until the commit is finished on the worker.
 *   <li>Key 32: a {@link SnapshotBarrier} holds it in shared mode.
 * </ul>
 *
 * <p>A commit passes through key 32 exclusively while it holds 31, and a snapshot takes 32 while it passes through 31
 * exclusively. So commits and snapshots exclude each other in arrival order, and each admits its own kind. The same
 * keys are in {@code worker/barriers.sql}.
 */
public final class BarrierLocks {
    /** Frees a worker from a router that stalls while it holds a barrier. The server then closes that connection. */
    private static final String START_IDLE_TIMEOUT =
            "pg_catalog.set_config('idle_in_transaction_session_timeout', '2s', true)";

    /** PostgreSQL's COMMIT has no such waits, so the client's {@code lock_timeout} must not apply to them. */
    private static final String DISABLE_LOCK_TIMEOUT = "pg_catalog.set_config('lock_timeout', '0', true)";

    private static final String AWAIT_IN_DOUBT = buildPassThrough("$1");
    private static final String EACH_BIT = " FROM pg_catalog.unnest($1::pg_catalog.int4[]) bit";
    private static final String AWAIT_ONE_BIT = "SELECT " + AWAIT_IN_DOUBT;
    private static final String AWAIT_EACH_BIT = "SELECT " + buildPassThrough("bit") + EACH_BIT;
    private static final String AWAIT_EARLIER_COMMITS =
            "SELECT " + DISABLE_LOCK_TIMEOUT + ", " + buildPassThrough("bit") + EACH_BIT;
    private static final String LOCK_EACH_BIT =
            "SELECT " + DISABLE_LOCK_TIMEOUT + ", " + buildCall("advisory_xact_lock_shared", "bit") + EACH_BIT;

    /** Returns the worker's {@code synchronous_commit}. */
    private static final String BEGIN_COMMIT =
            "SELECT pg_catalog.current_setting('synchronous_commit'), " + DISABLE_LOCK_TIMEOUT;

    private static final String LOCK_FOR_COMMIT =
            buildCall("advisory_xact_lock_shared", "31") + ", " + buildPassThrough("32");

    /** A standby that is promoted must have each prepared transaction that a decision may rely on. */
    private static final String LOCK_FOR_PREPARE = LOCK_FOR_COMMIT + ", " + START_IDLE_TIMEOUT
            + ", pg_catalog.set_config('synchronous_commit', CASE pg_catalog.current_setting('synchronous_commit')"
            + " WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)";

    /** Up to this many bits are parameters of their own, which costs the server less than unnesting an array. */
    private static final int MAX_SCALAR_BIT_COUNT = 4;

    private static final LoadingCache<CommitLocks, String> COMMIT_STATEMENTS =
            Caffeine.newBuilder().build(CommitLocks::buildSql);

    /** The locks of a commit on one worker, which one statement acquires in the order of its select list. */
    private record CommitLocks(int bitCount, boolean awaitsEarlierCommits, boolean prepares) {
        String buildSql() {
            List<String> items = new ArrayList<>(List.of(BEGIN_COMMIT));
            if (awaitsEarlierCommits) {
                addForEachBit(items, BarrierLocks::buildPassThrough);
            }
            if (prepares) {
                addForEachBit(items, bit -> buildCall("advisory_xact_lock_shared", bit));
            }
            items.add(prepares ? LOCK_FOR_PREPARE : LOCK_FOR_COMMIT);
            return String.join(", ", items);
        }

        private void addForEachBit(List<String> items, UnaryOperator<String> calls) {
            IntStream.rangeClosed(1, bitCount).forEach(number -> items.add(calls.apply("$" + number)));
        }
    }

    private static final String TRY_LOCK_FOR_PREPARE = "SELECT CASE WHEN pg_catalog.bool_and("
            + "CASE WHEN NOT $2::pg_catalog.bool THEN true WHEN " + buildCall("try_advisory_lock", "bit")
            + " THEN " + buildCall("advisory_unlock", "bit") + " ELSE false END AND "
            + buildCall("try_advisory_xact_lock_shared", "bit") + ") AND "
            + buildCall("try_advisory_xact_lock_shared", "31") + " AND " + buildCall("try_advisory_lock", "32")
            + " THEN " + buildCall("advisory_unlock", "32") + " ELSE false END, " + START_IDLE_TIMEOUT + EACH_BIT;

    private static final String IF_SNAPSHOT_LOCK_IS_FREE = "SELECT CASE WHEN " + buildCall("try_advisory_lock", "31")
            + " THEN " + buildCall("advisory_lock_shared", "32") + " IS NOT NULL AND "
            + buildCall("advisory_unlock", "31");

    private static final String TRY_LOCK_FOR_SNAPSHOT =
            IF_SNAPSHOT_LOCK_IS_FREE + " ELSE false END, " + START_IDLE_TIMEOUT;

    private static final String LOCK_FOR_SNAPSHOT =
            IF_SNAPSHOT_LOCK_IS_FREE + " ELSE shoal.lock_for_snapshot($1, $2) END, " + START_IDLE_TIMEOUT;

    /** The router enforces the client's own idle timeout, so a worker's is otherwise 0. */
    private static final String RELEASE = "SELECT pg_catalog.pg_advisory_unlock_all(),"
            + " pg_catalog.set_config('idle_in_transaction_session_timeout', '0', true)";

    private BarrierLocks() {}

    private static String buildCall(String function, String key) {
        return "pg_catalog.pg_" + function + "(1936224097, " + key + ")";
    }

    private static String buildPassThrough(String key) {
        return buildCall("advisory_lock", key) + ", " + buildCall("advisory_unlock", key);
    }

    /** Makes the next statement wait for the prepared transactions that wrote to the groups of {@code groupMask}. */
    public static void queueAwaitInDoubt(Backend worker, int groupMask) {
        if (Integer.bitCount(groupMask) == 1) {
            worker.queue(AWAIT_ONE_BIT, RowSink.DISCARD, Integer.numberOfTrailingZeros(groupMask));
        } else {
            worker.queue(AWAIT_EACH_BIT, RowSink.DISCARD, ShardGroupMask.listBits(groupMask));
        }
    }

    /**
     * @param awaitedGroupMask the groups for whose prepared transactions the commit first waits
     * @param synchronousCommit receives one row, whose first column is the worker's {@code synchronous_commit}
     */
    public static void queueLockForCommit(Backend worker, int awaitedGroupMask, RowSink synchronousCommit) {
        queueCommitLocks(worker, awaitedGroupMask, true, false, synchronousCommit);
    }

    /** As {@link #queueLockForCommit}. It also takes the in-doubt locks, and makes PREPARE TRANSACTION synchronous. */
    public static void queueLockForPrepare(
            Backend worker, int groupMask, boolean awaitsEarlierCommits, RowSink synchronousCommit) {
        queueCommitLocks(worker, groupMask, awaitsEarlierCommits, true, synchronousCommit);
    }

    private static void queueCommitLocks(
            Backend worker, int groupMask, boolean awaitsEarlierCommits, boolean prepares, RowSink result) {
        List<Integer> bits = ShardGroupMask.listBits(groupMask);
        if (bits.size() > MAX_SCALAR_BIT_COUNT) {
            if (awaitsEarlierCommits) {
                worker.queue(AWAIT_EARLIER_COMMITS, RowSink.DISCARD, bits);
            }
            if (prepares) {
                worker.queue(LOCK_EACH_BIT, RowSink.DISCARD, bits);
            }
            bits = List.of();
        }
        worker.queue(
                COMMIT_STATEMENTS.get(new CommitLocks(bits.size(), awaitsEarlierCommits, prepares)),
                result,
                bits.toArray());
    }

    /**
     * @param awaitsEarlierCommits whether the attempt also fails if a prepared transaction holds one of the groups
     * @param result receives one row, whose first column is true if {@link #queueLockForPrepare} will not wait
     */
    public static void queueTryLockForPrepare(
            Backend worker, int groupMask, boolean awaitsEarlierCommits, RowSink result) {
        worker.queue(TRY_LOCK_FOR_PREPARE, result, ShardGroupMask.listBits(groupMask), awaitsEarlierCommits);
    }

    static void queueTryLockForSnapshot(Backend worker, RowSink result) {
        worker.queue(TRY_LOCK_FOR_SNAPSHOT, result);
    }

    static void queueLockForSnapshot(Backend worker, int timeoutMillis, boolean isRetry, RowSink result) {
        worker.queue(LOCK_FOR_SNAPSHOT, result, timeoutMillis, isRetry);
    }

    /** Releases the snapshot barrier, and any lock that an error left behind between a lock and its unlock call. */
    public static void queueRelease(Backend worker) {
        worker.queue(RELEASE);
    }
}
