package dev.shoal.router.transaction.barrier;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.pool.RolePools;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.ShoalException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Suspends a write on a worker after it has taken its snapshot, until the gate opens. Writes on several workers share
 * one snapshot that way, and still lock their rows one worker after the other. The statement occupies its own
 * connection, so a second one holds the lock that {@code shoal.begin_write} waits for.
 */
public final class StartGate implements AutoCloseable {
    private static final String LOCK = "SELECT pg_catalog.pg_advisory_lock(1936224098, $1)";
    private static final String UNLOCK = "SELECT pg_catalog.pg_advisory_unlock_all()";

    private final Backend lockHolder;
    private final AtomicBoolean opened = new AtomicBoolean();

    private StartGate(Backend lockHolder) {
        this.lockHolder = lockHolder;
    }

    /** Returns null if the worker has no connection to spare. The write then starts at once, and may deadlock. */
    public static @Nullable StartGate tryCreate(RolePools pools, Backend writer) {
        Backend lockHolder = null;
        try {
            lockHolder = pools.borrow(writer.node());
            lockHolder.queue(LOCK, RowSink.DISCARD, writer.pid());
            lockHolder.pipeline().finish();
            return new StartGate(lockHolder);
        } catch (ShoalException e) {
            if (lockHolder != null) {
                lockHolder.pipeline().abandon();
                lockHolder.release();
            }
            return null;
        }
    }

    /** Opens the gate. Safe from any thread, and more than once. */
    @Override
    public void close() {
        if (opened.getAndSet(true)) {
            return;
        }
        try {
            lockHolder.queue(UNLOCK);
            lockHolder.pipeline().finish();
        } catch (ShoalException e) {
            lockHolder.pipeline().abandon();
        } finally {
            lockHolder.release();
        }
    }
}
