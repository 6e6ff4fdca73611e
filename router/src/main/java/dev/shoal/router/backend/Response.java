package dev.shoal.router.backend;

import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import java.util.List;
import java.util.function.Consumer;

/** The response to one queued statement, filled in while its {@link Pipeline} is awaited. */
public final class Response {
    final RowSink rows;
    Consumer<CopyFormat> onCopy = format -> {};
    Runnable onFailure = () -> {};
    String tag = "";
    List<Integer> parameterTypes = List.of();
    StatementDescription description = StatementDescription.NOTHING;

    public Response(RowSink rows) {
        this.rows = rows;
    }

    /** The shape of COPY data, which a client is told before the data. */
    public record CopyFormat(boolean binary, int columns) {}

    public Response onCopy(Consumer<CopyFormat> listener) {
        onCopy = listener;
        return this;
    }

    public String tag() {
        return tag;
    }

    public StatementDescription description() {
        return description;
    }
}
