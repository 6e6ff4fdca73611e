package dev.shoal.router.transaction.clock;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.backend.pool.RolePools;
import dev.shoal.sql.ShoalException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Estimates the coordinator's clock, so that a transaction on workers alone needs no coordinator transaction for its
 * {@code now()}. The estimate is offered only while nothing stored on the coordinator reads the transaction's time,
 * since such code would see another value.
 */
public final class CoordinatorClock {
    private static final Logger LOG = LoggerFactory.getLogger(CoordinatorClock.class);
    private static final long SAMPLE_INTERVAL_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long MAX_SAMPLE_AGE_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final String READ_CLOCK =
            "SELECT (pg_catalog.extract('epoch', pg_catalog.clock_timestamp()) * 1000000)::pg_catalog.int8";

    private record Sample(long takenNanos, long offsetMicros, boolean hasStoredClockReads) {}

    private final AtomicBoolean isSampling = new AtomicBoolean();
    private volatile @Nullable Sample latest;

    /** The coordinator's time at the router's {@code localTime}; null if the transaction must ask the coordinator. */
    public @Nullable Instant tryEstimate(Instant localTime, Node coordinator, RolePools pools) {
        Sample sample = latest;
        long ageNanos = sample == null ? Long.MAX_VALUE : System.nanoTime() - sample.takenNanos;
        if (ageNanos > SAMPLE_INTERVAL_NANOS && isSampling.compareAndSet(false, true)) {
            SharedExecutors.detach(() -> refresh(coordinator, pools));
        }
        return sample == null || sample.hasStoredClockReads || ageNanos > MAX_SAMPLE_AGE_NANOS
                ? null
                : localTime.plus(sample.offsetMicros, ChronoUnit.MICROS);
    }

    private void refresh(Node coordinator, RolePools pools) {
        try {
            latest = pools.useBriefly(coordinator, CoordinatorClock::takeSample);
        } catch (ShoalException e) {
            LOG.debug("could not read the clock of {}: {}", coordinator, e.message());
        } finally {
            isSampling.set(false);
        }
    }

    /** The offset is the smallest that puts the server's reading inside the round trip, and so 0 if the clocks agree. */
    private static Sample takeSample(Backend coordinator) {
        long takenNanos = System.nanoTime();
        boolean hasStoredClockReads =
                coordinator.queryRow("SELECT shoal.has_stored_clock_reads()").bool(0);
        long sentMicros = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
        long serverMicros = coordinator.queryRow(READ_CLOCK).int8(0);
        long receivedMicros = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
        long offsetMicros = serverMicros - Math.clamp(serverMicros, sentMicros, Math.max(sentMicros, receivedMicros));
        return new Sample(takenNanos, offsetMicros, hasStoredClockReads);
    }
}
