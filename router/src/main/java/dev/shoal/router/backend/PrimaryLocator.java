package dev.shoal.router.backend;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.Node;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.postgresql.jdbc.PgConnection;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs in to the primary among a node's addresses. Each promotion starts a higher timeline, so a former primary that is
 * running again is recognized by its lower one. pgjdbc's {@code targetServerType} does not do that, and takes a primary
 * for a standby if the role's transactions are read-only by default.
 */
final class PrimaryLocator {
    private static final Logger LOG = LoggerFactory.getLogger(PrimaryLocator.class);
    private static final String WAL_FILE_NAME = "SELECT pg_catalog.pg_walfile_name(pg_catalog.pg_current_wal_lsn())";
    private static final int TIMELINE_DIGIT_COUNT = 8;

    /** The primary that this process last found among some addresses. */
    private static final Cache<List<Node>, Primary> PRIMARIES =
            Caffeine.newBuilder().maximumSize(10_000).build();

    private record Primary(Node address, long timeline) {}

    /** Either {@code connection} or {@code failure} is null. A failed attempt has the timeline 0. */
    private record Attempt(
            Primary server,
            @Nullable PgConnection connection,
            @Nullable ShoalException failure) {}

    private final List<Node> addresses;
    private final Function<Node, PgConnection> login;

    PrimaryLocator(List<Node> addresses, Function<Node, PgConnection> login) {
        this.addresses = addresses;
        this.login = login;
    }

    PgConnection connect() {
        if (addresses.size() == 1) {
            return logInUnlessStandby(addresses.getFirst());
        }
        Primary known = PRIMARIES.getIfPresent(addresses);
        List<Attempt> attempts = new ArrayList<>();
        List<Node> remaining = new ArrayList<>(addresses);
        if (known != null) {
            Attempt first = attemptLogin(known.address, known.timeline);
            if (first.connection != null || isLoginRejected(first)) {
                return choosePrimary(List.of(first));
            }
            attempts.add(first);
            remaining.remove(known.address);
        }
        remaining.stream()
                .map(address -> SharedExecutors.supply(() -> attemptLogin(address, known == null ? 0 : known.timeline)))
                .toList()
                .forEach(attempt -> attempts.add(attempt.join()));
        return choosePrimary(attempts);
    }

    /** Closes all connections but the one with the highest timeline. */
    private PgConnection choosePrimary(List<Attempt> attempts) {
        Attempt best = attempts.stream()
                .max(Comparator.comparingLong((Attempt attempt) -> attempt.server.timeline)
                        .thenComparing(PrimaryLocator::isLoginRejected))
                .orElseThrow();
        for (Attempt attempt : attempts) {
            if (attempt.connection != null && !attempt.equals(best)) {
                attempt.connection.getQueryExecutor().close();
            }
        }
        if (best.connection == null) {
            throw Objects.requireNonNull(best.failure);
        }
        Primary previous = PRIMARIES.getIfPresent(addresses);
        PRIMARIES.asMap().merge(addresses, best.server, (old, found) -> found.timeline >= old.timeline ? found : old);
        if (previous != null && previous.timeline < best.server.timeline) {
            LOG.info("the primary of {} is now at {}", addresses.getFirst(), best.server.address.address());
        }
        return best.connection;
    }

    /** A server that judges the credentials is running, and another address would say the same. */
    private static boolean isLoginRejected(Attempt attempt) {
        return attempt.failure != null
                && (Connector.isCausedBy(attempt.failure, SqlState.INVALID_PASSWORD)
                        || Connector.isCausedBy(attempt.failure, SqlState.TOO_MANY_CONNECTIONS));
    }

    private Attempt attemptLogin(Node address, long minTimeline) {
        try {
            PgConnection connection = logInUnlessStandby(address);
            try {
                long timeline = readTimeline(connection);
                if (timeline < minTimeline) {
                    throw createNotPrimaryError(
                            "it is a former primary, on timeline " + timeline + " and not " + minTimeline);
                }
                return new Attempt(new Primary(address, timeline), connection, null);
            } catch (SQLException e) {
                connection.getQueryExecutor().close();
                throw Connector.failure(address, e);
            }
        } catch (ShoalException e) {
            return new Attempt(new Primary(address, 0), null, e);
        }
    }

    private PgConnection logInUnlessStandby(Node address) {
        PgConnection connection = login.apply(address);
        if ("on".equals(connection.getParameterStatus("in_hot_standby"))) {
            connection.getQueryExecutor().close();
            throw Connector.failure(address, createNotPrimaryError("it is a standby"));
        }
        return connection;
    }

    private static long readTimeline(PgConnection connection) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet result = statement.executeQuery(WAL_FILE_NAME)) {
            result.next();
            return Long.parseLong(result.getString(1).substring(0, TIMELINE_DIGIT_COUNT), 16);
        }
    }

    private static SQLException createNotPrimaryError(String cause) {
        return new SQLException(cause, SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE.code());
    }
}
