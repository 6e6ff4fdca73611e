package dev.shoal.router.backend.pool;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Limits how many transactions of one role run at once, first come first served. A blocked transaction can be exempted
 * from the limit. A waiter holds no connection and so no lock, unless its session is pinned, and a pinned waiter is
 * admitted whenever a holder is blocked. So no deadlock can include a wait for a permit.
 */
final class AdmissionQueue {
    private static final long TIMEOUT_SECONDS = 120;

    private final int poolSize;
    private final ReentrantLock lock = new ReentrantLock();
    private final SequencedSet<Permit> waiters = new LinkedHashSet<>();
    private final Set<Permit> holders = new HashSet<>();
    private int countedPermitCount;
    private int extraPermitCount;

    AdmissionQueue(int poolSize) {
        this.poolSize = poolSize;
    }

    Permit acquire(PoolClient client, boolean isPinned) {
        Permit permit = new Permit(this, client, isPinned);
        lock.lock();
        try {
            if (hasFreePermit()) {
                grant(permit, true);
                return permit;
            }
            waiters.add(permit);
        } finally {
            lock.unlock();
        }
        try {
            awaitGrant(permit);
            return permit;
        } catch (RuntimeException | Error e) {
            release(permit);
            throw e;
        }
    }

    private void awaitGrant(Permit permit) {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(TIMEOUT_SECONDS);
        while (!permit.granted) {
            permit.client.check();
            if (Thread.currentThread().isInterrupted()) {
                throw ShoalException.of(SqlState.QUERY_CANCELED, "interrupted while waiting for a pooled connection");
            }
            if (System.nanoTime() - deadline > 0) {
                throw ShoalException.of(
                                SqlState.TOO_MANY_CONNECTIONS,
                                "all " + poolSize + " pooled connections stayed in use for " + TIMEOUT_SECONDS + " s")
                        .with(ShoalException.HINT, "Raise the pool size and the servers' max_connections.");
            }
            LockSupport.parkNanos(this, TimeUnit.SECONDS.toNanos(1));
        }
    }

    private boolean hasFreePermit() {
        return countedPermitCount + extraPermitCount < poolSize;
    }

    private void grant(Permit permit, boolean counted) {
        holders.add(permit);
        permit.counted = counted;
        countedPermitCount += counted ? 1 : 0;
        permit.granted = true;
    }

    private void admitWaiters() {
        while (!waiters.isEmpty() && hasFreePermit()) {
            Permit next = waiters.removeFirst();
            grant(next, true);
            LockSupport.unpark(next.thread);
        }
    }

    void release(Permit permit) {
        lock.lock();
        try {
            if (!holders.remove(permit)) {
                waiters.remove(permit);
            } else if (permit.counted) {
                countedPermitCount--;
                admitWaiters();
            }
        } finally {
            lock.unlock();
        }
    }

    /** Takes a permit for one more connection of a running transaction, unless that would mean waiting. */
    boolean tryAcquireExtra() {
        lock.lock();
        try {
            // Exempt holders have used up the servers' spare connections.
            boolean acquired = holders.size() + extraPermitCount < poolSize;
            extraPermitCount += acquired ? 1 : 0;
            return acquired;
        } finally {
            lock.unlock();
        }
    }

    void releaseExtra() {
        lock.lock();
        try {
            extraPermitCount--;
            admitWaiters();
        } finally {
            lock.unlock();
        }
    }

    /**
     * Admits a waiter for each of {@code blockedHolders}, and every pinned waiter.
     *
     * @param capacity the number of permits for which the servers have connections
     */
    void exempt(List<Permit> blockedHolders, int capacity) {
        lock.lock();
        try {
            for (Permit waiter : List.copyOf(waiters)) {
                if (waiter.isPinned && !blockedHolders.isEmpty()) {
                    waiters.remove(waiter);
                    grant(waiter, false);
                    LockSupport.unpark(waiter.thread);
                }
            }
            for (Permit holder : blockedHolders) {
                if (!waiters.isEmpty()
                        && holders.size() + extraPermitCount < capacity
                        && holder.counted
                        && holders.contains(holder)) {
                    holder.counted = false;
                    countedPermitCount--;
                    admitWaiters();
                }
            }
        } finally {
            lock.unlock();
        }
    }

    List<Permit> getHolders() {
        lock.lock();
        try {
            return List.copyOf(holders);
        } finally {
            lock.unlock();
        }
    }

    int getWaiterCount() {
        lock.lock();
        try {
            return waiters.size();
        } finally {
            lock.unlock();
        }
    }
}
