package dev.shoal.router.executor.distinct;

import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.RowSink;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Builds binary rows of one width, one after another. */
final class RowBuilder {
    private final short width;
    private ByteBuffer row = ByteBuffer.allocate(256);

    RowBuilder(int width) {
        this.width = (short) width;
        row.putShort(this.width);
    }

    /** The position after some fields that start at a position. */
    static int skip(byte[] bytes, int position, int fields) {
        int at = position;
        for (int field = 0; field < fields; field++) {
            at += Integer.BYTES + Math.max(0, Bytes.int32(bytes, at));
        }
        return at;
    }

    /** Adds fields that are already encoded. */
    RowBuilder fields(byte[] bytes, int offset, int length) {
        room(length).put(bytes, offset, length);
        return this;
    }

    RowBuilder fields(byte[] bytes) {
        return fields(bytes, 0, bytes.length);
    }

    RowBuilder nulls(int fieldCount) {
        for (int i = 0; i < fieldCount; i++) {
            bytes(null);
        }
        return this;
    }

    RowBuilder int4(int value) {
        room(2 * Integer.BYTES).putInt(Integer.BYTES).putInt(value);
        return this;
    }

    RowBuilder int8(long value) {
        room(Integer.BYTES + Long.BYTES).putInt(Long.BYTES).putLong(value);
        return this;
    }

    RowBuilder bytes(byte @Nullable [] value) {
        room(Integer.BYTES).putInt(value == null ? -1 : value.length);
        return value == null ? this : fields(value, 0, value.length);
    }

    /** Returns the row without its field count, and starts the next one. */
    byte[] takeFields() {
        byte[] fields = Arrays.copyOfRange(row.array(), Short.BYTES, row.position());
        row.clear().putShort(width);
        return fields;
    }

    void sendTo(RowSink sink) {
        sink.row(row.array(), 0, row.position());
        row.clear().putShort(width);
    }

    private ByteBuffer room(int bytes) {
        if (row.remaining() < bytes) {
            row = ByteBuffer.allocate(row.capacity() * 2 + bytes).put(row.flip());
        }
        return row;
    }
}
