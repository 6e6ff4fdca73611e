package dev.shoal.router.admin.rebalance;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Connector;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.replication.PGReplicationStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A worker's committed changes, in the messages of version 1 of its pgoutput plugin. The slot is temporary, so the
 * server drops it when the connection ends, and a dead mover never makes it keep WAL.
 */
final class ChangeStream implements AutoCloseable {
    sealed interface Event {}

    record Nothing() implements Event {}

    record Commit() implements Event {}

    record Marker(String prefix) implements Event {}

    /** An insert has no old row, and a delete no new one. */
    record RowChange(
            Table table, @Nullable Row oldRow, @Nullable Row newRow) implements Event {}

    record Table(QualifiedName name, List<String> columns) {}

    private static final Logger LOG = LoggerFactory.getLogger(ChangeStream.class);
    private static final Event NOTHING = new Nothing();

    private final Node node;
    private final PgConnection connection;
    private final String slot = "shoal_move_" + UUID.randomUUID().toString().replace("-", "");
    private final Map<Integer, Table> tables = new HashMap<>();
    private @Nullable PGReplicationStream messages;

    ChangeStream(Connector connector, Node node) {
        this.node = node;
        this.connection = connector.openReplication(node);
    }

    /** Waits for the server's running transactions, and returns the snapshot that the changes will follow on. */
    String createSlot() {
        try {
            connection
                    .execSQLQuery(MoveConnections.SETTINGS.entrySet().stream()
                            .map(setting -> "pg_catalog.set_config(" + Quote.literal(setting.getKey()) + ", "
                                    + Quote.literal(setting.getValue()) + ", false)")
                            .collect(Collectors.joining(", ", "SELECT ", "")))
                    .close();
            return Objects.requireNonNull(connection
                    .getReplicationAPI()
                    .createReplicationSlot()
                    .logical()
                    .withSlotName(slot)
                    .withOutputPlugin("pgoutput")
                    .withTemporaryOption()
                    .make()
                    .getSnapshotName());
        } catch (SQLException e) {
            throw failure(e);
        }
    }

    /** Ends the snapshot's life. */
    void start(String publication) {
        try {
            messages = connection
                    .getReplicationAPI()
                    .replicationStream()
                    .logical()
                    .withSlotName(slot)
                    .withSlotOption("proto_version", 1)
                    .withSlotOption("publication_names", publication)
                    .withSlotOption("messages", true)
                    .withStatusInterval(1, TimeUnit.SECONDS)
                    .start();
        } catch (SQLException e) {
            throw failure(e);
        }
    }

    /** Waits about a millisecond at most for a message to begin. */
    Event poll() {
        try {
            PGReplicationStream stream = Objects.requireNonNull(messages);
            ByteBuffer message = stream.readPending();
            if (message == null && stream.isClosed()) {
                throw ShoalException.of(SqlState.CONNECTION_FAILURE, node + " ended the replication");
            }
            return message == null ? NOTHING : decode(message);
        } catch (SQLException e) {
            throw failure(e);
        }
    }

    /** Lets the server discard the WAL of what has been read. */
    void confirm() {
        PGReplicationStream stream = Objects.requireNonNull(messages);
        stream.setFlushedLSN(stream.getLastReceiveLSN());
    }

    private Event decode(ByteBuffer message) {
        return switch (message.get()) {
            case 'C' -> new Commit();
            case 'M' -> {
                // int8 flags, int64 position, string prefix, content
                message.get();
                message.getLong();
                yield new Marker(string(message));
            }
            case 'R' -> {
                describe(message);
                yield NOTHING;
            }
            case 'I', 'U', 'D' -> rowChange(message);
            case 'T' -> throw MoveLayout.changed();
            default -> NOTHING;
        };
    }

    /** int32 id, string schema, string name, int8 identity, int16 count, and each column's flags, name, type, modifier. */
    private void describe(ByteBuffer message) {
        int id = message.getInt();
        QualifiedName name = new QualifiedName(string(message), string(message));
        if (message.get() != 'f') {
            throw MoveLayout.changed();
        }
        List<String> columns = new ArrayList<>();
        for (int left = message.getShort(); left > 0; left--) {
            message.get();
            columns.add(string(message));
            message.getLong();
        }
        tables.put(id, new Table(name, columns));
    }

    /** int32 table, then 'O' and the old row, or 'N' and the new row, or both. */
    private RowChange rowChange(ByteBuffer message) {
        Table table = Objects.requireNonNull(tables.get(message.getInt()));
        Row oldRow = null;
        Row newRow = null;
        while (message.hasRemaining()) {
            if (message.get() == 'N') {
                newRow = row(message, oldRow);
            } else {
                oldRow = row(message, null);
            }
        }
        return new RowChange(table, oldRow, newRow);
    }

    /** int16 count, then for each value 'n' for NULL, 'u' for a TOASTed one that is unchanged, or 't', int32, text. */
    private static Row row(ByteBuffer message, @Nullable Row oldRow) {
        int count = message.getShort();
        List<@Nullable String> values = new ArrayList<>(count);
        for (int i = 0; i < count; i++) {
            values.add(
                    switch (message.get()) {
                        case 'n' -> null;
                        case 'u' -> Objects.requireNonNull(oldRow).nullable(i);
                        default -> text(message, message.getInt());
                    });
        }
        return new Row(values);
    }

    private static String string(ByteBuffer message) {
        int length = 0;
        while (message.get(message.position() + length) != 0) {
            length++;
        }
        String text = text(message, length);
        message.get();
        return text;
    }

    private static String text(ByteBuffer message, int length) {
        String text = new String(message.array(), message.arrayOffset() + message.position(), length, UTF_8);
        message.position(message.position() + length);
        return text;
    }

    private ShoalException failure(SQLException cause) {
        return ShoalException.of(
                        SqlState.ofNullable(cause.getSQLState(), SqlState.CONNECTION_FAILURE),
                        "replication from " + node + " failed: " + cause.getMessage())
                .causedBy(cause);
    }

    /** For any thread. */
    void cancel() {
        try {
            connection.cancelQuery();
        } catch (SQLException e) {
            LOG.debug("could not cancel the replication from {}", node, e);
        }
    }

    @Override
    public void close() {
        connection.getQueryExecutor().abort();
    }
}
