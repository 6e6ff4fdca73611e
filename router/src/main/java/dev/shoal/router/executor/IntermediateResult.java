package dev.shoal.router.executor;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.exchange.ColumnArrayEncoder;
import dev.shoal.router.executor.exchange.TemporaryTable;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rows of one intermediate, spooled as they arrive and handed on as array parameters or as a temporary table. */
public final class IntermediateResult implements RowSink, AutoCloseable {
    /** Up to here arrays are quicker, having no table to make. Beyond it the server would hold too much in memory. */
    private static final long MAX_BYTES_AS_ARRAYS = 8 << 20;

    /** Beyond this a join needs a table's statistics. */
    private static final long MAX_ROWS_JOINED_AS_ARRAYS = 20_000;

    /** Beyond this a search for each outer row needs an index. */
    private static final long MAX_ROWS_SEARCHED_AS_ARRAYS = 100;

    /** The hash at the end of a partitioned row: its length, and an int4. */
    private static final int HASH_BYTES = 2 * Integer.BYTES;

    private final Intermediate intermediate;
    private final CoordinatorConnection coordinator;
    private final long limit;
    private final Map<Integer, Part> parts = new HashMap<>();
    private final Part whole = new Part();
    private long count;
    private long bytes;
    private int longestRow;
    private @Nullable TemporaryTable table;

    /** All the rows, or those of one shard group. */
    private static final class Part {
        final SpillBuffer rows = new SpillBuffer();

        @Nullable
        ColumnArrayEncoder arrays;
    }

    IntermediateResult(Intermediate intermediate, StatementContext statement, CoordinatorConnection coordinator) {
        this.intermediate = intermediate;
        this.coordinator = coordinator;
        long kilobytes = Long.parseLong(statement.getSetting("shoal.max_intermediate_result_size"));
        this.limit = kilobytes < 0
                        || intermediate.purpose() == Intermediate.Purpose.MERGE
                        || intermediate.purpose() == Intermediate.Purpose.CURSOR
                ? Long.MAX_VALUE
                : kilobytes << 10;
    }

    @Override
    public void row(byte[] row, int offset, int length) {
        count++;
        bytes += length;
        longestRow = Math.max(longestRow, length);
        if (bytes > limit) {
            throw ShoalException.refuse(
                    "intermediate result " + intermediate.id() + " exceeds shoal.max_intermediate_result_size ("
                            + (limit >> 10) + " kB) at row " + count,
                    "Filter more rows, join on the distribution column, or raise the setting. EXPLAIN shows what is moved.");
        }
        Colocation partitioning = intermediate.partitioning();
        Part part = whole;
        int kept = length;
        if (partitioning != null) {
            part = part(partitioning.groupFor(Bytes.int32(row, offset + length - Integer.BYTES)));
            kept -= HASH_BYTES;
        }
        part.rows.writeRow(row, offset, kept);
    }

    public long count() {
        return count;
    }

    /** Whether any of the rows of a partitioned intermediate belong to {@code group}. */
    public boolean hasRows(ShardGroup group) {
        Part part = parts.get(group.index());
        return part != null && part.rows.size() > 0;
    }

    public long bytes() {
        return bytes;
    }

    void replay(RowSink sink) {
        whole.rows.replay(sink);
    }

    /** One array for each column, of the rows for a shard group; {@code group} is null on the coordinator. */
    List<ParameterValue> arrays(@Nullable ShardGroup group) {
        Part part = group == null || intermediate.partitioning() == null ? whole : part(group);
        if (part.arrays == null) {
            part.arrays = new ColumnArrayEncoder(intermediate.columns().stream()
                    .map(Intermediate.Field::travelTypeOid)
                    .toList());
            part.rows.replay(part.arrays);
        }
        return part.arrays.parameters();
    }

    boolean needsTable() {
        long mostRows = !intermediate.lookedUpBy().isEmpty()
                ? MAX_ROWS_SEARCHED_AS_ARRAYS
                : intermediate.purpose() == Intermediate.Purpose.MERGE ? Long.MAX_VALUE : MAX_ROWS_JOINED_AS_ARRAYS;
        return (intermediate.purpose() == Intermediate.Purpose.CURSOR
                        || count > mostRows
                        || bytes > MAX_BYTES_AS_ARRAYS)
                && coordinator.canUseTemporaryTables();
    }

    /** The name of a table on the coordinator that holds the rows. */
    String table() {
        if (table == null) {
            table = TemporaryTable.load(coordinator.join(AccessMode.READ), intermediate, whole.rows, longestRow);
        }
        return table.name();
    }

    void dropTable() {
        if (table != null) {
            table.drop(coordinator.join(AccessMode.READ));
            table = null;
        }
    }

    private Part part(ShardGroup group) {
        return parts.computeIfAbsent(group.index(), index -> new Part());
    }

    @Override
    public void close() {
        Stream.concat(Stream.of(whole), parts.values().stream()).forEach(part -> {
            part.rows.close();
            if (part.arrays != null) {
                part.arrays.close();
            }
        });
    }
}
