package dev.shoal.router.monitoring;

import dev.shoal.catalog.SqlConnection;
import dev.shoal.sql.lexer.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** The totals of one role's successful statements that are not yet in {@code citus_stat_statements}. Thread-safe. */
final class StatementStatistics {
    /** Past this, keys are normalized first, so that statements that differ in their constants share an entry. */
    private static final int MAX_RAW_KEY_COUNT = 1000;

    /** Past this, new statements are not counted until the next flush. */
    private static final int MAX_KEY_COUNT = 10_000;

    private record Totals(
            String query, String strategy, long calls, long nanos, long maxNanos, long rowCount, long byteCount) {
        Totals add(long moreNanos, long moreRows, long moreBytes) {
            return new Totals(
                    query,
                    strategy,
                    calls + 1,
                    nanos + moreNanos,
                    Math.max(maxNanos, moreNanos),
                    rowCount + moreRows,
                    byteCount + moreBytes);
        }
    }

    private record Key(String text, String strategy) {}

    private final Map<Key, Totals> pending = new ConcurrentHashMap<>();

    /** A cached statement is found by its own text, whose hash code is cached too, and is normalized once for each flush. */
    void add(Statement statement, String strategy, long nanos, long rowCount, long byteCount) {
        String text = statement.text();
        boolean isShort = text.length() <= StatementNormalizer.MAX_LENGTH;
        if (isShort
                && pending.computeIfPresent(
                                new Key(text, strategy), (key, totals) -> totals.add(nanos, rowCount, byteCount))
                        != null) {
            return;
        }
        String query = StatementNormalizer.numberConstants(statement);
        pending.compute(
                new Key(isShort && pending.size() < MAX_RAW_KEY_COUNT ? text : query, strategy), (key, totals) -> {
                    if (totals != null) {
                        return totals.add(nanos, rowCount, byteCount);
                    }
                    return pending.size() < MAX_KEY_COUNT
                            ? new Totals(query, strategy, 1, nanos, nanos, rowCount, byteCount)
                            : null;
                });
    }

    boolean isEmpty() {
        return pending.isEmpty();
    }

    void flush(SqlConnection coordinator) {
        List<Totals> drained = new ArrayList<>();
        for (Key key : List.copyOf(pending.keySet())) {
            Totals totals = pending.remove(key);
            if (totals != null) {
                drained.add(totals);
            }
        }
        List<Function<Totals, Object>> columns = List.of(
                Totals::query,
                Totals::strategy,
                Totals::calls,
                Totals::nanos,
                Totals::maxNanos,
                Totals::rowCount,
                Totals::byteCount);
        coordinator.query(
                "SELECT shoal.add_statement_statistics($1, $2, $3, $4, $5, $6, $7)",
                columns.stream()
                        .map(column -> drained.stream().map(column).toList())
                        .toArray());
    }
}
