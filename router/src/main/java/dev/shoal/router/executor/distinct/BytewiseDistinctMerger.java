package dev.shoal.router.executor.distinct;

import dev.shoal.hll.BlockChains;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/**
 * Forms groups in the router, by a partitioned hash table of their keys' bytes. The coordinator gets one row for each group,
 * unless there are other partial aggregates for it to merge.
 */
final class BytewiseDistinctMerger implements DistinctMerger {
    private static final int MAX_INLINE_ROW_BYTES = 2048;
    private static final int MAX_PARTITION_BYTES = 2 << 20;
    private static final int MAX_FAN_OUT = 32;

    /** Rows with one key cannot be split. They are few: one for each task, and for each time that it starts new groups. */
    private static final int MAX_DEPTH = 4;

    private static final int CANCEL_CHECK_INTERVAL_GROUPS = 64;

    private final int keyCount;
    private final int columnCount;
    private final DistinctAccumulators accumulators;
    private final StatementContext statement;
    private final BlockChains longValues = new BlockChains(new BufferSpillSpace());

    /** Rows as the tasks send them. If the last field is true, the values are not inline: a chain for each aggregate follows. */
    private final SpillBuffer rows = new SpillBuffer();

    private final RowBuilder chainedRow;
    private final RowBuilder result;
    private final long seed = new SplittableRandom().nextLong();
    private long groupCount;

    BytewiseDistinctMerger(
            int keyCount, int columnCount, DistinctAccumulators accumulators, StatementContext statement) {
        this.keyCount = keyCount;
        this.columnCount = columnCount;
        this.accumulators = accumulators;
        this.statement = statement;
        this.chainedRow = new RowBuilder(columnCount + 2 * accumulators.getAggregateCount() + 1);
        this.result = new RowBuilder(columnCount + accumulators.getResultCount());
    }

    @Override
    public boolean tryAddWholeRow(byte[] bytes, int offset, int length) {
        if (length <= MAX_INLINE_ROW_BYTES) {
            rows.writeRow(bytes, offset, length);
        }
        return length <= MAX_INLINE_ROW_BYTES;
    }

    @Override
    public long add(int distinctAggregate, long chain, ByteBuffer batch) {
        return longValues.append(chain, batch);
    }

    @Override
    public void endRow(byte[] bytes, int offset, int length, long[] chains) {
        chainedRow.fields(bytes, offset, length).nulls(chains.length).bytes(new byte[] {1});
        for (long chain : chains) {
            chainedRow.int8(chain);
        }
        chainedRow.sendTo(rows::writeRow);
    }

    @Override
    public void finish(RowSink sink) {
        mergePartition(rows, 0, sink);
    }

    private void mergePartition(SpillBuffer partition, int depth, RowSink sink) {
        if (partition.size() <= MAX_PARTITION_BYTES || depth == MAX_DEPTH) {
            byte[] messages = new byte[Math.toIntExact(partition.size())];
            partition.readFully(messages, messages.length);
            partition.close();
            mergeInMemory(messages, sink);
            return;
        }
        SpillBuffer[] parts = new SpillBuffer[(int) Math.min(MAX_FAN_OUT, 2 * partition.size() / MAX_PARTITION_BYTES)];
        Arrays.setAll(parts, index -> new SpillBuffer());
        try {
            partition.replay((bytes, offset, length) -> {
                int hash = hashKeys(bytes, offset + Short.BYTES, depth);
                parts[hash % parts.length].writeRow(bytes, offset, length);
            });
            partition.close();
            for (SpillBuffer part : parts) {
                mergePartition(part, depth + 1, sink);
            }
        } finally {
            Arrays.stream(parts).forEach(SpillBuffer::close);
        }
    }

    /** @param messages rows as DataRow messages: a type byte, a length that counts itself, a field count and the fields */
    private void mergeInMemory(byte[] messages, RowSink sink) {
        IntStream.Builder rowStarts = IntStream.builder();
        for (int at = 0; at < messages.length; at += 1 + Bytes.int32(messages, at + 1)) {
            rowStarts.add(at + 1 + Integer.BYTES + Short.BYTES);
        }
        int[] starts = rowStarts.build().toArray();
        // A slot holds the latest row of a group, and each row links to the one before it, or to -1.
        int[] slots = new int[Integer.highestOneBit(starts.length + 1) * 4];
        int[] links = new int[starts.length];
        Arrays.fill(slots, -1);
        for (int row = 0; row < starts.length; row++) {
            int slot = hashKeys(messages, starts[row], MAX_DEPTH) & (slots.length - 1);
            while (slots[slot] >= 0 && !haveEqualKeys(messages, starts[slots[slot]], starts[row])) {
                slot = (slot + 1) & (slots.length - 1);
            }
            links[row] = slots[slot];
            slots[slot] = row;
        }
        for (int leader : slots) {
            if (leader >= 0) {
                for (int row = leader; row >= 0; row = links[row]) {
                    int columnsEnd = RowBuilder.skip(messages, starts[row], columnCount);
                    accumulate(messages, columnsEnd);
                    if (links[row] < 0) {
                        result.fields(messages, starts[row], columnsEnd - starts[row])
                                .fields(accumulators.finishGroup())
                                .sendTo(sink);
                    } else if (columnCount > keyCount) {
                        result.fields(messages, starts[row], columnsEnd - starts[row])
                                .nulls(accumulators.getResultCount())
                                .sendTo(sink);
                    }
                }
                if (++groupCount % CANCEL_CHECK_INTERVAL_GROUPS == 0) {
                    statement.checkCancelled();
                }
            }
        }
    }

    private void accumulate(byte[] bytes, int valuesStart) {
        int at = valuesStart;
        for (int i = 0; i < accumulators.getAggregateCount(); i++) {
            int length = Bytes.int32(bytes, at);
            if (length > 0) {
                accumulators.add(i, ByteBuffer.wrap(bytes, at + Integer.BYTES, length));
            }
            at = RowBuilder.skip(bytes, at, 1);
        }
        boolean hasChains = bytes[at + Integer.BYTES] != 0;
        for (int i = 0; hasChains && i < accumulators.getAggregateCount(); i++) {
            int aggregateIndex = i;
            at = RowBuilder.skip(bytes, at, 1);
            longValues.read(Bytes.int64(bytes, at + Integer.BYTES), batch -> {
                statement.checkCancelled();
                accumulators.add(aggregateIndex, batch);
            });
        }
    }

    private boolean haveEqualKeys(byte[] bytes, int start, int otherStart) {
        return Arrays.equals(
                bytes,
                start,
                RowBuilder.skip(bytes, start, keyCount),
                bytes,
                otherStart,
                RowBuilder.skip(bytes, otherStart, keyCount));
    }

    /** Returns a hash that is not negative, and is independent of those at other depths. */
    private int hashKeys(byte[] bytes, int start, int depth) {
        long hash = seed + depth;
        for (int at = start, end = RowBuilder.skip(bytes, start, keyCount); at < end; at++) {
            hash = (hash ^ (hash >>> 29) ^ (bytes[at] & 0xff)) * 0x9e3779b97f4a7c15L;
        }
        return (int) (hash >>> (Integer.SIZE + 1));
    }

    @Override
    public void close() {
        longValues.close();
        rows.close();
    }
}
