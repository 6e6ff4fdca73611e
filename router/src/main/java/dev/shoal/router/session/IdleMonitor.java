package dev.shoal.router.session;

import dev.shoal.router.session.settings.SessionTimeout;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.sql.ShoalException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Enforces the {@link SessionTimeout}s and termination requests while the client is idle, and polls for notifications. */
final class IdleMonitor {
    private static final int NOTIFICATION_POLL_MILLIS = 20;
    private static final int TERMINATION_POLL_MILLIS = 100;

    private final SessionState session;

    private @Nullable SessionTimeout timeout;
    private long deadlineNanos;
    private boolean betweenTransactions;
    private volatile @Nullable ShoalException terminationReason;

    IdleMonitor(SessionState session) {
        this.session = session;
    }

    /** Must be called with each ReadyForQuery. */
    void beginIdlePeriod() {
        char status = session.transaction.getStatus();
        betweenTransactions = status == 'I';
        SessionTimeout earliest =
                betweenTransactions ? SessionTimeout.IDLE_SESSION : SessionTimeout.IDLE_IN_TRANSACTION;
        long millis = session.settings.getTimeoutMillis(earliest);
        long transactionMillis = status == 'T' ? session.transaction.getRemainingMillis() : 0;
        if (transactionMillis > 0 && (millis == 0 || transactionMillis <= millis)) {
            earliest = SessionTimeout.TRANSACTION;
            millis = transactionMillis;
        }
        if (millis > 0) {
            timeout = earliest;
            deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
        }
    }

    /** Must be called with each message. */
    void endIdlePeriod() {
        timeout = null;
        betweenTransactions = false;
        checkNotTerminated();
    }

    /** Thread-safe. */
    void requestTermination(ShoalException reason) {
        terminationReason = reason;
    }

    /** Returns the time within which {@link #poll} must be called, or 0 for no limit. */
    int getPollTimeoutMillis() {
        long millis = timeout == null
                ? Integer.MAX_VALUE
                : Math.max(1, TimeUnit.NANOSECONDS.toMillis(deadlineNanos - System.nanoTime()) + 1);
        if (session.coordinatorLease.isPinned()) {
            return (int) Math.min(
                    millis,
                    betweenTransactions && session.isListening() ? NOTIFICATION_POLL_MILLIS : TERMINATION_POLL_MILLIS);
        }
        return timeout == null ? 0 : (int) Math.min(millis, Integer.MAX_VALUE);
    }

    /** Forwards notifications, and throws if the session must end. */
    void poll() {
        checkNotTerminated();
        if (timeout != null && System.nanoTime() - deadlineNanos >= 0) {
            throw timeout.createError();
        }
        if (betweenTransactions) {
            session.coordinatorLease.poll();
        }
    }

    private void checkNotTerminated() {
        ShoalException reason = terminationReason;
        if (reason != null) {
            throw reason;
        }
    }
}
