package dev.shoal.router.executor.distinct;

import dev.shoal.router.protocol.RowSink;
import java.nio.ByteBuffer;

/** Takes the tasks' partial rows with their sketches or values, and gives the same rows back with counts. */
sealed interface DistinctMerger extends AutoCloseable
        permits UngroupedDistinctMerger, GroupedDistinctMerger, BytewiseDistinctMerger {
    /** Takes a task's row that has all its values, or returns false to get it through {@link #add} and {@link #endRow}. */
    default boolean tryAddWholeRow(byte[] bytes, int offset, int length) {
        return false;
    }

    /** Takes some of a partial row's values. {@code chain} stands for those before; the result stands for all so far. */
    long add(int distinctAggregate, long chain, ByteBuffer batch);

    /** Takes the encoded keys and other partial aggregates of a row whose values are all in. */
    void endRow(byte[] bytes, int offset, int length, long[] chains);

    void finish(RowSink sink);

    @Override
    void close();
}
