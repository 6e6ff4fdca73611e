package dev.shoal.router.backend;

import dev.shoal.sql.ShoalException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;

/**
 * Repeats work on a daemon thread until it is closed. No failure ends it. If {@code MAX_ERROR_COUNT} consecutive runs
 * throw an {@link Error}, the process cannot recover, and the fatal error handler is called.
 */
public final class BackgroundTask implements AutoCloseable {
    static final int MAX_ERROR_COUNT = 30;

    private static final Logger LOG = LoggerFactory.getLogger(BackgroundTask.class);

    /** The default does nothing more than the log entry, since the driver must not end its application. */
    private static volatile Consumer<Error> fatalErrorHandler = error -> {};

    private final String name;
    private final long periodNanos;
    private final Runnable work;
    private final Thread thread;
    private volatile boolean closed;
    private int consecutiveErrorCount;

    private BackgroundTask(String name, long periodMillis, Runnable work) {
        this.name = name;
        this.periodNanos = TimeUnit.MILLISECONDS.toNanos(periodMillis);
        this.work = work;
        this.thread = Thread.ofPlatform().daemon().name("shoal-" + name).unstarted(this::runUntilClosed);
    }

    /** Runs {@code work} after each delay of {@code periodMillis}. */
    public static BackgroundTask start(String name, long periodMillis, Runnable work) {
        BackgroundTask task = new BackgroundTask(name, periodMillis, work);
        task.thread.start();
        return task;
    }

    /** Sets the handler for the whole JVM, and returns the previous one. */
    public static Consumer<Error> setFatalErrorHandler(Consumer<Error> handler) {
        Consumer<Error> previous = fatalErrorHandler;
        fatalErrorHandler = handler;
        return previous;
    }

    private void runUntilClosed() {
        while (sleepForPeriod()) {
            try {
                runOnce();
                consecutiveErrorCount = 0;
            } catch (Error error) {
                handleError(error);
            }
        }
    }

    /** Returns false once the task is closed. */
    private boolean sleepForPeriod() {
        long deadline = System.nanoTime() + periodNanos;
        for (long remaining = periodNanos; remaining > 0 && !closed; remaining = deadline - System.nanoTime()) {
            // An interrupt would end every later wait at once.
            var unused = Thread.interrupted();
            LockSupport.parkNanos(remaining);
        }
        return !closed;
    }

    private void runOnce() {
        try {
            work.run();
        } catch (ShoalException e) {
            LOG.debug("background task {} failed: {}", name, e.message());
        } catch (RuntimeException e) {
            LOG.atLevel(closed ? Level.DEBUG : Level.WARN).log("background task {} failed", name, e);
        }
    }

    private void handleError(Error error) {
        consecutiveErrorCount++;
        try {
            if (consecutiveErrorCount == 1 || consecutiveErrorCount == MAX_ERROR_COUNT) {
                LOG.error("background task {} failed in {} consecutive runs", name, consecutiveErrorCount, error);
            }
        } catch (Error loggingFailure) {
            // Logging needs memory too.
        }
        if (consecutiveErrorCount == MAX_ERROR_COUNT) {
            fatalErrorHandler.accept(error);
        }
    }

    /** Prevents further runs. It does not wait for the current one. */
    @Override
    public void close() {
        closed = true;
        LockSupport.unpark(thread);
    }
}
