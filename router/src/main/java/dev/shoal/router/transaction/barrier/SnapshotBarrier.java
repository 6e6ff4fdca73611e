package dev.shoal.router.transaction.barrier;

import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Stops commits on some workers. While all are held, none of them has a prepared transaction, so their snapshots are
 * one state that existed. Each worker is released, by {@link BarrierLocks#queueRelease}, once it has its snapshot.
 *
 * <p>The coordinator needs no barrier: it never prepares, so its snapshot is taken while the workers are held.
 */
public final class SnapshotBarrier {
    /** How long commits are delayed for a worker that is slow to grant the barrier. It doubles at each expiry. */
    private static final int INITIAL_TIMEOUT_MILLIS = 50;

    private static final int MAX_TIMEOUT_MILLIS = 800;
    private static final long IN_DOUBT_POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final long IN_DOUBT_TIMEOUT_SECONDS = 15;

    /** After a refusal, so few workers are locked one after the other from the start, which takes fewer messages. */
    private static final int MAX_SEQUENTIAL_WORKER_COUNT = 3;

    private static final long CONTENTION_MEMORY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /** When any worker last refused this process. It affects only speed. */
    private static final AtomicLong LAST_REFUSAL_NANOS = new AtomicLong(System.nanoTime() - CONTENTION_MEMORY_NANOS);

    private final List<Backend> workers;
    private final Predicate<Backend> isOptional;
    private final Runnable checkCancelled;
    private final Map<Backend, ShoalException> lostWorkers = new HashMap<>(0);
    private int timeoutMillis = INITIAL_TIMEOUT_MILLIS;
    private @Nullable Backend inDoubtWorker;

    /**
     * @param workers in the order of their node ids, each with a transaction block open or queued
     * @param isOptional whether a worker is left out if its connection is lost
     */
    public SnapshotBarrier(List<Backend> workers, Predicate<Backend> isOptional, Runnable checkCancelled) {
        this.workers = workers;
        this.isOptional = isOptional;
        this.checkCancelled = checkCancelled;
    }

    /** Runs what is queued on each worker, and acquires the barrier. Returns the workers that were left out. */
    public Map<Backend, ShoalException> acquire() {
        long startNanos = System.nanoTime();
        try {
            for (boolean isRetry = false; !tryAcquire(isRetry); isRetry = true) {
                release(workers);
                checkCancelled.run();
                if (inDoubtWorker == null) {
                    timeoutMillis = Math.min(2 * timeoutMillis, MAX_TIMEOUT_MILLIS);
                } else if (System.nanoTime() - startNanos > TimeUnit.SECONDS.toNanos(IN_DOUBT_TIMEOUT_SECONDS)) {
                    throw newInDoubtError(inDoubtWorker.node());
                } else {
                    inDoubtWorker = null;
                    LockSupport.parkNanos(IN_DOUBT_POLL_NANOS);
                }
            }
        } catch (ShoalException e) {
            // The caller's rollback first waits for every worker, and one may be blocked.
            workers.forEach(SnapshotBarrier::sendReleaseIgnoringErrors);
            throw e;
        }
        FaultPoint.reach("snapshot.barrier-acquired");
        return lostWorkers;
    }

    /** Tries all workers at once, and from the first that refuses waits for one after the other. */
    private boolean tryAcquire(boolean isRetry) {
        boolean isContended = System.nanoTime() - LAST_REFUSAL_NANOS.get() < CONTENTION_MEMORY_NANOS;
        if (workers.size() == 1 || (isContended && workers.size() <= MAX_SEQUENTIAL_WORKER_COUNT)) {
            return waitForLocks(0, isRetry);
        }
        List<List<Row>> results = new ArrayList<>(workers.size());
        for (Backend worker : workers) {
            List<Row> result = new ArrayList<>(1);
            results.add(result);
            send(
                    worker,
                    () -> BarrierLocks.queueTryLockForSnapshot(worker, DataRows.collect(result, worker.charset())));
        }
        int firstRefusal = workers.size();
        List<Backend> heldOutOfOrder = new ArrayList<>(0);
        for (int i = 0; i < workers.size(); i++) {
            Backend worker = workers.get(i);
            if (!tryAwait(worker, timeoutMillis)) {
                return false;
            }
            if (!lostWorkers.containsKey(worker) && !results.get(i).getFirst().bool(0)) {
                firstRefusal = Math.min(firstRefusal, i);
            } else if (i > firstRefusal) {
                heldOutOfOrder.add(worker);
            }
        }
        if (firstRefusal < workers.size()) {
            LAST_REFUSAL_NANOS.set(System.nanoTime());
        }
        release(heldOutOfOrder);
        return waitForLocks(firstRefusal, isRetry);
    }

    private boolean waitForLocks(int firstIndex, boolean isRetry) {
        for (Backend worker : workers.subList(firstIndex, workers.size())) {
            if (!waitForLock(worker, isRetry)) {
                return false;
            }
        }
        return true;
    }

    private boolean waitForLock(Backend worker, boolean isRetry) {
        List<Row> result = new ArrayList<>(1);
        send(
                worker,
                () -> BarrierLocks.queueLockForSnapshot(
                        worker, timeoutMillis, isRetry, DataRows.collect(result, worker.charset())));
        if (!tryAwait(worker, timeoutMillis + INITIAL_TIMEOUT_MILLIS)) {
            return false;
        } else if (lostWorkers.containsKey(worker)) {
            return true;
        } else if (result.getFirst().nullable(0) == null) {
            inDoubtWorker = worker;
            return false;
        }
        return result.getFirst().bool(0);
    }

    /** A worker that has not responded yet releases the barrier as soon as it gets it. */
    private void release(List<Backend> held) {
        held.forEach(worker -> send(worker, () -> BarrierLocks.queueRelease(worker)));
        held.forEach(worker -> tryAwait(worker, 0));
    }

    private static void sendReleaseIgnoringErrors(Backend worker) {
        try {
            BarrierLocks.queueRelease(worker);
            worker.pipeline().sync();
        } catch (ShoalException connectionLost) {
            // The server has released the locks of a closed connection.
        }
    }

    private void send(Backend worker, Runnable queueStatement) {
        try {
            if (!lostWorkers.containsKey(worker)) {
                queueStatement.run();
                worker.pipeline().sync();
            }
        } catch (ShoalException e) {
            excludeOrThrow(worker, e);
        }
    }

    /** @param millis 0 for no timeout */
    private boolean tryAwait(Backend worker, int millis) {
        try {
            return lostWorkers.containsKey(worker) || worker.pipeline().tryAwait(millis);
        } catch (ShoalException e) {
            excludeOrThrow(worker, e);
            return true;
        }
    }

    private void excludeOrThrow(Backend worker, ShoalException error) {
        if (!worker.pipeline().isBroken() || !isOptional.test(worker)) {
            throw error;
        }
        lostWorkers.put(worker, error);
    }

    private static ShoalException newInDoubtError(Node worker) {
        return ShoalException.of(
                        SqlState.LOCK_NOT_AVAILABLE,
                        "a prepared transaction on " + worker + " is still in doubt after " + IN_DOUBT_TIMEOUT_SECONDS
                                + " s")
                .with(
                        ShoalException.HINT,
                        "Run shoal status. Start the server that decides it, log in as its role, or give a router a service login.");
    }
}
