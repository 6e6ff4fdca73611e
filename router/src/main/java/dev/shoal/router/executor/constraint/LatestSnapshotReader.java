package dev.shoal.router.executor.constraint;

import static java.util.stream.Collectors.groupingBy;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.constraint.GlobalForeignKey;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Response;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.barrier.BarrierLocks;
import dev.shoal.router.transaction.barrier.ShardGroupMask;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs queries on a second connection to each node, where they see what was committed after the transaction's snapshot.
 * Above READ COMMITTED, PostgreSQL's own foreign key triggers take such a snapshot, and SQL cannot.
 */
final class LatestSnapshotReader {
    private static final String DESCRIBE_TRANSACTION =
            "SELECT pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot())::pg_catalog.xid, pg_catalog.pg_backend_pid()";

    /** The transaction itself may hold a conflicting table lock, for which the second connection would wait forever. */
    private static final String CONFIGURE = "SELECT pg_catalog.set_config('shoal.snapshot_xmin', $1, true),"
            + " pg_catalog.set_config('shoal.transaction_pid', $2, true), pg_catalog.set_config('lock_timeout', '2s', true)";

    private LatestSnapshotReader() {}

    static void run(List<Task> tasks, GlobalForeignKey foreignKey, Execution execution) {
        tasks.stream().collect(groupingBy(Task::node)).forEach((node, nodeTasks) -> {
            Row transaction = describeTransaction(node, execution);
            try {
                execution
                        .transaction()
                        .participants()
                        .cluster()
                        .pools()
                        .useBriefly(node, backend -> runOn(backend, transaction, nodeTasks));
            } catch (ShoalException e) {
                if (e.is(SqlState.SERIALIZATION_FAILURE)) {
                    throw e.with(ShoalException.WHERE, null);
                }
                throw ShoalException.refuse(
                        "could not look for concurrent rows of foreign key \"" + foreignKey.name() + "\" on " + node
                                + ": " + e.message(),
                        "Run the statement in a READ COMMITTED transaction.");
            }
        });
    }

    private static Row describeTransaction(Node node, Execution execution) {
        List<Row> rows = new ArrayList<>();
        ShardCalls calls = new ShardCalls(execution);
        calls.add(new Task(
                        node,
                        DESCRIBE_TRANSACTION,
                        List.of(),
                        FormatCodes.TEXT,
                        DataRows.collect(rows, execution.statement().getCharset()))
                .withoutShards());
        calls.runChecks(AccessMode.READ);
        return rows.getFirst();
    }

    /** A connection that an error leaves inside the block is not returned to the pool. */
    private static String runOn(Backend backend, Row transaction, List<Task> tasks) {
        backend.queue("BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE");
        backend.query(CONFIGURE, transaction.text(0), transaction.text(1));
        if (!backend.node().isCoordinator()) {
            BarrierLocks.queueAwaitInDoubt(backend, ShardGroupMask.ALL);
        }
        for (Task task : tasks) {
            backend.queue(task.sql(), task.parameters(), task.formats(), null, new Response(task.sink()));
            backend.pipeline().finish();
        }
        return backend.execute("ROLLBACK");
    }
}
