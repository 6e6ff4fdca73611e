package dev.shoal.router.executor.distinct;

import dev.shoal.hll.BlockChains;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import java.nio.ByteBuffer;

/**
 * For keys of any type, only PostgreSQL knows which partial rows belong together. Their values wait in a spool while the
 * coordinator groups their keys; then one set of counters serves each group in turn, so memory does not grow with them.
 */
final class GroupedDistinctMerger implements DistinctMerger {
    private static final int ARRAY_HEADER = 20;

    private final Step.CountDistinct.Groups groups;
    private final DistinctAccumulators counters;
    private final StepExecutor runner;
    private final StatementContext statement;
    private final BlockChains values = new BlockChains(new BufferSpillSpace());
    private final SpillBuffer partials = new SpillBuffer();
    private final GroupCountEmitter leaders;
    private final RowSink members;
    private final RowBuilder member;
    private long rows;

    GroupedDistinctMerger(
            Step.CountDistinct.Groups groups,
            DistinctAccumulators counters,
            int columns,
            StepExecutor runner,
            StatementContext statement) {
        this.groups = groups;
        this.counters = counters;
        this.runner = runner;
        this.statement = statement;
        this.leaders = new GroupCountEmitter(columns, counters.getResultCount(), groups.sets());
        this.members = runner.supply(groups.members());
        this.member = new RowBuilder(groups.members().columns().size());
    }

    @Override
    public long add(int distinctAggregate, long chain, ByteBuffer batch) {
        return values.append(chain, batch);
    }

    @Override
    public void endRow(byte[] bytes, int offset, int length, long[] chains) {
        partials.writeRow(bytes, offset, length);
        member.fields(bytes, offset, RowBuilder.skip(bytes, offset, groups.keys()) - offset)
                .int8(rows++);
        for (long chain : chains) {
            member.int8(chain);
        }
        member.sendTo(members);
    }

    @Override
    public void finish(RowSink sink) {
        runner.run(groups.query(), FormatCodes.BINARY, this::count);
        leaders.annotate(partials, sink);
    }

    /** Counts one row of {@link Step.CountDistinct.Groups#query}. */
    private void count(byte[] group, int offset, int length) {
        statement.checkCancelled();
        int leaderAt = offset + Short.BYTES;
        int setAt = RowBuilder.skip(group, leaderAt, 1);
        int arrayAt = RowBuilder.skip(group, setAt, 1);
        for (int i = 0; i < counters.getAggregateCount(); i++) {
            int aggregateIndex = i;
            int end = RowBuilder.skip(group, arrayAt, 1);
            for (int at = arrayAt + Integer.BYTES + ARRAY_HEADER; at < end; at += Integer.BYTES + Long.BYTES) {
                values.read(Bytes.int64(group, at + Integer.BYTES), batch -> counters.add(aggregateIndex, batch));
            }
            arrayAt = end;
        }
        leaders.add(
                Bytes.int64(group, leaderAt + Integer.BYTES),
                Bytes.int32(group, setAt + Integer.BYTES),
                counters.finishGroup());
    }

    @Override
    public void close() {
        values.close();
        partials.close();
        leaders.close();
    }
}
