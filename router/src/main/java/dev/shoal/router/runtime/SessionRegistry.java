package dev.shoal.router.runtime;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.pool.RolePools;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.security.SecureRandom;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Every session of the JVM, for those that another connection wants to stop. */
public final class SessionRegistry {
    /** Above every process id, so that a client which takes its number for one signals nobody else. */
    private static final int MIN_ID = 1 << 30;

    private static final SecureRandom RANDOM = new SecureRandom();
    private static final Map<Key, SessionHandle> BY_KEY = new ConcurrentHashMap<>();

    /** What BackendKeyData gives a client, and a CancelRequest must bring. */
    public record Key(int id, int secret) {}

    private SessionRegistry() {}

    public static Key newKey() {
        return new Key(MIN_ID + RANDOM.nextInt(MIN_ID), RANDOM.nextInt());
    }

    public static void add(Key key, SessionHandle session) {
        BY_KEY.put(key, session);
    }

    public static void remove(Key key) {
        BY_KEY.remove(key);
    }

    public static void cancel(Key key) {
        SessionHandle session = BY_KEY.get(key);
        if (session != null) {
            session.cancel(createCancelError());
        }
    }

    /** Signals the session that holds the coordinator connection {@code pid}, and returns whether there is one. */
    static boolean signalHolder(Node coordinator, int pid, boolean terminates) {
        List<SessionHandle> holders = BY_KEY.values().stream()
                .filter(session -> session.holds(coordinator, pid))
                .toList();
        holders.forEach(session -> signal(session, terminates));
        return !holders.isEmpty();
    }

    public static void signal(SessionHandle session, boolean terminates) {
        if (terminates) {
            session.end(
                    ShoalException.of(SqlState.ADMIN_SHUTDOWN, "terminating connection due to administrator command"));
        } else {
            session.cancel(createCancelError());
        }
    }

    /** See {@link RolePools#offerPassword}. */
    public static void offerPassword(Node coordinator, String user, String password) {
        BY_KEY.values().stream()
                .map(session -> session.participants().cluster())
                .filter(cluster -> cluster.coordinator().equals(coordinator)
                        && cluster.pools().connector().user().equals(user))
                .forEach(cluster -> cluster.pools().offerPassword(password));
    }

    private static ShoalException createCancelError() {
        return ShoalException.of(SqlState.QUERY_CANCELED, "canceling statement due to user request");
    }
}
