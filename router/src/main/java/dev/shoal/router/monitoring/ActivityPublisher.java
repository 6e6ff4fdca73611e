package dev.shoal.router.monitoring;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.sql.ShoalException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Copies one router's sessions and statement totals to unlogged tables on the coordinator, where the views of all routers
 * read them. Each role's are written with that role's login, so no role can report for another.
 */
public final class ActivityPublisher {
    public static final long PERIOD_MILLIS = 1000;

    private static final Logger LOG = LoggerFactory.getLogger(ActivityPublisher.class);
    private static final long FLUSH_PERIOD_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** How long all sessions stay published for a statement that reads the views, and then may signal their rows. */
    private static final long FULL_REPORT_NANOS = TimeUnit.SECONDS.toNanos(10);

    /** $3 holds the sessions' values end to end, in the order of the keys in $2. */
    private static final String PUBLISH_SESSIONS = """
            SELECT * FROM shoal.publish_sessions($1, (
                SELECT coalesce(jsonb_agg(session), '[]') FROM (
                    SELECT jsonb_object($2::text[], array_agg(value ORDER BY n))
                    FROM unnest($3::text[]) WITH ORDINALITY v (value, n)
                    GROUP BY (n - 1) / cardinality($2::text[])) s (session)))""";

    private final UUID routerId = UUID.randomUUID();
    private final Map<String, RoleActivity> roles = new ConcurrentHashMap<>();
    private volatile long fullReportEndNanos = System.nanoTime();

    private static final class RoleActivity {
        final Set<SessionActivity> sessions = ConcurrentHashMap.newKeySet();
        final StatementStatistics statistics = new StatementStatistics();

        /** Keeps an earlier list of sessions from replacing a later one. */
        final Lock publicationLock = new ReentrantLock();

        volatile boolean hasPublishedSessions;
        volatile long flushNanos = System.nanoTime();
    }

    public SessionActivity register(String user, Settings settings, SessionActivity.Owner owner) {
        RoleActivity role = roles.computeIfAbsent(user, key -> new RoleActivity());
        SessionActivity activity = new SessionActivity(owner, settings, role.statistics);
        role.sessions.add(activity);
        return activity;
    }

    public void unregister(String user, SessionActivity activity) {
        RoleActivity role = roles.get(user);
        if (role != null) {
            role.sessions.remove(activity);
        }
    }

    /** Returns whether a client has completed a statement since the totals were last published. */
    public boolean hasRecentStatements() {
        return roles.values().stream().anyMatch(role -> !role.statistics.isEmpty());
    }

    /** Publishes everything, ahead of a statement that reads the views. */
    public void publishAll(Map<String, ClusterContext> clustersByUser) {
        fullReportEndNanos = System.nanoTime() + FULL_REPORT_NANOS;
        publish(clustersByUser, true);
    }

    /** Publishes the slow sessions and the totals that are due. It does no I/O for a role that has neither. */
    public void publishPeriodically(Map<String, ClusterContext> clustersByUser) {
        publish(clustersByUser, false);
    }

    private void publish(Map<String, ClusterContext> clustersByUser, boolean flushesAll) {
        long now = System.nanoTime();
        clustersByUser.forEach((user, cluster) -> {
            RoleActivity role = roles.get(user);
            if (role == null) {
                return;
            }
            boolean publishesSessions =
                    role.hasPublishedSessions || !listReportedSessions(role).isEmpty();
            boolean flushes = !role.statistics.isEmpty()
                    && (flushesAll || role.sessions.isEmpty() || now - role.flushNanos >= FLUSH_PERIOD_NANOS);
            try {
                if (publishesSessions || flushes) {
                    cluster.pools().use(cluster.coordinator(), coordinator -> {
                        if (publishesSessions) {
                            publishSessions(coordinator, role);
                        }
                        if (flushes) {
                            role.flushNanos = now;
                            role.statistics.flush(coordinator);
                        }
                        return true;
                    });
                }
            } catch (ShoalException e) {
                LOG.debug("could not publish the activity of role {}: {}", user, e.message());
            }
        });
    }

    private List<SessionActivity> listReportedSessions(RoleActivity role) {
        long now = System.nanoTime();
        return role.sessions.stream()
                .filter(session -> now - fullReportEndNanos < 0 || session.isSlow(now))
                .toList();
    }

    private void publishSessions(SqlConnection coordinator, RoleActivity role) {
        List<Row> signals;
        role.publicationLock.lock();
        try {
            List<?> values = listReportedSessions(role).stream()
                    .flatMap(session -> session.toColumnValues().stream())
                    .toList();
            role.hasPublishedSessions = !values.isEmpty();
            signals = coordinator.query(PUBLISH_SESSIONS, routerId, SessionActivity.COLUMN_NAMES, values);
        } finally {
            role.publicationLock.unlock();
        }
        for (Row signal : signals) {
            for (SessionActivity session : role.sessions) {
                if (session.owner.getVisiblePid() == signal.int4(0)
                        && (signal.bool(2) || session.getQueryStart().equals(signal.nullable(1)))) {
                    session.owner.signal(signal.bool(2));
                }
            }
        }
    }
}
