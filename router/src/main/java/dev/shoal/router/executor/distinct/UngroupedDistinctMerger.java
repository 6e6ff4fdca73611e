package dev.shoal.router.executor.distinct;

import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import java.nio.ByteBuffer;

/** Without GROUP BY, values are merged as they arrive, and every partial row carries the counts. */
final class UngroupedDistinctMerger implements DistinctMerger {
    private final DistinctAccumulators counters;
    private final RowBuilder row;
    private final SpillBuffer partials = new SpillBuffer();

    UngroupedDistinctMerger(DistinctAccumulators counters, int columns) {
        this.counters = counters;
        this.row = new RowBuilder(columns + counters.getResultCount());
    }

    @Override
    public long add(int distinctAggregate, long chain, ByteBuffer batch) {
        counters.add(distinctAggregate, batch);
        return chain;
    }

    @Override
    public void endRow(byte[] bytes, int offset, int length, long[] chains) {
        partials.writeRow(bytes, offset, length);
    }

    @Override
    public void finish(RowSink sink) {
        byte[] results = counters.finishGroup();
        partials.replay((bytes, offset, length) ->
                row.fields(bytes, offset, length).fields(results).sendTo(sink));
    }

    @Override
    public void close() {
        partials.close();
    }
}
