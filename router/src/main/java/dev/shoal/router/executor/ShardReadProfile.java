package dev.shoal.router.executor;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.shoal.router.plan.Step;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * How long one step of a cached plan has lately taken. A short step is worth keeping prepared on the workers, and gains
 * nothing from more connections or threads. A long one is planned for its parameter values each time, which a scan needs.
 * Sessions update it without a lock: a lost update affects only speed.
 */
final class ShardReadProfile {

    private static final int MIN_EXECUTION_COUNT = 3;

    /** The newest duration has this fraction of the moving average's weight, as its denominator. */
    private static final int SMOOTHING_DIVISOR = 8;

    private static final LoadingCache<Step.OnShards, ShardReadProfile> PROFILES = Caffeine.newBuilder()
            .weakKeys()
            .executor(Runnable::run)
            .build(step -> new ShardReadProfile(step.colocation().groups().size()));

    final TaskSqlCache sqlCache;

    private final long maxShortNanos = TimeUnit.MILLISECONDS.toNanos(Long.getLong("shoal.maxShortReadMillis", 15));
    private final AtomicInteger runningCount = new AtomicInteger();
    private volatile long averageNanos;
    private volatile int executionCount;

    private ShardReadProfile(int groupCount) {
        this.sqlCache = new TaskSqlCache(groupCount);
    }

    static ShardReadProfile get(Step.OnShards step) {
        return PROFILES.get(step);
    }

    boolean isShort() {
        return executionCount >= MIN_EXECUTION_COUNT && averageNanos <= maxShortNanos;
    }

    /** Runs the step's tasks. Concurrent executions queue for the servers' cores, so they share the elapsed time. */
    <T> T measure(Supplier<T> execution) {
        int countAtStart = runningCount.incrementAndGet();
        long startNanos = System.nanoTime();
        try {
            return execution.get();
        } finally {
            recordDuration((System.nanoTime() - startNanos) / Math.max(countAtStart, runningCount.getAndDecrement()));
        }
    }

    private void recordDuration(long nanos) {
        int count = executionCount;
        long average = averageNanos;
        // The first execution also fills the servers' caches, so the second one replaces its duration.
        averageNanos = count < 2 ? nanos : average + (nanos - average) / SMOOTHING_DIVISOR;
        executionCount = Math.min(count + 1, MIN_EXECUTION_COUNT);
    }
}
