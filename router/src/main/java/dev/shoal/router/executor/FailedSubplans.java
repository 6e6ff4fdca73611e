package dev.shoal.router.executor;

import static java.util.Objects.requireNonNull;

import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * The errors of one statement's subqueries. A subquery is computed ahead of the query that uses it, but PostgreSQL raises
 * its error only if it is needed, which a CASE may prevent. So the statement is undone and run again, with something in the
 * subquery's place that fails when it is read.
 */
public final class FailedSubplans {
    /** Too many rows, a bad value, or an error raised in PL/pgSQL. Others, such as a privilege's, come from unread subqueries too. */
    private static final List<SqlState> VALUE_ERROR_CLASSES =
            List.of(SqlState.CARDINALITY_VIOLATION, SqlState.DATA_EXCEPTION, SqlState.PLPGSQL_ERROR);

    private final Map<Integer, ShoalException> errors = new HashMap<>();
    private boolean hasNewFailure;

    /** Runs the work that fills an intermediate. Of those that an error passes through, only the first has failed itself. */
    <T> T watch(Intermediate intermediate, Supplier<T> work) {
        ShoalException earlier = errors.get(intermediate.id());
        if (earlier != null) {
            throw earlier;
        }
        try {
            return work.get();
        } catch (ShoalException e) {
            ShoalException cause = restate(e);
            if (intermediate.mayGoUnread()
                    && !hasNewFailure
                    && VALUE_ERROR_CLASSES.stream().anyMatch(cause::isInClassOf)) {
                errors.put(intermediate.id(), cause);
                hasNewFailure = true;
            }
            throw e;
        }
    }

    public boolean includes(Intermediate intermediate) {
        return errors.containsKey(intermediate.id());
    }

    /** Returns a subquery with the rows' columns, which raises their error. */
    String buildPlaceholder(SqlTemplate.Rows rows) {
        ShoalException error = requireNonNull(errors.get(rows.intermediate().id()));
        return "(SELECT * FROM %s AS failed WHERE shoal.raise_error(%s, %s) OFFSET 0)"
                .formatted(rows.sql(), Quote.literal(error.sqlState().code()), Quote.literal(error.message()));
    }

    /** Whether {@link #takeNew} would return true. */
    public boolean hasNewFailure() {
        return hasNewFailure;
    }

    /** Whether a subquery has failed since the last call, so that another attempt may succeed. */
    public boolean takeNew() {
        boolean result = hasNewFailure;
        hasNewFailure = false;
        return result;
    }

    /** Returns the subquery's own error, with its detail and context, if {@code error} is its placeholder's copy. */
    public ShoalException restate(ShoalException error) {
        return errors.values().stream()
                .filter(original -> original.sqlState().equals(error.sqlState())
                        && original.message().equals(error.message()))
                .findFirst()
                .orElse(error);
    }

    public void clear() {
        errors.clear();
        hasNewFailure = false;
    }
}
