package dev.shoal.router.monitoring;

import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Statement;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Times one session's statements, for the {@link StatementObserver}s and for the log of slow statements. */
public final class StatementTimer {
    static final List<StatementObserver> OBSERVERS = new CopyOnWriteArrayList<>();

    private static final Map<String, String> COMMANDS = Stream.of(
                    "select", "with", "insert", "update", "delete", "merge", "copy", "begin", "commit", "rollback")
            .collect(Collectors.toMap(word -> word, word -> word.toUpperCase(Locale.ROOT)));

    private @Nullable Statement running;
    private long startedNanos;

    /** Returns the start as a value of {@link System#nanoTime}. */
    public long start(Statement statement) {
        running = statement;
        startedNanos = System.nanoTime();
        return startedNanos;
    }

    /** Returns the elapsed nanoseconds. A failure may come while no statement runs, as at Parse. It is then counted without a time. */
    public long end(SqlState sqlState) {
        Statement statement = running;
        running = null;
        long nanos = statement == null ? 0 : System.nanoTime() - startedNanos;
        for (StatementObserver observer : OBSERVERS) {
            observer.ended(command(statement), nanos, sqlState);
        }
        if (statement != null) {
            SlowStatementLog.logIfSlow(statement, nanos, sqlState);
        }
        return nanos;
    }

    private static String command(@Nullable Statement statement) {
        return statement == null
                ? "OTHER"
                : COMMANDS.getOrDefault(statement.tokens().getFirst().value(), "OTHER");
    }
}
