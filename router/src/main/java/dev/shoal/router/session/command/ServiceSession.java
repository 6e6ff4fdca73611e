package dev.shoal.router.session.command;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.TextArray;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.session.settings.SessionSettings;
import dev.shoal.router.session.state.PreparedStatement;
import dev.shoal.router.session.state.ResultReceiver;
import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.router.transaction.TransactionMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs one call of a SECURITY DEFINER routine in a session of the service login that owns it. The client controls all that its own
 * connections return, so only its authenticated user name is trusted: the service login reads the routine and checks the privileges.
 */
final class ServiceSession {
    /** What a routine can leave in its session, other than settings. */
    private static final String HAS_SESSION_STATE = """
            SELECT EXISTS (SELECT FROM pg_catalog.pg_depend WHERE refobjid = pg_catalog.pg_my_temp_schema())
                OR EXISTS (SELECT FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid())
                OR EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE is_holdable)""";

    private ServiceSession() {}

    static @Nullable String findRole(SessionState caller) {
        Properties login = caller.router.config().serviceLogin();
        return login == null ? null : login.getProperty("user");
    }

    /** Returns the command tag. */
    static String call(
            SessionState caller,
            long routineOid,
            List<ParameterValue> arguments,
            boolean isWholeTransaction,
            ResultReceiver receiver) {
        ClusterContext cluster = Objects.requireNonNull(caller.router.clusters().get(findRole(caller)));
        String login = caller.cluster.pools().connector().user();
        String role = Objects.requireNonNullElse(caller.settings.current().get(Settings.ROLE), "none");
        Row routine = cluster.pools()
                .useBriefly(
                        cluster.coordinator(),
                        coordinator -> coordinator.queryRow(
                                "SELECT * FROM shoal.describe_definer_call($1, $2, $3)",
                                routineOid,
                                login,
                                role.equals("none") ? login : role));
        Set<String> customNames = caller.settings.current().getCustomNames();
        if (!customNames.isEmpty()) {
            cluster.pools()
                    .useBriefly(
                            cluster.coordinator(),
                            coordinator -> coordinator.query(
                                    "SELECT shoal.refuse_unchecked_settings($1, $2)", routine.text(0), customNames));
        }
        SessionState service = caller.createServiceSession(cluster, createSettings(caller.settings.current(), routine));
        // The caller's currval is on the caller's connection.
        service.coordinatorLease.markSequenceValuesLost();
        try {
            if (!isWholeTransaction) {
                // A write that the routine's source does not show would outlive the caller's rollback.
                service.transaction.getOrBegin().setMode(new TransactionMode("read committed", true, false));
            }
            return caller.output.runWithNoticesOf(
                    service.output, () -> execute(caller, service, routine, arguments, receiver));
        } catch (ShoalException e) {
            throw !isWholeTransaction && e.is(SqlState.READ_ONLY_SQL_TRANSACTION)
                    ? ShoalException.refuse(
                            "SECURITY DEFINER routine " + routine.text(0)
                                    + " uses distributed tables, and writes inside a larger transaction",
                            "Call it as a transaction of its own, or in a session whose user may set the role of its owner.")
                    : e;
        } finally {
            try {
                service.transaction.rollback();
            } finally {
                service.coordinatorLease.clear();
            }
        }
    }

    /** The routine's SET clauses apply to the whole session, so that the router's own SQL is not resolved in the caller's search path. */
    private static Settings createSettings(Settings caller, Row routine) {
        Map<String, String> values = new HashMap<>(caller.values());
        values.keySet().removeAll(Set.copyOf(TextArray.parse(routine.text(3))));
        values.remove(Settings.ROLE);
        values.remove(Settings.AUTHORIZATION);
        if (routine.nullable(2) != null) {
            values.put("search_path", routine.text(2));
        }
        return new Settings(values);
    }

    private static String execute(
            SessionState caller,
            SessionState service,
            Row routine,
            List<ParameterValue> arguments,
            ResultReceiver receiver) {
        service.catalog.adoptLatestVersion();
        SessionSettings.State initialSettings = service.settings.save();
        PreparedStatement call =
                new PreparedStatement(service.compiler.lex(routine.text(1)), new int[arguments.size()], false);
        StatementState state = StatementDispatcher.beginTopLevelStatement(service, call.parsed, false, true);
        String commandTag = StatementDispatcher.execute(state, call, arguments, receiver);
        service.transaction.endStatement();
        boolean changesSettings = !service.settings.save().uncertainNames().isEmpty()
                || service.settings.current().values().keySet().stream()
                        .anyMatch(name -> service.settings.isSetForSessionSince(initialSettings, name));
        if (changesSettings
                || service.isListening()
                || (service.coordinatorLease.isPinned()
                        && service.getCoordinator().queryRow(HAS_SESSION_STATE).bool(0))) {
            throw ShoalException.refuse(
                    "SECURITY DEFINER routine " + routine.text(0)
                            + " uses distributed tables, and leaves a setting, a temporary table, a lock or a cursor in its session",
                    "Call it in a session whose user may set the role of its owner.");
        }
        if (!service.transaction.getMode().readOnly()
                && service.getCoordinator()
                        .queryRow("SELECT shoal.has_drawn_sequence_value()")
                        .bool(0)) {
            caller.getCoordinator().execute("DISCARD SEQUENCES");
            caller.coordinatorLease.markSequenceValuesLost();
        }
        service.transaction.commit(state);
        state.getAfterCommitActions().forEach(Runnable::run);
        return commandTag;
    }
}
