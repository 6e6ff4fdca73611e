package dev.shoal.router.executor.dml;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.constraint.ConflictRouter;
import dev.shoal.router.executor.load.LoadFormat;
import dev.shoal.router.executor.load.ShardLoader;
import dev.shoal.router.plan.ConflictRouting;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Consumer;

/** Carries the rows of a query to the shards that the hashes at their ends name. */
record RoutedWrite(DmlStep.Routed write, Execution execution, StepExecutor steps, ShardModifyExecutor shards) {
    private static final int MAX_MISSED_CONFLICT_ATTEMPT_COUNT = 8;
    private static final int HASH_FIELD_BYTES = 2 * Integer.BYTES;

    long run(short[] formats, RowSink sink) {
        return write.load() == null ? sendAsArrays(addedRows -> {}, formats, sink) : sendByCopy(write.load());
    }

    /** Runs a write by address, whose {@code rechecker} corrects the rows before they are sent. */
    long runRechecked(RowRechecker rechecker, short[] formats, RowSink sink) {
        return sendAsArrays(rechecker::run, formats, sink);
    }

    /** Each shard gets all its rows in one statement, as ON CONFLICT needs to notice a row that comes twice. */
    private long sendAsArrays(Consumer<RowSink> correctRows, short[] formats, RowSink sink) {
        DistributedTable table = write.target().table();
        steps.supply(write.rows());
        try (ReturningOrder order = new ReturningOrder(write.target().returnsRows())) {
            RowSink partitions = (row, offset, length) -> {
                order.add(table.colocation().groupFor(readHash(row, offset, length)));
                steps.rows(write.rows()).row(row, offset, length);
            };
            DmlStep.Target target = readRows(partitions);
            correctRows.accept(partitions);
            List<ShardGroup> usedGroups = table.groups().stream()
                    .filter(steps.rows(write.rows())::hasRows)
                    .toList();
            long rows = runOnShards(target, usedGroups, formats, order);
            order.replay(sink);
            return rows;
        } catch (ShoalException e) {
            throw isMissedConflict(e) ? newMissedConflictError(e) : e;
        }
    }

    /** The prediction also fails when a concurrent transaction passes the key to another row, and a repetition then succeeds. */
    private ShoalException newMissedConflictError(ShoalException violation) {
        ShoalException refusal = ShoalException.refuse(
                "ON CONFLICT cannot determine beforehand which rows conflict in unique index \""
                        + violation.field(ShoalException.CONSTRAINT)
                        + "\", since they also share a key that lacks the distribution column",
                "Insert one row in each statement, or name the conflict target.");
        return execution.statement().getAttemptNumber() < MAX_MISSED_CONFLICT_ATTEMPT_COUNT
                ? refusal.withReason(ShoalException.Reason.CONCURRENT_CHANGE)
                : refusal;
    }

    /** A row that was inserted on another shard than its own, against the prediction, meets its own shard's keys only as it is moved. */
    private boolean isMissedConflict(ShoalException error) {
        ConflictRouting routing = write.conflictRouting();
        return routing != null
                && routing.skipsAllConflicts()
                && error.is(SqlState.UNIQUE_VIOLATION)
                && write.target().table().name().name().equals(error.field(ShoalException.TABLE));
    }

    /** Passes on the source's rows with the hashes that select their shards, and returns the target to write them with. */
    private DmlStep.Target readRows(RowSink sink) {
        DmlStep.Target target = write.target();
        ConflictRouting routing = write.conflictRouting();
        if (routing == null) {
            steps.run(write.source(), FormatCodes.BINARY, sink);
            return target;
        }
        boolean redirected = new ConflictRouter(routing, target.table(), execution)
                .route(write.rows().columns(), rows -> steps.run(write.source(), FormatCodes.BINARY, rows), sink);
        return redirected
                ? new DmlStep.Target(target.table(), target.returnsRows(), routing.keyChange(), null)
                : target;
    }

    /** With no rows it still runs on one shard, which checks privileges and READ ONLY. */
    private long runOnShards(DmlStep.Target target, List<ShardGroup> groups, short[] formats, ReturningOrder order) {
        List<ShardGroup> atLeastOne =
                groups.isEmpty() ? write.target().table().groups().subList(0, 1) : groups;
        return shards.run(target, atLeastOne, group -> write.sql(), formats, order::getSink);
    }

    /** A source on the shards has the workers' connections until it ends, so its rows wait until then. */
    private long sendByCopy(DmlStep.Load load) {
        DistributedTable table = write.target().table();
        boolean streams = write.source() instanceof Step.OnCoordinator && !load.selfReferencing();
        if (streams) {
            write.source().intermediates().forEach(steps::fill);
            execution.tasks().lockShards(table);
        }
        try (ShardLoader loader = new ShardLoader(
                execution.statement(), execution.tasks(), table, new BinaryRows(load.columns()), !streams)) {
            steps.run(write.source(), FormatCodes.BINARY, new HashStrippingSink(loader));
            if (!streams) {
                execution.tasks().lockShards(table);
            }
            long rows = loader.finish();
            return rows > 0
                    ? rows
                    : runOnShards(write.target(), List.of(), FormatCodes.TEXT, new ReturningOrder(false));
        }
    }

    private static int readHash(byte[] row, int offset, int length) {
        return Bytes.int32(row, offset + length - Integer.BYTES);
    }

    private static final class HashStrippingSink implements RowSink {
        private final ShardLoader loader;
        private byte[] tuple = {};

        HashStrippingSink(ShardLoader loader) {
            this.loader = loader;
        }

        @Override
        public void row(byte[] row, int offset, int length) {
            int kept = length - HASH_FIELD_BYTES;
            if (tuple.length < kept) {
                tuple = new byte[kept];
            }
            System.arraycopy(row, offset, tuple, 0, kept);
            Bytes.putInt16(tuple, 0, Bytes.int16(row, offset) - 1);
            loader.add(readHash(row, offset, length), tuple, 0, kept, 0);
        }
    }

    private record BinaryRows(String columns) implements LoadFormat {
        @Override
        public boolean binary() {
            return true;
        }

        @Override
        public String clauses() {
            return columns + " FROM STDIN (FORMAT binary)";
        }

        @Override
        public OptionalInt rowAt(byte[] batch, long line) {
            return OptionalInt.empty();
        }
    }
}
