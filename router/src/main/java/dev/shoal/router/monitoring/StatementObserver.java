package dev.shoal.router.monitoring;

import dev.shoal.sql.SqlState;

/** Hears of each statement that a session of this JVM has run, on that session's thread. It must not block or throw. */
@FunctionalInterface
public interface StatementObserver {

    /** @param command one of a few upper-case words, such as {@code SELECT}, or {@code OTHER} */
    void ended(String command, long nanos, SqlState sqlState);

    static void add(StatementObserver observer) {
        StatementTimer.OBSERVERS.add(observer);
    }

    static void remove(StatementObserver observer) {
        StatementTimer.OBSERVERS.remove(observer);
    }
}
