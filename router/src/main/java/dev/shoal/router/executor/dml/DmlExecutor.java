package dev.shoal.router.executor.dml;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.schemasync.ReferenceTableReplicator;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.constraint.InlineKeyCapture;
import dev.shoal.router.executor.task.TableLockMode;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.plan.SingleShardRoute;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.Tuples;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Runs the steps of a write. Each method returns how many rows its step counts. */
public final class DmlExecutor {
    private final Execution execution;
    private final StepExecutor steps;
    private final ShardModifyExecutor shards;

    /** Whether the running step is all of its statement, so that a single task needs no transaction around it. */
    private boolean isWholeStatement = true;

    public DmlExecutor(Execution execution, StepExecutor steps) {
        this.execution = execution;
        this.steps = steps;
        this.shards = new ShardModifyExecutor(execution, steps);
    }

    /** Sends what the write returns to {@code sink}, and returns the command tag. */
    public String execute(Plan.Write plan, short[] formats, RowSink sink) {
        if (execution.statement().mayCaptureChanges()
                && execution.statement().getCatalog().getGlobalConstraints().hasActions()
                && !plan.command().startsWith("INSERT")) {
            execution.statement().getPostponedForeignKeys().expectLaterWork();
        }
        long rowCount = runStatement(plan.step(), formats, sink);
        steps.dropTemporaryTables();
        return plan.command() + " " + rowCount;
    }

    /** Declares what {@code step} reads before it reads anything, so that all of it has one snapshot. */
    private long runStatement(DmlStep step, short[] formats, RowSink sink) {
        if (!(step instanceof DmlStep.OnShards)) {
            List<Step> reads = step.getReads().toList();
            if (step instanceof DmlStep.Series
                    || reads.stream().flatMap(Step::shardReads).findAny().isPresent()) {
                step.getTargetTables()
                        .forEach(table -> execution.tasks().expectTableAccess(table, TableLockMode.ROW_EXCLUSIVE));
                if (step.writesOnCoordinator()) {
                    execution.coordinator().lockStatementTables();
                }
            }
            steps.prepareFor(reads, step instanceof DmlStep.Series);
        }
        if (step instanceof DmlStep.Series) {
            execution.tasks().expectReadsAfterWrites();
        } else if (step instanceof DmlStep.ByAddress) {
            execution.tasks().expectSeveralReads();
        }
        return run(step, formats, sink);
    }

    private long run(DmlStep step, short[] formats, RowSink sink) {
        return switch (step) {
            case DmlStep.OnShards write ->
                runOnShards(write.target(), write.route(), getGroups(write.route()), formats, sink);
            case DmlStep.OnOneShard whole -> runOnOneShard(whole, formats, sink);
            case DmlStep.Colocated colocated -> runColocated(colocated, formats, sink);
            case DmlStep.Values values -> runValues(values, formats, sink);
            case DmlStep.WithParameters computed -> runWithParameters(computed, formats, sink);
            case DmlStep.Routed routed -> new RoutedWrite(routed, execution, steps, shards).run(formats, sink);
            case DmlStep.ByAddress addressed -> runByAddress(addressed, formats, sink);
            case DmlStep.OnCoordinator write -> runOnCoordinator(write, formats, sink);
            case DmlStep.Query query -> CommandTag.rows(steps.run(query.step(), formats, sink));
            case DmlStep.Series series -> runSeries(series, formats, sink);
        };
    }

    private long runByAddress(DmlStep.ByAddress addressed, short[] formats, RowSink sink) {
        RowRechecker rechecker = new RowRechecker(addressed, execution, steps);
        long rowCount;
        if (addressed.write() instanceof DmlStep.Routed routed) {
            rowCount = new RoutedWrite(routed, execution, steps, shards).runRechecked(rechecker, formats, sink);
        } else {
            rechecker.run(
                    (row, offset, length) -> steps.rows(addressed.addresses()).row(row, offset, length));
            rowCount = run(addressed.write(), formats, sink);
        }
        new MissingRowCheck(addressed, execution.statement(), execution.tasks(), execution.transaction(), steps)
                .check(rowCount);
        return rowCount;
    }

    private List<ShardGroup> getGroups(SingleShardRoute route) {
        return steps.groups(route.colocation(), route.pruning());
    }

    private long runOnShards(
            DmlStep.Target target, SingleShardRoute route, List<ShardGroup> groups, short[] formats, RowSink sink) {
        if (!isWholeStatement
                || groups.size() > 1
                || route.template().hasIntermediates()
                || shards.mayMoveRows(target, groups)) {
            return shards.run(target, groups, group -> route.template(), formats, group -> sink);
        }
        return CommandTag.rows(steps.runAlone(route, groups.getFirst(), formats, sink));
    }

    private long runOnOneShard(DmlStep.OnOneShard whole, short[] formats, RowSink sink) {
        ShardGroup group = steps.onlyGroup(whole.route());
        return group == null
                ? runStatement(requireNonNull(whole.otherwise()), formats, sink)
                : CommandTag.rows(steps.runAlone(whole.route(), group, formats, sink));
    }

