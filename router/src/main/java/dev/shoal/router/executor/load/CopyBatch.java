package dev.shoal.router.executor.load;

import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection.ByteSink;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.router.protocol.Tuples;
import java.util.Arrays;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** The rows of one COPY into one shard, and the user's line number for each while they are few enough to keep. */
final class CopyBatch implements AutoCloseable {
    private static final int MAX_TRACED_BYTES = 256 << 10;
    private static final int MESSAGE_SIZE = 64 << 10;

    private final ShardGroup group;
    private final boolean binary;
    private final SpillBuffer rows = new SpillBuffer();
    private long[] lines = new long[64];
    private int tracedCount;
    private int tracedBytes;

    CopyBatch(ShardGroup group, boolean binary) {
        this.group = group;
        this.binary = binary;
    }

    ShardGroup group() {
        return group;
    }

    long getFirstLine() {
        return lines[0];
    }

    long size() {
        return rows.size();
    }

    void add(byte[] bytes, int offset, int length, long line) {
        rows.write(bytes, offset, length);
        if (!binary) {
            rows.write('\n');
        }
        if (rows.size() <= MAX_TRACED_BYTES) {
            if (tracedCount == lines.length) {
                lines = Arrays.copyOf(lines, tracedCount * 4);
            }
            lines[tracedCount++] = line;
            tracedBytes = (int) rows.size();
        }
    }

    void writeTo(ByteSink copy) {
        if (binary) {
            copy.write(Tuples.HEADER, 0, Tuples.HEADER.length);
        }
        byte[] chunk = new byte[(int) Math.min(MESSAGE_SIZE, rows.size())];
        for (long at = 0; at < rows.size(); ) {
            int length = rows.read(at, chunk, 0, chunk.length);
            copy.write(chunk, 0, length);
            at += length;
        }
    }

    /** The user's number for the line that the shard calls {@code shardLine}. */
    OptionalLong findUserLine(LoadFormat format, long shardLine) {
        byte[] start = new byte[tracedBytes];
        rows.readFully(start, start.length);
        OptionalInt row = format.rowAt(start, shardLine);
        return row.isPresent() && row.getAsInt() < tracedCount
                ? OptionalLong.of(lines[row.getAsInt()])
                : OptionalLong.empty();
    }

    @Override
    public void close() {
        rows.close();
    }
}
