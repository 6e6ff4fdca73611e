package dev.shoal.router.executor.distinct;

import dev.shoal.hll.BlockChains;
import dev.shoal.hll.Packing;
import dev.shoal.router.plan.distinct.DistinctAggregate;
import dev.shoal.router.plan.distinct.DistinctAggregateQuery;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.RowSink;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** Reads the result of one task of a {@link DistinctAggregateQuery}, and mends the values that its slices cut in two. */
final class TaskResultReader implements RowSink {
    private final DistinctAggregateQuery query;
    private final DistinctMerger merger;
    private final long[] chains;

    /** For each distinct aggregate, the start of a value whose end is still to come. */
    private final ByteBuffer[] unfinished;

    /** Whether the next row continues the values of the last one. */
    private boolean isContinued;

    TaskResultReader(DistinctAggregateQuery query, DistinctMerger merger) {
        this.query = query;
        this.merger = merger;
        this.chains = new long[query.distinctAggregates().size()];
        this.unfinished = new ByteBuffer[chains.length];
        Arrays.fill(chains, BlockChains.EMPTY);
        Arrays.setAll(unfinished, distinctAggregate -> ByteBuffer.allocate(0));
    }

    @Override
    public void row(byte[] bytes, int offset, int length) {
        boolean isContinuation = isContinued;
        isContinued = bytes[offset + length - 1] != 0;
        if (!isContinuation && !isContinued && merger.tryAddWholeRow(bytes, offset, length)) {
            return;
        }
        int start = offset + Short.BYTES;
        int columnsEnd = RowBuilder.skip(bytes, start, query.columns().size());
        int at = columnsEnd;
        for (int distinctAggregate = 0; distinctAggregate < chains.length; distinctAggregate++) {
            int size = Bytes.int32(bytes, at);
            if (size > 0) {
                add(distinctAggregate, ByteBuffer.wrap(bytes, at + Integer.BYTES, size));
            }
            at = RowBuilder.skip(bytes, at, 1);
        }
        if (!isContinued) {
            merger.endRow(bytes, start, columnsEnd - start, chains);
            Arrays.fill(chains, BlockChains.EMPTY);
        }
    }

    private void add(int distinctAggregate, ByteBuffer bytes) {
        DistinctAggregate.Packed packed =
                query.distinctAggregates().get(distinctAggregate).getPackedValues();
        if (packed == null) {
            chains[distinctAggregate] = merger.add(distinctAggregate, chains[distinctAggregate], bytes);
        } else {
            addSlice(distinctAggregate, packed.packing(), bytes);
        }
    }

    private void addSlice(int distinctAggregate, Packing packing, ByteBuffer slice) {
        ByteBuffer bytes = unfinished[distinctAggregate].position() == 0
                ? slice
                : keep(distinctAggregate, slice).duplicate().flip();
        int whole = packing.wholeBytes(bytes);
        if (whole > 0) {
            chains[distinctAggregate] =
                    merger.add(distinctAggregate, chains[distinctAggregate], bytes.slice(bytes.position(), whole));
            bytes.position(bytes.position() + whole);
            unfinished[distinctAggregate] = ByteBuffer.allocate(0);
        }
        if (unfinished[distinctAggregate].position() == 0) {
            keep(distinctAggregate, bytes);
        }
    }

    private ByteBuffer keep(int distinctAggregate, ByteBuffer bytes) {
        ByteBuffer kept = unfinished[distinctAggregate];
        if (kept.remaining() < bytes.remaining()) {
            unfinished[distinctAggregate] = ByteBuffer.allocate(kept.position() * 3 / 2 + bytes.remaining())
                    .put(kept.flip());
        }
        return unfinished[distinctAggregate].put(bytes);
    }
}
