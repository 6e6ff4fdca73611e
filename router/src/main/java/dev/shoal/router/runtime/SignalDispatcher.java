package dev.shoal.router.runtime;

import dev.shoal.catalog.Node;
import dev.shoal.router.statement.BackendSignal;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;

/** Delivers {@code pg_cancel_backend} and {@code pg_terminate_backend} to a client's session or to a worker's backend. */
public final class SignalDispatcher {
    /** A {@code global_pid} is the node id times this, plus the pid. */
    private static final long NODE_FACTOR = 10_000_000_000L;

    private SignalDispatcher() {}

    /** @param caller the role that sent the signal, whose privilege the server checks again */
    public static void dispatch(BackendSignal signal, Router router, ClusterContext caller) {
        long nodeId = signal.pid() / NODE_FACTOR;
        int pid = (int) (signal.pid() % NODE_FACTOR);
        if (nodeId > 0) {
            String function = signal.terminates() ? "pg_terminate_backend" : "pg_cancel_backend";
            for (Node worker : router.workers()) {
                if (worker.id() == nodeId) {
                    caller.pools().use(worker, backend -> backend.query("SELECT pg_catalog." + function + "($1)", pid));
                }
            }
        } else if (!SessionRegistry.signalHolder(caller.coordinator(), pid, signal.terminates())) {
            try {
                forward(pid, signal.terminates(), caller);
            } catch (ShoalException e) {
                if (!e.isInClassOf(SqlState.CONNECTION_FAILURE) && !e.is(SqlState.ADMIN_SHUTDOWN)) {
                    throw e;
                }
                // A statement that terminates every row of pg_stat_activity ends the pooled connections too.
                caller.pools().renew();
                forward(pid, signal.terminates(), caller);
            }
            // This router's sessions get the signal now, and those of other routers within a second.
            router.publishActivity();
        }
    }

    private static void forward(int pid, boolean terminates, ClusterContext caller) {
        caller.pools()
                .use(
                        caller.coordinator(),
                        backend -> backend.query("SELECT shoal.forward_signal($1, $2)", pid, terminates));
    }
}
