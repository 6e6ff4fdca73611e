package dev.shoal.router.backend.pool;

/** A transaction's right to one connection to every node. */
public final class Permit {
    private final AdmissionQueue queue;
    final PoolClient client;
    final boolean isPinned;
    final Thread thread = Thread.currentThread();
    volatile boolean granted;

    /** Whether it counts against the pool size. Guarded by the queue's lock. */
    boolean counted;

    /** The sum of its connections' read counts at the last sample. Only the monitor's thread uses these two. */
    long lastReadCount = -1;

    int stalledSampleCount;

    Permit(AdmissionQueue queue, PoolClient client, boolean isPinned) {
        this.queue = queue;
        this.client = client;
        this.isPinned = isPinned;
    }

    public void release() {
        queue.release(this);
    }
}
