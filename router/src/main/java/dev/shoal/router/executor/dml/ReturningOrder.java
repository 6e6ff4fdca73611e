package dev.shoal.router.executor.dml;

import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/**
 * Puts what an INSERT returns back into the order in which its rows were given, which ORMs rely on to match generated
 * keys with objects. Where ON CONFLICT or a trigger skips a row, later rows of that shard come a little early.
 */
final class ReturningOrder implements AutoCloseable {
    private final boolean returnsRows;
    private final SpillBuffer order = new SpillBuffer();
    private final Map<Integer, SpillBuffer> returned = new HashMap<>();

    ReturningOrder(boolean returnsRows) {
        this.returnsRows = returnsRows;
    }

    /** Notes where the next row went. */
    void add(ShardGroup group) {
        if (returnsRows) {
            order.writeInt32(group.index());
        }
    }

    RowSink getSink(ShardGroup group) {
        SpillBuffer rows = returned.computeIfAbsent(group.index(), index -> new SpillBuffer());
        return (bytes, offset, length) -> {
            rows.writeInt32(length);
            rows.write(bytes, offset, length);
        };
    }

    void replay(RowSink sink) {
        Map<Integer, Reader> readers = new HashMap<>();
        returned.forEach((index, rows) -> readers.put(index, new Reader(rows)));
        try {
            for (Reader groups = new Reader(order); groups.remainingBytes > 0; ) {
                Reader rows = readers.get(groups.readInt());
                if (rows != null && rows.remainingBytes > 0) {
                    byte[] row = rows.readRow();
                    sink.row(row, 0, row.length);
                }
            }
        } catch (IOException e) {
            throw ShoalException.of(SqlState.IO_ERROR, "the router could not read its spill file")
                    .causedBy(e);
        }
    }

    private static final class Reader {
        private static final int BUFFER = 8 << 10;

        private final DataInputStream in;
        private long remainingBytes;

        Reader(SpillBuffer spool) {
            this.remainingBytes = spool.size();
            this.in = new DataInputStream(new BufferedInputStream(spool.read(), Math.clamp(remainingBytes, 1, BUFFER)));
        }

        int readInt() throws IOException {
            remainingBytes -= Integer.BYTES;
            return in.readInt();
        }

        byte[] readRow() throws IOException {
            byte[] row = new byte[readInt()];
            in.readFully(row);
            remainingBytes -= row.length;
            return row;
        }
    }

    @Override
    public void close() {
        order.close();
        returned.values().forEach(SpillBuffer::close);
    }
}
