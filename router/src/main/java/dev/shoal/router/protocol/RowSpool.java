package dev.shoal.router.protocol;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/** Rows that are all written first, and then read once, one at a time. */
public final class RowSpool implements RowSink, AutoCloseable {
    private static final int MAX_READ_BUFFER_BYTES = 32 << 10;

    private final SpillBuffer buffer = new SpillBuffer();
    private @Nullable Reader reader;

    private record Reader(MessageReader messages, InputStream source) {}

    @Override
    public void row(byte[] bytes, int offset, int length) {
        buffer.writeRow(bytes, offset, length);
    }

    /** Passes the next row to {@code sink}, or returns false if there is none. */
    public boolean readRow(RowSink sink) {
        if (reader == null) {
            int capacity = Math.clamp(buffer.size(), 16, MAX_READ_BUFFER_BYTES);
            reader = new Reader(new MessageReader(capacity, MessageReader.MAX_MESSAGE_BYTES), buffer.read());
        }
        MessageReader messages = reader.messages;
        try {
            if (!messages.next(reader.source)) {
                return false;
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        sink.row(messages.array(), messages.position(), messages.remaining());
        return true;
    }

    /** Discards the rows. The spool can be written again. */
    @Override
    public void close() {
        buffer.close();
        reader = null;
    }
}
