package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * A row of {@code shoal.job}: moves that were asked for together.
 *
 * @param role whose privileges the moves are made with
 */
public record RebalanceJob(long id, String role, TransferMode mode) {
    private static final long POLL_MILLIS = 50;

    enum TransferMode {
        AUTO,
        FORCE_LOGICAL,
        BLOCK_WRITES
    }

    /** From a row that starts with the id, the role and the transfer mode. */
    static RebalanceJob of(Row row) {
        return new RebalanceJob(
                row.int8(0), row.text(1), TransferMode.valueOf(row.text(2).toUpperCase(Locale.ROOT)));
    }

    void start(SqlConnection coordinator) {
        coordinator.query(
                "UPDATE shoal.job SET state = 'running', started_at = now() WHERE id = $1 AND state = 'scheduled'", id);
    }

    boolean isCancelling(SqlConnection coordinator) {
        return !coordinator
                .query("SELECT FROM shoal.job WHERE id = $1 AND state = 'cancelling'", id)
                .isEmpty();
    }

    void finish(SqlConnection coordinator) {
        coordinator.query("UPDATE shoal.job SET state = 'finished', finished_at = now() WHERE id = $1", id);
    }

    void fail(SqlConnection coordinator, ShoalException failure) {
        coordinator.query("""
                UPDATE shoal.job SET state = CASE state WHEN 'cancelling' THEN 'cancelled' ELSE 'failed' END,
                    finished_at = now(), error_code = $2, error_message = $3, error_hint = $4
                WHERE id = $1""", id, failure.sqlState().code(), failure.message(), failure.field(ShoalException.HINT));
    }

    public static void cancel(ClusterContext cluster, Collection<Long> ids) {
        String cancel = "UPDATE shoal.job SET state = 'cancelling' WHERE id = ANY ($1) AND finished_at IS NULL";
        cluster.pools().use(cluster.coordinator(), sql -> sql.query(cancel, ids));
    }

    /** Waits until a job has ended, whichever router runs it, and returns its error if it did not finish. */
    public static Optional<ShoalException> await(ClusterContext cluster, long id, Runnable checkCancelled) {
        String outcome =
                "SELECT finished_at IS NULL, error_code, error_message, error_hint FROM shoal.job WHERE id = $1";
        while (true) {
            List<Row> rows = cluster.pools().use(cluster.coordinator(), sql -> sql.query(outcome, id));
            if (rows.stream().noneMatch(row -> row.bool(0))) {
                return rows.stream()
                        .filter(row -> row.nullable(1) != null)
                        .map(row -> ShoalException.of(new SqlState(row.text(1)), row.text(2))
                                .with(ShoalException.HINT, row.nullable(3)))
                        .findFirst();
            }
            checkCancelled.run();
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(POLL_MILLIS));
        }
    }
}
