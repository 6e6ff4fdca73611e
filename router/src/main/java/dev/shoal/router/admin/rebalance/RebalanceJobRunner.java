package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Connector;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.backend.pool.RolePools;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the jobs in the catalog, one move at a time. A cluster has one mover at once: the one whose connection to the
 * coordinator holds the mover's lock. When it dies, a router takes over, tidies up and begins the broken move again.
 */
public final class RebalanceJobRunner {
    private static final Logger LOG = LoggerFactory.getLogger(RebalanceJobRunner.class);

    private static final String MAY_ACT_FOR_JOB =
            "pg_has_role(session_user, to_regrole(quote_ident(j.role)), 'MEMBER')";

    /** Any administrator may end a job that is cancelled, since its own role may never come back. */
    private static final String OPEN_JOBS = """
            SELECT j.id, CASE WHEN %1$s THEN j.role ELSE session_user END, j.transfer_mode FROM shoal.job j
            WHERE j.finished_at IS NULL
                AND (%1$s OR (j.state = 'cancelling' AND has_table_privilege('shoal.job', 'UPDATE')))
            """.formatted(MAY_ACT_FOR_JOB);

    private static final String UNTIDY_MOVES = """
            SELECT j.id, j.role, j.transfer_mode, m.id, m.group_id, m.source_node, m.target_node
            FROM shoal.move m JOIN shoal.job j ON j.id = m.job_id WHERE m.untidy_nodes <> '{}' AND %s
            """.formatted(MAY_ACT_FOR_JOB);

    /** The router that scheduled a job gets a head start. */
    private static final String IS_ABANDONED = """
            SELECT CASE WHEN EXISTS (%s AND (j.state <> 'scheduled' OR j.scheduled_at < now() - interval '2 s')) OR EXISTS (%s) THEN NOT EXISTS (
                SELECT FROM pg_locks WHERE locktype = 'advisory' AND classid = 'shoal.job'::regclass
                    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())) END
            """.formatted(OPEN_JOBS, UNTIDY_MOVES);

    private static final int MAX_RESTARTS = 10;

    private final ClusterContext cluster;
    private final Backend control;

    private RebalanceJobRunner(ClusterContext cluster, Backend control) {
        this.cluster = cluster;
        this.control = control;
    }

    /** Takes over the work that no mover is doing, as far as this role may. Where there is none, it costs one query. */
    public static void resume(ClusterContext cluster) {
        List<Row> abandoned = new ArrayList<>();
        cluster.pools().use(cluster.coordinator(), coordinator -> {
            coordinator.queue(IS_ABANDONED, DataRows.collect(abandoned, coordinator.charset()));
            coordinator.pipeline().finish();
            return abandoned;
        });
        if (abandoned.getFirst().bool(0)) {
            start(cluster);
        }
    }

    /** A mover has pools of its own: clients that wait for it cannot starve it, and it may outlive its router. */
    public static void start(ClusterContext router) {
        Connector connector = router.pools().connector();
        Node coordinator = router.coordinator();
        SharedExecutors.detach(() -> {
            try (RolePools pools = new RolePools(connector, 1)) {
                Backend control = connector.open(coordinator);
                try {
                    new RebalanceJobRunner(new ClusterContext(coordinator, pools, router.walFlusher()), control).run();
                } finally {
                    control.release();
                }
            } catch (RuntimeException e) {
                LOG.warn("moving shards stopped, and will be resumed: {}", e.getMessage());
            }
        });
    }

    private void run() {
        MoveConnections.configure(control, cluster.pools().connector().user());
        if (!control.queryRow("SELECT pg_try_advisory_lock('shoal.job'::regclass::oid::int, 0)")
                .bool(0)) {
            return;
        }
        for (Row needsCleanup : control.query(UNTIDY_MOVES)) {
            cleanUp(RebalanceJob.of(needsCleanup), ShardMove.of(needsCleanup, 3));
        }
        String next = OPEN_JOBS + "ORDER BY j.id LIMIT 1";
        for (List<Row> open = control.query(next); !open.isEmpty(); open = control.query(next)) {
            run(RebalanceJob.of(open.getFirst()));
        }
    }

    private void run(RebalanceJob job) {
        MoveConnections.configure(control, job.role());
        job.start(control);
        try {
            ShardMove.waitingIn(job, control).forEach(move -> complete(job, move));
            job.finish(control);
        } catch (ShoalException e) {
            LOG.warn("job {} ended without making all its moves: {}", job.id(), e.message());
            job.fail(control, e);
        } catch (RuntimeException | OutOfMemoryError e) {
            LOG.error("job {} failed", job.id(), e);
            job.fail(control, ShoalException.of(SqlState.INTERNAL_ERROR, "the move failed in the router: " + e));
        }
    }

    private void complete(RebalanceJob job, ShardMove move) {
        for (int restarts = 0; ; restarts++) {
            try (MoveConnections site = new MoveConnections(cluster, control, job)) {
                site.watchForCancel();
                new MoveAttempt(site, move).run();
                return;
            } catch (ShoalException e) {
                // Only the catalog knows whether a switch whose answer was lost has committed.
                move.claim(control);
                if (move.isDone(control)) {
                    return;
                }
                if (!MoveLayout.isChanged(e) || restarts == MAX_RESTARTS) {
                    throw e;
                }
            } finally {
                cleanUp(job, move);
            }
        }
    }

    /** What cannot be tidied now stays on record, and is tried again by {@link #resume}. */
    private void cleanUp(RebalanceJob job, ShardMove move) {
        MoveConnections.configure(control, job.role());
        for (Node node : move.nodesToCleanUp(control)) {
            try (MoveConnections site = new MoveConnections(cluster, control, job)) {
                site.worker(node);
                move.claim(control);
                new MoveCleanup(site, move, node).remove();
                move.markCleanedUp(control, node);
            } catch (ShoalException e) {
                LOG.debug("could not tidy {} after move {}: {}", node, move.id(), e.message());
            }
        }
    }
}
