package dev.shoal.router.executor.task;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.transaction.Cancellation;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs task queues side by side, one sink at a time. The first failure stops the rest. */
final class TaskQueueGroup {
    /** Queues that finish this soon after a failure are not worth a cancel request. */
    private static final int CANCEL_DELAY_MILLIS = 20;

    /** How long the caller's thread waits for a small queue before each queue gets a thread. */
    private static final int INLINE_TIMEOUT_MILLIS = 5;

    private final List<TaskQueue> queues;
    private final Cancellation cancellation;
    private final long headStartMillis;
    private final Lock sinkLock = new ReentrantLock();
    private final AtomicReference<@Nullable RuntimeException> failure = new AtomicReference<>();
    private final AtomicReference<@Nullable RuntimeException> snapshotImportFailure = new AtomicReference<>();
    private final AtomicInteger unfinishedCount = new AtomicInteger();
    private Consumer<TaskQueue> failureHandler = queue -> {};

    /** Each queue gets up to {@code headStartMillis} to finish before the next one starts. */
    TaskQueueGroup(List<TaskQueue> queues, Cancellation cancellation, long headStartMillis) {
        this.queues = queues;
        this.cancellation = cancellation;
        this.headStartMillis = headStartMillis;
    }

    /** Sets what to do at once, on the thread that notices it, for a queue that has failed. */
    void setFailureHandler(Consumer<TaskQueue> handler) {
        failureHandler = handler;
    }

    /** Applies {@code send} to every queue, even if it fails for some. {@link #run} then reports the failure. */
    void sendToAll(Consumer<TaskQueue> send) {
        for (TaskQueue queue : queues) {
            try {
                send.accept(queue);
            } catch (ShoalException e) {
                failure.compareAndSet(null, e);
            }
        }
    }

    /** @param isSmall whether the results are expected soon and to be small, so that threads would cost more than they gain */
    void run(boolean isSmall) {
        int finishedCount = isSmall || headStartMillis > 0 ? runInline() : 0;
        if (finishedCount < queues.size()) {
            runOnThreads(queues.subList(finishedCount, queues.size()));
        }
        RuntimeException first = failure.get() != null ? failure.get() : snapshotImportFailure.get();
        if (first != null) {
            throw first;
        }
    }

    /** Returns how many queues, from the first on, have finished or failed. */
    private int runInline() {
        if (headStartMillis == 0 && failure.get() == null) {
            sendToAll(TaskQueue::start);
        }
        int index = 0;
        try {
            while (index < queues.size()
                    && failure.get() == null
                    && queues.get(index).tryFinish(INLINE_TIMEOUT_MILLIS)) {
                index++;
            }
        } catch (RuntimeException e) {
            recordFailure(queues.get(index++), e);
        }
        return index;
    }

    private void runOnThreads(List<TaskQueue> remaining) {
        unfinishedCount.set(remaining.size());
        boolean hasFailed = failure.get() != null;
        List<CompletableFuture<?>> threads = new ArrayList<>();
        for (TaskQueue queue : hasFailed ? remaining : remaining.subList(0, remaining.size() - 1)) {
            CompletableFuture<Boolean> finished = new CompletableFuture<>();
            threads.add(SharedExecutors.start(() -> runQueue(queue, finished)));
            if (headStartMillis > 0 && failure.get() == null) {
                finished.completeOnTimeout(false, headStartMillis, TimeUnit.MILLISECONDS)
                        .join();
            }
        }
        if (hasFailed) {
            cancelUnfinished();
        } else {
            runQueue(remaining.getLast(), new CompletableFuture<>());
        }
        threads.forEach(SharedExecutors::join);
    }

    private void runQueue(TaskQueue queue, CompletableFuture<Boolean> finished) {
        boolean failedFirst = false;
        try {
            if (failure.get() == null) {
                queue.finish(sinkLock, cancellation::check);
            } else {
                // It may have been sent, and be waiting at its gate.
                queue.backend.pipeline().syncIfQueued();
                queue.backend.pipeline().await(sinkLock);
            }
        } catch (RuntimeException e) {
            failedFirst = recordFailure(queue, e);
        } finally {
            unfinishedCount.decrementAndGet();
            finished.complete(true);
        }
        if (failedFirst) {
            cancelUnfinished();
        }
    }

    /** A snapshot cannot be imported once the queue that exported it has failed, and that failure is the one to report. */
    private boolean recordFailure(TaskQueue queue, RuntimeException error) {
        boolean isConsequence = error instanceof ShoalException serverError
                && String.valueOf(serverError.field('R')).endsWith("Snapshot");
        boolean isFirst =
                (isConsequence ? snapshotImportFailure : failure).compareAndSet(null, error) && !isConsequence;
        failureHandler.accept(queue);
        return isFirst;
    }

    private void cancelUnfinished() {
        for (int waitedMillis = 1; unfinishedCount.get() > 0; waitedMillis++) {
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
            if (waitedMillis % CANCEL_DELAY_MILLIS == 0) {
                queues.stream()
                        .map(queue -> queue.backend)
                        .filter(backend -> backend.pipeline().isWaiting())
                        .forEach(Backend::cancelOrAbandon);
            }
        }
    }
}
