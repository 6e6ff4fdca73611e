package dev.shoal.router.executor.dml;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.lock.MovedRowCheck;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.RowRecheck;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.router.protocol.Tuples;
import dev.shoal.router.transaction.AccessMode;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs the {@link RowRecheck} of a write by address, between its source query and its write. */
final class RowRechecker {
    private final DmlStep.ByAddress write;
    private final Execution execution;
    private final StepExecutor steps;
    private final Set<Node> workersWithDeletedRows = new HashSet<>();

    RowRechecker(DmlStep.ByAddress write, Execution execution, StepExecutor steps) {
        this.write = write;
        this.execution = execution;
        this.steps = steps;
    }

    /**
     * Locks the rows at the addresses, and removes from those the rows that have changed.
     *
     * @param replacements receives what such rows yield in their latest version, and must add it to the addresses
     */
    void run(RowSink replacements) {
        RowRecheck recheck = write.recheck();
        if (recheck == null
                || steps.rows(write.addresses()).count() == 0
                || !holdsStatementSnapshot()
                || runAtTarget(recheck.lockQuery(), group -> RowSink.DISCARD) == 0) {
            return;
        }
        try (SpillBuffer unchangedRows = new SpillBuffer()) {
            RowSink changedRows = steps.supply(recheck.changedRows());
            runAtTarget(recheck.versionQuery(), group -> (row, offset, length) -> {
                if (row[offset + length - 1] == 0) {
                    keepRow(row, offset, group, unchangedRows);
                } else {
                    passChangedRow(row, offset, group, changedRows);
                }
            });
            steps.discard(write.addresses());
            unchangedRows.replay(steps.supply(write.addresses()));
        }
        if (write.relation() instanceof DistributedTable table && !workersWithDeletedRows.isEmpty()) {
            new MovedRowCheck(execution.statement(), execution.tasks(), execution.transaction(), List.of(table))
                    .checkSinceStatementSnapshot(workersWithDeletedRows);
        }
        recheck.steps().forEach(step -> steps.run(step, FormatCodes.BINARY, replacements));
    }

    /** Above READ COMMITTED the write fails by itself. Without the snapshot, a ctid may already belong to another row. */
    private boolean holdsStatementSnapshot() {
        return !execution.transaction().mode().keepsSnapshot()
                && (write.relation() instanceof DistributedTable
                        ? execution.transaction().snapshots().coversLaterRounds()
                        : execution.tasks().mayUseCoordinatorCursor());
    }

    /** Returns the number of rows. {@code sinks} gets null for the coordinator. */
    private long runAtTarget(SqlTemplate query, Function<@Nullable ShardGroup, RowSink> sinks) {
        if (!(write.relation() instanceof DistributedTable table)) {
            return CommandTag.rows(
                    steps.run(new Step.OnCoordinator(query, true, false), FormatCodes.BINARY, sinks.apply(null)));
        }
        return execution
                .tasks()
                .runAtLatestSnapshot(
                        table.groups().stream()
                                .filter(steps.rows(write.addresses())::hasRows)
                                .map(group -> steps.task(query, group, FormatCodes.BINARY, sinks.apply(group)))
                                .toList(),
                        AccessMode.WRITE)
                .stream()
                .mapToLong(CommandTag::rows)
                .sum();
    }

    /** The row of a shard is followed by a hash, as it was in the source query. */
    private void keepRow(byte[] row, int offset, @Nullable ShardGroup group, SpillBuffer unchangedRows) {
        int fieldCount = write.addresses().columns().size();
        int start = offset + Short.BYTES;
        int length = Tuples.field(row, offset, fieldCount) - start;
        ByteBuffer kept = ByteBuffer.allocate(Short.BYTES + length + 2 * Integer.BYTES)
                .putShort((short) (group == null ? fieldCount : fieldCount + 1))
                .put(row, start, length);
        if (group != null) {
            kept.putInt(Integer.BYTES).putInt(group.minHash());
        }
        unchangedRows.writeRow(kept.array(), 0, kept.position());
    }

    private void passChangedRow(byte[] row, int offset, @Nullable ShardGroup group, RowSink changedRows) {
        int fieldCount = Bytes.int16(row, offset) - 1;
        int ctidField = Tuples.field(row, offset, fieldCount - 1);
        if (group != null && Bytes.int32(row, ctidField) < 0) {
            workersWithDeletedRows.add(group.node());
        }
        byte[] changed = Tuples.slice(row, offset + Short.BYTES, Tuples.nextField(row, ctidField), fieldCount);
        changedRows.row(changed, 0, changed.length);
    }
}
