package dev.shoal.router.executor.lock;

import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.Tuples;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** A row of a {@link RowLocking#batch}, compared by its binary encoding. */
final class RowKey {
    private final byte[] tuple;

    /** Copies the {@code fieldCount} fields between the offsets {@code start} and {@code end} of {@code row}. */
    RowKey(byte[] row, int start, int end, int fieldCount) {
        this.tuple = Tuples.slice(row, start, end, fieldCount);
    }

    int getInt4(int column) {
        return Bytes.int32(tuple, Tuples.field(tuple, 0, column) + Integer.BYTES);
    }

    void writeTo(RowSink sink) {
        sink.row(tuple, 0, tuple.length);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof RowKey key && Arrays.equals(tuple, key.tuple);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(tuple);
    }
}
