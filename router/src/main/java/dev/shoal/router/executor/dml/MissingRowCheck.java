package dev.shoal.router.executor.dml;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.IntermediateResult;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.lock.MovedRowCheck;
import dev.shoal.router.executor.task.TaskScheduler;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;

/**
 * Runs after a write by address, for the rows that {@link RowRechecker} had no privilege to lock or to follow. A row that was no longer at its address has been deleted, which PostgreSQL skips too, or
 * has been given another address, where PostgreSQL would follow it. The two look alike, so the statement runs again.
 */
record MissingRowCheck(
        DmlStep.ByAddress write,
        StatementContext statement,
        TaskScheduler scheduler,
        Transaction transaction,
        StepExecutor steps) {

    void check(long changedCount) {
        IntermediateResult addresses = steps.rows(write.addresses());
        if (changedCount == addresses.count() || transaction.mode().keepsSnapshot()) {
            return;
        }
        SqlTemplate missingCount = write.missingCount();
        if (missingCount == null) {
            if (write.relation() instanceof DistributedTable table) {
                new MovedRowCheck(statement, scheduler, transaction, List.of(table))
                        .checkSinceStatementSnapshot(getGroups(table, addresses).stream()
                                .map(ShardGroup::node)
                                .toList());
            }
        } else if (countMissingRows(missingCount, addresses) > (write.removesAddresses() ? changedCount : 0)) {
            throw ShoalException.of(
                            SqlState.SERIALIZATION_FAILURE,
                            "could not serialize access due to concurrent update of table "
                                    + write.relation().name())
                    .with(ShoalException.HINT, "Run the transaction again.")
                    .withReason(ShoalException.Reason.CONCURRENT_CHANGE);
        }
    }

    private static List<ShardGroup> getGroups(DistributedTable table, IntermediateResult addresses) {
        return table.groups().stream().filter(addresses::hasRows).toList();
    }

    private long countMissingRows(SqlTemplate query, IntermediateResult addresses) {
        List<Row> counts = new ArrayList<>();
        RowSink sink = DataRows.collect(counts, statement.getCharset());
        if (write.relation() instanceof DistributedTable table) {
            scheduler.runAtLatestSnapshot(
                    getGroups(table, addresses).stream()
                            .map(group -> steps.task(query, group, FormatCodes.TEXT, sink))
                            .toList(),
                    AccessMode.WRITE);
        } else {
            steps.run(new Step.OnCoordinator(query, true, false), FormatCodes.TEXT, sink);
        }
        return counts.stream().mapToLong(row -> row.int8(0)).sum();
    }
}
