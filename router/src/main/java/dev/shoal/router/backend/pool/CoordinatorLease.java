package dev.shoal.router.backend.pool;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A session's lease of a coordinator connection between its transactions. A connection that ran the user's statements
 * stays parked here, keeping {@code currval}, until the pool needs it. One with lasting state is pinned, and is never reclaimed.
 */
public final class CoordinatorLease {
    /** A connection that was parked for longer is checked before use. */
    private static final long VALIDATION_INTERVAL_NANOS = 500_000_000;

    private final RolePools pools;
    private final Node coordinator;
    private final AtomicReference<@Nullable Backend> parked = new AtomicReference<>();
    private final AtomicBoolean queued = new AtomicBoolean();
    private volatile boolean sequenceValuesLost;
    private volatile boolean pinned;
    private @Nullable Backend lastTaken;
    private boolean lost;
    private long parkedNanos;

    public CoordinatorLease(RolePools pools, Node coordinator) {
        this.pools = pools;
        this.coordinator = coordinator;
    }

    public Backend take(PoolClient client) {
        Backend backend = parked.getAndSet(null);
        if (backend != null && !pinned && System.nanoTime() - parkedNanos > VALIDATION_INTERVAL_NANOS) {
            try {
                backend.pipeline().poll();
            } catch (ShoalException dead) {
                release(backend);
                backend = null;
            }
        }
        lastTaken = backend != null ? backend : pools.borrowForLease(coordinator, client);
        return lastTaken;
    }

    public void put(Backend backend) {
        if (!backend.isIdle() || !(pinned || backend.isDirty())) {
            release(backend);
            return;
        }
        parkedNanos = System.nanoTime();
        parked.set(backend);
        if (!pinned && queued.compareAndSet(false, true)) {
            pools.getParkedLeases().add(this);
        }
    }

    /** Keeps the connection that is in use now for as long as the session lasts. */
    public void pin() {
        if (!pinned) {
            pinned = true;
            Objects.requireNonNull(lastTaken).pipeline().markPinned();
            pools.getParkedLeases().remove(this);
            queued.set(false);
            pools.leasedConnectionCount.decrementAndGet();
            pools.pinnedConnectionCount.incrementAndGet();
        }
    }

    /** The pinned connection while no transaction uses it. It may hold session-level advisory locks. Thread-safe. */
    public @Nullable Backend getIdlePinnedBackend() {
        return pinned ? parked.get() : null;
    }

    public boolean isPinned() {
        return pinned;
    }

    /** Whether another connection may have held the session's {@code currval}, as after the pool took back a parked one. */
    public boolean hasLostSequenceValues() {
        return sequenceValuesLost;
    }

    public void markSequenceValuesLost() {
        sequenceValuesLost = true;
    }

    /** Passes on the notifications that have reached a pinned connection. */
    public void poll() {
        Backend backend = parked.get();
        if (pinned && backend != null) {
            backend.pipeline().poll();
        }
    }

    void reclaim() {
        queued.set(false);
        Backend backend = pinned ? null : parked.getAndSet(null);
        if (backend != null) {
            sequenceValuesLost = true;
            release(backend);
        }
    }

    private void release(Backend backend) {
        boolean wasPinned = pinned;
        if (wasPinned) {
            backend.retire();
        }
        backend.release();
        if (wasPinned) {
            pinned = false;
            lost = true;
            pools.pinnedConnectionCount.decrementAndGet();
        } else {
            pools.leasedConnectionCount.decrementAndGet();
        }
    }

    /** Ends a session whose temporary tables, locks or channels went with their connection. */
    public void checkAlive() {
        if (lost) {
            throw ShoalException.of(
                            SqlState.CONNECTION_FAILURE, "the session's connection to " + coordinator + " was lost")
                    .fatal();
        }
    }

    /** Gives up the connection and all state on it. */
    public void clear() {
        pools.getParkedLeases().remove(this);
        queued.set(false);
        Backend backend = parked.getAndSet(null);
        if (backend != null) {
            release(backend);
        }
        lost = false;
        sequenceValuesLost = false;
    }
}
