package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.backend.AsyncMessageListener;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.backend.pool.CoordinatorLease;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.router.transaction.Participants;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/**
 * The connections of one attempt at a move. Each worker is changed only on a connection that holds the mover's lock
 * there, so a mover that was given up for dead cannot touch what its successor builds.
 */
final class MoveConnections implements AutoCloseable {
    private static final long WATCH_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    /** Values must read back as they were written, and the servers must notice soon that the mover's host is gone. */
    static final Map<String, String> SETTINGS = Map.ofEntries(
            Map.entry("application_name", "Shoal move"),
            Map.entry("search_path", "pg_catalog, pg_temp"),
            Map.entry("datestyle", "ISO, MDY"),
            Map.entry("intervalstyle", "postgres"),
            Map.entry("extra_float_digits", "3"),
            Map.entry("lc_monetary", "C"),
            Map.entry("xmloption", "content"),
            Map.entry("array_nulls", "on"),
            Map.entry("jit", "off"),
            Map.entry("statement_timeout", "0"),
            Map.entry("lock_timeout", "0"),
            Map.entry("idle_session_timeout", "0"),
            Map.entry("idle_in_transaction_session_timeout", "0"),
            Map.entry("wal_sender_timeout", "0"),
            Map.entry("tcp_keepalives_idle", "5"),
            Map.entry("tcp_keepalives_interval", "2"),
            Map.entry("tcp_keepalives_count", "5"));

    private static final String TAKE_OVER = """
            SELECT pg_terminate_backend(pid) FROM pg_locks
            WHERE locktype = 'advisory' AND (classid, objid) = ('shoal.membership'::regclass::oid, 0)
                AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
            SELECT pg_advisory_lock('shoal.membership'::regclass::oid::int, 0)""";

    private final ClusterContext cluster;
    private final Backend control;
    private final RebalanceJob job;
    private final Map<Node, Backend> workers = new HashMap<>();
    private final List<Backend> opened = new ArrayList<>();
    private final List<Runnable> interrupters = new CopyOnWriteArrayList<>();
    private volatile boolean cancelled;
    private volatile boolean closed;

    MoveConnections(ClusterContext cluster, Backend control, RebalanceJob job) {
        this.cluster = cluster;
        this.control = control;
        this.job = job;
    }

    static void configure(Backend backend, String role) {
        backend.settings().apply(settings(role));
        backend.pipeline().finish();
    }

    private static Settings settings(String role) {
        return Settings.INTERNAL.with(SETTINGS).with(Map.of(Settings.ROLE, role));
    }

    RebalanceJob job() {
        return job;
    }

    ClusterContext cluster() {
        return cluster;
    }

    /** The connection that holds the mover's lock, so whatever succeeds on it was done by the cluster's one mover. */
    SqlConnection coordinator() {
        return control;
    }

    /** The connection that may change a worker. Each statement commits by itself. */
    Backend worker(Node node) {
        return workers.computeIfAbsent(node, key -> {
            Backend backend = connect(node);
            backend.execute(TAKE_OVER);
            return backend;
        });
    }

    /** A further connection, for reading. */
    Backend connect(Node node) {
        Backend backend = cluster.pools().connector().open(node);
        opened.add(backend);
        configure(backend, job.role());
        onCancel(backend::cancel);
        return backend;
    }

    /** Runs and commits a distributed transaction. */
    void inTransaction(Consumer<ClusterConnections> work) {
        CoordinatorLease slot = new CoordinatorLease(cluster.pools(), cluster.coordinator());
        Settings settings = settings(job.role());
        Transaction transaction =
                new Transaction(new Participants(cluster, slot, () -> settings, AsyncMessageListener.NOBODY));
        try {
            work.accept(new ClusterConnections() {
                @Override
                public SqlConnection coordinator() {
                    return worker(cluster.coordinator());
                }

                @Override
                public SqlConnection worker(Node node) {
                    return transaction.joinUnmarked(node, AccessMode.WRITE);
                }
            });
            transaction.commit();
        } catch (RuntimeException | Error e) {
            transaction.rollback();
            throw e;
        }
        transaction.release();
    }

    void onCancel(Runnable interrupter) {
        interrupters.add(interrupter);
    }

    /** From now on, cancelling the job interrupts whatever runs here. */
    void watchForCancel() {
        cancelled = job.isCancelling(control);
        checkCancelled();
        SharedExecutors.detach(() -> {
            while (!closed) {
                LockSupport.parkNanos(WATCH_NANOS);
                try {
                    if (!closed && cluster.pools().use(cluster.coordinator(), job::isCancelling)) {
                        cancelled = true;
                        interrupters.forEach(Runnable::run);
                    }
                } catch (ShoalException coordinatorDown) {
                    // The move meets the same failure when it next needs the coordinator.
                }
            }
        });
    }

    void checkCancelled() {
        if (cancelled) {
            throw ShoalException.of(SqlState.QUERY_CANCELED, "the move was cancelled");
        }
    }

    @Override
    public void close() {
        closed = true;
        opened.forEach(Backend::release);
    }
}
