package dev.shoal.router.backend;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.function.Supplier;

/** The router's shared threads. All are daemons, so that the driver never keeps an application alive. */
public final class SharedExecutors {
    /** For short actions that do not block. */
    public static final ScheduledExecutorService TIMER = createTimer();

    private static final ExecutorService POOL = Executors.newCachedThreadPool(
            Thread.ofPlatform().daemon().name("shoal-io-", 1).factory());

    private SharedExecutors() {}

    public static CompletableFuture<?> start(Runnable work) {
        return CompletableFuture.runAsync(work, POOL);
    }

    public static <T> CompletableFuture<T> supply(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, POOL);
    }

    /** Runs work that handles its own failures. */
    public static void detach(Runnable work) {
        POOL.execute(work);
    }

    /** Waits for work, and throws what it threw. */
    public static void join(CompletableFuture<?> work) {
        try {
            work.join();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    private static ScheduledExecutorService createTimer() {
        ScheduledThreadPoolExecutor timer = new ScheduledThreadPoolExecutor(
                1, Thread.ofPlatform().daemon().name("shoal-timer").factory());
        timer.setRemoveOnCancelPolicy(true);
        return timer;
    }
}
