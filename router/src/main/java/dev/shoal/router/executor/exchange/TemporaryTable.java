package dev.shoal.router.executor.exchange;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.plan.GeneratedNames;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.protocol.SpillBuffer;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.atomic.AtomicLong;

/** An intermediate's rows in a table on the coordinator, which lasts no longer than the transaction. */
public record TemporaryTable(String name) {
    private static final AtomicLong CREATED = new AtomicLong();
    private static final byte[] COPY_HEADER =
            "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0".getBytes(StandardCharsets.ISO_8859_1);
    private static final int COPY_MESSAGE_BYTES = 64 << 10;

    /** A B-tree takes no entry much longer than this. */
    private static final int LONGEST_INDEXED_ROW = 2000;

    public static TemporaryTable load(
            Backend coordinator, Intermediate intermediate, SpillBuffer rows, int longestRow) {
        String name = "pg_temp.shoal_intermediate_" + CREATED.incrementAndGet();
        coordinator.execute(intermediate.columns().stream()
                .map(field -> column(field) + " " + field.travelType() + (field.asText() ? "" : field.collateClause()))
                .collect(joining(", ", "CREATE TEMPORARY TABLE " + name + " (", ") ON COMMIT DROP")));
        copy(coordinator.copyIn("COPY " + name + " FROM STDIN (FORMAT binary)"), rows);
        if (!intermediate.lookedUpBy().isEmpty() && longestRow <= LONGEST_INDEXED_ROW) {
            coordinator.execute(intermediate.lookedUpBy().stream()
                    .map(index -> column(intermediate.columns().get(index)))
                    .collect(joining(", ", "CREATE INDEX ON " + name + " (", ")")));
        }
        coordinator.execute("ANALYZE " + name);
        return new TemporaryTable(name);
    }

    public static String column(Intermediate.Field field) {
        return GeneratedNames.column(field.index());
    }

    public void drop(Backend coordinator) {
        coordinator.execute("DROP TABLE " + name);
    }

    private static void copy(SqlConnection.CopyIn copy, SpillBuffer rows) {
        ByteBuffer pending = ByteBuffer.allocate(COPY_MESSAGE_BYTES).put(COPY_HEADER);
        try {
            rows.replay((row, offset, length) -> {
                if (length > pending.remaining()) {
                    copy.write(pending.array(), 0, pending.position());
                    pending.clear();
                }
                if (length > pending.remaining()) {
                    copy.write(row, offset, length);
                } else {
                    pending.put(row, offset, length);
                }
            });
            copy.write(pending.array(), 0, pending.position());
        } catch (RuntimeException e) {
            copy.abort();
            throw e;
        }
        copy.finish();
    }
}
