package dev.shoal.router.session.settings;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Settings;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;
import java.util.Optional;

/**
 * The timeouts that end a session. A server sees only its own part of a session, and would count another server's work as idle
 * time. So the router enforces them: on the servers the setting is 0, and the client's value is stored under another name.
 */
@SuppressWarnings("ImmutableEnumChecker") // SqlState is a record of one String.
public enum SessionTimeout {
    IDLE_IN_TRANSACTION(
            "idle_in_transaction_session_timeout", SqlState.IDLE_IN_TRANSACTION_SESSION_TIMEOUT, "idle-in-transaction"),
    IDLE_SESSION("idle_session_timeout", SqlState.IDLE_SESSION_TIMEOUT, "idle-session"),
    /** PostgreSQL 17 and later. */
    TRANSACTION("transaction_timeout", SqlState.TRANSACTION_TIMEOUT, "transaction");

    static final List<SessionTimeout> ALL = List.of(values());

    final String settingName;
    public final String storageName;
    private final SqlState sqlState;
    private final String description;

    SessionTimeout(String settingName, SqlState sqlState, String description) {
        this.settingName = settingName;
        this.storageName = "shoal." + settingName;
        this.sqlState = sqlState;
        this.description = description;
    }

    public static Optional<SessionTimeout> findByName(String settingName) {
        return ALL.stream()
                .filter(timeout -> timeout.settingName.equals(settingName))
                .findAny();
    }

    /** Queues statements that set the client's values, for a statement that reads them, or that set them to 0 again. */
    public static void queueValues(Backend coordinator, Settings settings, boolean clientValues) {
        for (SessionTimeout timeout : ALL) {
            String value = settings.get(timeout.storageName);
            if (value != null && !value.equals("0")) {
                coordinator.queueOnce("SET " + timeout.settingName + " = " + Quote.literal(clientValues ? value : "0"));
            }
        }
    }

    public ShoalException createError() {
        return ShoalException.of(sqlState, "terminating connection due to " + description + " timeout")
                .fatal();
    }
}
