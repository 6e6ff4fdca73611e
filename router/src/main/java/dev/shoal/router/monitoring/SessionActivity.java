package dev.shoal.router.monitoring;

import dev.shoal.router.backend.Settings;
import dev.shoal.sql.lexer.Statement;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One client's row of {@code pg_stat_activity}. The session's thread writes it, and any thread reads it. */
public final class SessionActivity {
    /** PostgreSQL's default {@code track_activity_query_size}. */
    private static final int MAX_QUERY_LENGTH = 1023;

    private static final long SLOW_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** The keys of the values of {@link #toColumnValues}. */
    static final List<String> COLUMN_NAMES = List.of(
            "pid",
            "coordinator_pid",
            "application_name",
            "client_addr",
            "client_port",
            "backend_start",
            "xact_start",
            "query_start",
            "state_change",
            "state",
            "wait_event_type",
            "wait_event",
            "query");

    public enum State {
        ACTIVE("active"),
        IDLE("idle"),
        IN_TRANSACTION("idle in transaction"),
        IN_FAILED_TRANSACTION("idle in transaction (aborted)");

        private final String label;

        State(String label) {
            this.label = label;
        }
    }

    /** What the monitor needs of a session. Every method is thread-safe. */
    public interface Owner {
        /** Returns the pid of the coordinator connection that the session keeps for good, or else its BackendKeyData's. */
        int getVisiblePid();

        /** Returns the pid of the coordinator connection that the session holds now, or 0. */
        int getCoordinatorPid();

        void signal(boolean terminates);
    }

    /** Times are values of {@link System#nanoTime}. */
    private record Status(State state, String query, long transactionNanos, long queryNanos, long changeNanos) {}

    final Owner owner;
    private final StatementStatistics statistics;
    private final Instant startTime = Instant.now();
    private final long startNanos = System.nanoTime();
    private volatile Settings settings;
    private volatile @Nullable InetSocketAddress clientAddress;
    private volatile Status status = new Status(State.IDLE, "", startNanos, startNanos, startNanos);

    SessionActivity(Owner owner, Settings settings, StatementStatistics statistics) {
        this.settings = settings;
        this.owner = owner;
        this.statistics = statistics;
    }

    public void setClientAddress(InetSocketAddress address) {
        clientAddress = address;
    }

    /** @param nanos the value of {@link System#nanoTime} */
    public void beginStatement(Statement statement, Settings currentSettings, long nanos) {
        settings = currentSettings;
        // The text is stored on the coordinator, and a utility statement may hold a password.
        String query = statement.is(0, "create") || statement.is(0, "alter")
                ? getTextWithoutPassword(statement)
                : statement.text();
        Status last = status;
        status =
                new Status(State.ACTIVE, query, last.state == State.IDLE ? nanos : last.transactionNanos, nanos, nanos);
    }

    private static String getTextWithoutPassword(Statement statement) {
        return statement.tokens().stream().anyMatch(token -> token.is("password") || token.is("connection"))
                ? StatementNormalizer.maskConstants(statement)
                : statement.text();
    }

    public void addExecution(Statement statement, String strategy, long elapsedNanos, long rowCount, long byteCount) {
        statistics.add(statement, strategy, elapsedNanos, rowCount, byteCount);
    }

    public void endStatement(State state, long elapsedNanos) {
        Status last = status;
        // An idle session must not retain a large text.
        status = new Status(
                state, truncate(last.query), last.transactionNanos, last.queryNanos, last.queryNanos + elapsedNanos);
    }

    /** Returns whether it has been in one statement or transaction for a second or more. */
    boolean isSlow(long nowNanos) {
        Status current = status;
        return current.state != State.IDLE && nowNanos - current.transactionNanos >= SLOW_NANOS;
    }

    String getQueryStart() {
        return formatTime(status.queryNanos);
    }

    List<@Nullable String> toColumnValues() {
        Status current = status;
        InetSocketAddress address = clientAddress;
        boolean isActive = current.state == State.ACTIVE;
        return Arrays.asList(
                Integer.toString(owner.getVisiblePid()),
                Integer.toString(owner.getCoordinatorPid()),
                settings.get("application_name"),
                // An IPv6 address may end in a zone, which inet does not accept.
                address == null ? null : address.getAddress().getHostAddress().replaceFirst("%.*", ""),
                address == null ? null : Integer.toString(address.getPort()),
                startTime.toString(),
                current.state == State.IDLE ? null : formatTime(current.transactionNanos),
                current.query.isEmpty() ? null : formatTime(current.queryNanos),
                formatTime(current.changeNanos),
                current.state.label,
                isActive ? null : "Client",
                isActive ? null : "ClientRead",
                truncate(current.query));
    }

    private String formatTime(long nanos) {
        return startTime.plusNanos(nanos - startNanos).toString();
    }

    private static String truncate(String query) {
        if (query.length() <= MAX_QUERY_LENGTH) {
            return query;
        }
        return query.substring(
                0, MAX_QUERY_LENGTH - (Character.isHighSurrogate(query.charAt(MAX_QUERY_LENGTH - 1)) ? 1 : 0));
    }
}
