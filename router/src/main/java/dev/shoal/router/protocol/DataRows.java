package dev.shoal.router.protocol;

import dev.shoal.catalog.Row;
import java.nio.ByteBuffer;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Converts between text rows and the bodies of DataRow messages. */
public final class DataRows {
    private DataRows() {}

    public static RowSink collect(List<Row> rows, Charset charset) {
        return (bytes, offset, length) -> {
            List<@Nullable String> values = new ArrayList<>();
            for (int at = offset + 2; at < offset + length; ) {
                int size = Bytes.int32(bytes, at);
                values.add(size < 0 ? null : new String(bytes, at + 4, size, charset));
                at += 4 + Math.max(size, 0);
            }
            rows.add(new Row(values));
        };
    }

    /** Sends a row of one text column. */
    public static void send(RowSink sink, String value, Charset charset) {
        byte[] text = value.getBytes(charset);
        ByteBuffer row = ByteBuffer.allocate(6 + text.length);
        sink.row(row.putShort((short) 1).putInt(text.length).put(text).array(), 0, 6 + text.length);
    }
}