    private long runColocated(DmlStep.Colocated colocated, short[] formats, RowSink sink) {
        DmlStep.OnShards inPlace = colocated.inPlace();
        List<ShardGroup> groups = getGroups(inPlace.route());
        DmlStep.RowSearch search = inPlace.target().rowSearch();
        boolean needsSharedSnapshot = search != null && search.isMerge() && groups.size() > 1;
        if (needsSharedSnapshot
                ? execution.transaction().mode().keepsSnapshot()
                : execution.tasks().canWriteAtStatementSnapshot()) {
            return runOnShards(inPlace.target(), inPlace.route(), groups, formats, sink);
        }
        return isWholeStatement
                ? runStatement(colocated.otherwise(), formats, sink)
                : run(colocated.otherwise(), formats, sink);
    }

    private long runValues(DmlStep.Values values, short[] formats, RowSink sink) {
        PartitionedValues partitioned =
                PartitionedValues.of(values, steps, values.otherwise() == null).orElse(null);
        if (partitioned == null) {
            return run(requireNonNull(values.otherwise()), formats, sink);
        } else if (partitioned.groups().size() == 1) {
            return canCaptureKeysInline(values)
                    ? CommandTag.rows(InlineKeyCapture.run(
                            steps.task(values.whole(), partitioned.groups().getFirst(), formats, sink), execution))
                    : runOnShards(values.target(), values.whole(), partitioned.groups(), formats, sink);
        }
        try (ReturningOrder order = new ReturningOrder(values.target().returnsRows())) {
            partitioned.order().forEach(order::add);
            long rowCount = shards.run(
                    values.target(), partitioned.groups(), partitioned::buildStatement, formats, order::getSink);
            order.replay(sink);
            return rowCount;
        }
    }

    private boolean canCaptureKeysInline(DmlStep.Values values) {
        return isWholeStatement
                && InlineKeyCapture.isApplicable(values.target().table(), execution)
                && values.target().keyChange() == null
                && !values.whole().template().hasIntermediates();
    }

    private long runWithParameters(DmlStep.WithParameters computed, short[] formats, RowSink sink) {
        List<ParameterValue> values = new ArrayList<>(computed.fields().size());
        steps.run(computed.source(), FormatCodes.BINARY, (row, offset, length) -> {
            int position = offset + Short.BYTES;
            for (Intermediate.Field field : computed.fields()) {
                int next = Tuples.nextField(row, position);
                byte[] value =
                        Bytes.int32(row, position) < 0 ? null : Arrays.copyOfRange(row, position + Integer.BYTES, next);
                values.add(ParameterValue.of(field.travelTypeOid(), true, value));
                position = next;
            }
        });
        DmlExecutor executor = new DmlExecutor(execution, steps.withMoreParameters(values));
        executor.isWholeStatement =
                isWholeStatement && computed.source().shardReads().findAny().isEmpty();
        long rowCount = computed.ifNoRow() == null
                ? executor.run(computed.write(), formats, sink)
                : executor.runStatement(computed.write(), formats, sink);
        if (rowCount == 0 && computed.ifNoRow() != null) {
            steps.run(computed.ifNoRow(), formats, sink);
        }
        return rowCount;
    }

    private long runOnCoordinator(DmlStep.OnCoordinator write, short[] formats, RowSink sink) {
        write.sql().intermediates().forEach(steps::fill);
        ReferenceTableReplicator.capture(execution.coordinator().join(AccessMode.WRITE));
        String tag = steps.run(new Step.OnCoordinator(write.sql(), true, false), formats, sink);
        ReferenceTableReplicator.ship(execution.nodes());
        return CommandTag.rows(tag);
    }

    private long runSeries(DmlStep.Series series, short[] formats, RowSink sink) {
        isWholeStatement = false;
        long totalCount = 0;
        for (DmlStep.Part part : series.parts()) {
            try {
                Intermediate into = part.into();
                long rowCount = into != null
                        ? run(part.step(), getFormats(into), steps.supply(into))
                        : run(
                                part.step(),
                                part.shown() ? formats : FormatCodes.TEXT,
                                part.shown() ? sink : RowSink.DISCARD);
                totalCount += part.counted() ? rowCount : 0;
            } catch (ShoalException e) {
                if (part.checksKeysEarly()) {
                    execution.statement().getPostponedForeignKeys().expectLaterWork();
                }
                throw part.checksKeysEarly() && e.is(SqlState.FOREIGN_KEY_VIOLATION)
                        ? ShoalException.refuse(
                                        e.message() + ", before a later part of the statement could add the row",
                                        "Write the table that is referred to first, or defer the constraint.")
                                .causedBy(e)
                        : e;
            }
        }
        return totalCount;
    }

    /** The text format of any value is also the binary format of a {@code text}. */
    private static short[] getFormats(Intermediate rows) {
        short[] formats = new short[rows.columns().size()];
        rows.columns().forEach(field -> formats[field.index()] = (short) (field.asText() ? 0 : 1));
        return formats;
    }

    /** Whether a write on {@code groups} may give a row a key that belongs to another shard group. */
    public boolean mayMoveRows(DmlStep.Target target, List<ShardGroup> groups) {
        return new ShardModifyExecutor(execution, steps).mayMoveRows(target, groups);
    }
}
