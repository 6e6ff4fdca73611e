package dev.shoal.router.backend.pool;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.sql.ShoalException;
import java.net.SocketTimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells a slow statement from a node that has stopped responding, by a probe on another connection. Time is counted in
 * samples, so that a pause of the router itself is not attributed to the node.
 */
final class NodeMonitor {
    private static final Logger LOG = LoggerFactory.getLogger(NodeMonitor.class);
    private static final int SAMPLES_BEFORE_PROBE = 1000 / PoolMonitor.PERIOD_MILLIS;
    private static final int SAMPLES_BEFORE_UNRESPONSIVE = 6000 / PoolMonitor.PERIOD_MILLIS;
    /** The two thresholds for a node that a statement waits for, but may not need. */
    private static final int SAMPLES_BEFORE_OPTIONAL_PROBE = 250 / PoolMonitor.PERIOD_MILLIS;

    private static final int SAMPLES_BEFORE_SUSPECTED = 1000 / PoolMonitor.PERIOD_MILLIS;
    private static final int PROBE_TIMEOUT_MILLIS = 10_000;

    private final NodePool pool;
    private final AtomicBoolean probing = new AtomicBoolean();

    /** Consecutive samples in which a thread waited for the node and no data arrived from it. */
    private final AtomicInteger silentSampleCount = new AtomicInteger();

    private long lastReadCount;
    private volatile boolean unresponsive;
    private volatile boolean isSuspected;

    /** Whether the node rejected the last probe's login, as it would reject any further connection. */
    private volatile boolean isFull;

    private volatile boolean isDown;
    private volatile @Nullable Backend probeConnection;
    private volatile @Nullable Sample lastSample;

    /** @param capacity the pool's connections plus the node's spare ones */
    record Sample(NodeStatus status, int capacity) {}

    NodeMonitor(NodePool pool) {
        this.pool = pool;
    }

    /** Never blocks. {@code needsStatus} requests a probe even if the node responds. */
    void takeSample(boolean needsStatus) {
        long readCount = pool.getBackends().stream()
                .mapToLong(backend -> backend.pipeline().getReadCount())
                .sum();
        boolean isAwaited = probing.get()
                || pool.hasWaitingBorrowers()
                || pool.getBackends().stream()
                        .anyMatch(backend -> backend.pipeline().isWaiting());
        // The sum also falls when a connection leaves the pool.
        if (!isAwaited || readCount > lastReadCount) {
            silentSampleCount.set(0);
        }
        lastReadCount = readCount;
        int silentCount = silentSampleCount.incrementAndGet();
        if (silentCount > SAMPLES_BEFORE_UNRESPONSIVE && !unresponsive) {
            unresponsive = true;
            LOG.warn("{} does not respond: statements that need it fail until it does", pool.getNode());
        }
        boolean hasOptionalWaiter = pool.hasOptionalBorrowers()
                || pool.getBackends().stream()
                        .anyMatch(backend ->
                                backend.isOptional() && backend.pipeline().isWaiting());
        isSuspected = silentCount > SAMPLES_BEFORE_SUSPECTED && probing.get() && (isSuspected || hasOptionalWaiter);
        if (unresponsive || isSuspected) {
            abandonWaitingConnections();
        }
        if (!needsStatus) {
            lastSample = null;
        }
        int probeThreshold = hasOptionalWaiter ? SAMPLES_BEFORE_OPTIONAL_PROBE : SAMPLES_BEFORE_PROBE;
        if ((needsStatus || unresponsive || silentCount > probeThreshold) && !probing.get()) {
            startProbe();
        }
    }

    private void abandonWaitingConnections() {
        for (Backend backend : pool.getBackends()) {
            if (backend.pipeline().isWaiting()
                    && (unresponsive || backend.isOptional())
                    && !backend.equals(probeConnection)) {
                SharedExecutors.detach(backend.pipeline()::abandonUnresponsive);
            }
        }
    }

    private void startProbe() {
        probing.set(true);
        try {
            SharedExecutors.detach(this::probe);
        } catch (RuntimeException | Error noThread) {
            probing.set(false);
            throw noThread;
        }
    }

    private void probe() {
        try {
            Backend backend = pool.borrowForProbe();
            probeConnection = backend;
            try {
                NodeStatus status = NodeStatus.read(backend, PROBE_TIMEOUT_MILLIS);
                // Less this connection, which the next probe needs.
                lastSample = new Sample(status, pool.getBackends().size() - 1 + status.spareConnectionCount());
            } finally {
                probeConnection = null;
                backend.release();
            }
            markResponsive();
        } catch (ShoalException e) {
            lastSample = null;
            // A node that rejects the login or the connection does not make anybody wait.
            if (Stream.<Throwable>iterate(e, cause -> cause != null, Throwable::getCause)
                    .noneMatch(SocketTimeoutException.class::isInstance)) {
                markResponsive();
                isFull = NodePool.isRejection(e);
                isDown = !isFull;
            }
        } finally {
            probing.set(false);
        }
    }

    private void markResponsive() {
        silentSampleCount.set(0);
        isSuspected = false;
        isFull = false;
        isDown = false;
        if (unresponsive) {
            unresponsive = false;
            LOG.info("{} responds again", pool.getNode());
        }
    }

    /** Whether the node has been silent for too long to wait for without need, and not yet for long enough to fail statements. */
    boolean isSuspected() {
        return isSuspected && !unresponsive;
    }

    boolean isUnresponsive() {
        return unresponsive;
    }

    /** Whether {@code backend} of this node waits for anything but the server's own work. */
    boolean isBlocked(Backend backend) {
        Sample sample = lastSample;
        return isFull
                || isSilent()
                || (sample != null && sample.status.blockedPids().contains(backend.pid()));
    }

    private boolean isSilent() {
        return silentSampleCount.get() > 2;
    }

    /** How many transactions the node has connections for, or 0 until a probe tells. A node that is down or silent imposes no limit. */
    int getCapacity() {
        Sample sample = lastSample;
        if (sample != null) {
            return sample.capacity;
        }
        return !isFull && (isDown || isSilent()) ? Integer.MAX_VALUE : 0;
    }
}
