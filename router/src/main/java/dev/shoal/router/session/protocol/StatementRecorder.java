package dev.shoal.router.session.protocol;

import dev.shoal.router.monitoring.SessionActivity;
import dev.shoal.router.monitoring.SessionActivity.State;
import dev.shoal.router.monitoring.StatementTimer;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.session.state.PreparedStatement;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Statement;
import java.util.Objects;

/** Reports a session's statements to the metrics, to {@code pg_stat_activity} and to {@code citus_stat_statements}. */
final class StatementRecorder {
    private final SessionState session;
    private final SessionActivity activity;
    private final StatementTimer timer = new StatementTimer();
    private long startByteCount;

    StatementRecorder(SessionState session, SessionActivity activity) {
        this.session = session;
        this.activity = activity;
    }

    void recordStart(Statement statement) {
        startByteCount = session.output.getReceivedByteCount();
        activity.beginStatement(statement, session.settings.current(), timer.start(statement));
    }

    void recordSuccess(PreparedStatement prepared, String commandTag) {
        long nanos = timer.end(SqlState.SUCCESSFUL_COMPLETION);
        CompiledStatement compiled = prepared.compiled;
        // A compiled statement with parameters for its literals is shared, and so is found without normalizing it.
        Statement statement = compiled != null && prepared.constants != null
                ? compiled.statement
                : Objects.requireNonNull(prepared.statement);
        activity.addExecution(
                statement,
                compiled == null ? "utility" : getStrategy(compiled),
                nanos,
                CommandTag.hasRowCount(commandTag) ? CommandTag.rows(commandTag) : 0,
                session.output.getReceivedByteCount() - startByteCount);
        activity.endStatement(getState(), nanos);
    }

    void recordFailure(SqlState sqlState) {
        activity.endStatement(getState(), timer.end(sqlState));
    }

    private State getState() {
        if (session.transaction.hasFailed()) {
            return State.IN_FAILED_TRANSACTION;
        }
        return session.transaction.isExplicit() ? State.IN_TRANSACTION : State.IDLE;
    }

    private static String getStrategy(CompiledStatement compiled) {
        return switch (compiled.type) {
            case PLANNED ->
                compiled.getLatestPlan() instanceof Plan.Read read
                        ? read.strategy().label()
                        : "write";
            case COORDINATOR_QUERY -> "coordinator";
            default -> "utility";
        };
    }
}
