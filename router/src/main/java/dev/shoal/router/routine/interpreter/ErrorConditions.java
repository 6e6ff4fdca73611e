package dev.shoal.router.routine.interpreter;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.regex.Pattern;

/** Maps PL/pgSQL's condition names to SQLSTATEs, and decides which errors a handler catches. */
public final class ErrorConditions {
    private static final Pattern SQLSTATE = Pattern.compile("[0-9A-Z]{5}");
    private static final Cache<String, SqlState> BY_NAME =
            Caffeine.newBuilder().maximumSize(1_000).build();

    private ErrorConditions() {}

    /** Returns PostgreSQL's own 0A000, which a handler may catch, unlike a refusal. */
    public static ShoalException createUnsupportedError(String message) {
        return ShoalException.of(SqlState.FEATURE_NOT_SUPPORTED, message).with(ShoalException.ROUTINE, "exec_stmts");
    }

    static SqlState getSqlState(String condition, RoutineContext context) {
        if (SQLSTATE.matcher(condition).matches()) {
            return new SqlState(condition);
        }
        SqlState state = BY_NAME.getIfPresent(condition);
        if (state == null) {
            String code = context.getCoordinator()
                    .queryRow("SELECT shoal.get_sqlstate($1)", condition)
                    .nullable(0);
            if (code == null) {
                throw ShoalException.of(
                        SqlState.UNDEFINED_OBJECT, "unrecognized exception condition \"" + condition + "\"");
            }
            state = new SqlState(code);
            BY_NAME.put(condition, state);
        }
        return state;
    }

    /** Whether one PostgreSQL could have raised the error. A refusal or a failure of the cluster must reach the client. */
    public static boolean isCatchable(ShoalException error) {
        String constraint = error.field(ShoalException.CONSTRAINT);
        if ("FATAL".equals(error.field(ShoalException.SEVERITY))
                || error.reason() != ShoalException.Reason.OTHER
                || "shoal_refusal".equals(constraint)
                || "shoal_shell".equals(constraint)) {
            return false;
        }
        boolean isFromServer = error.field(ShoalException.ROUTINE) != null;
        return isFromServer
                || !(error.is(SqlState.FEATURE_NOT_SUPPORTED)
                        || error.isInClassOf(SqlState.CONNECTION_EXCEPTION)
                        || error.isInClassOf(SqlState.INSUFFICIENT_RESOURCES)
                        || error.isInClassOf(SqlState.INTERNAL_ERROR)
                        || error.isInClassOf(SqlState.IO_ERROR)
                        || error.is(SqlState.PROGRAM_LIMIT_EXCEEDED));
    }

    static boolean matches(String condition, ShoalException error, RoutineContext context) {
        if (condition.equals("others")) {
            return !error.is(SqlState.QUERY_CANCELED) && !error.is(SqlState.ASSERT_FAILURE);
        }
        SqlState state = getSqlState(condition, context);
        return error.is(state) || (state.code().endsWith("000") && error.isInClassOf(state));
    }

    /** Appends a line to the context of an error. */
    public static ShoalException addContext(ShoalException error, String line) {
        String inner = error.field(ShoalException.WHERE);
        return line.isEmpty() ? error : error.with(ShoalException.WHERE, inner == null ? line : inner + "\n" + line);
    }
}
