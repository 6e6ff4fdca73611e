package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.exchange.ColumnArrayEncoder;
import dev.shoal.router.plan.ConflictRouting;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Sends each row of an INSERT ... ON CONFLICT to the shard of the row that it conflicts with in a global key, where that
 * shard's own index makes PostgreSQL take the action. The search is only a prediction. If the other row has gone by then,
 * the caller moves the inserted row to its own shard. If one has come, the lookup table reports it and the statement is repeated.
 */
public final class ConflictRouter {
    private static final int MAX_BATCH_KEYS = 20_000;

    private static final String MAY_REDIRECT = "SELECT pg_catalog.has_table_privilege($1::pg_catalog.oid, 'SELECT')"
            + " OR NOT pg_catalog.has_any_column_privilege($1::pg_catalog.oid, 'INSERT')";

    /** The value of one arbiter in one proposed row. {@code firstEqualRow} identifies equal values among the proposed rows. */
    private record ProposedKey(int row, int arbiter, int firstEqualRow, ChangeEntry entry) {
        long getIdentity() {
            return (long) arbiter << Integer.SIZE | firstEqualRow;
        }
    }

    private final ConflictRouting routing;
    private final DistributedTable table;
    private final Execution execution;

    /** The hash that selects each row's shard. */
    private int[] hashes = new int[1];

    private int rowCount;
    private boolean redirected;
    private boolean predictedInsert;

    /** The rows that conflict with another, and so are not inserted. */
    private final BitSet conflicting = new BitSet();

    /** The inserted row that holds a value, where that is not the first row to propose it. */
    private final Map<Long, Integer> laterHolders = new HashMap<>();

    private List<ProposedKey> batch = new ArrayList<>();

    public ConflictRouter(ConflictRouting routing, DistributedTable table, Execution execution) {
        this.routing = routing;
        this.table = table;
        this.execution = execution;
    }

    /**
     * Passes the binary rows of {@code source}, which end in their hash, to {@code sink} with the hash of their destination.
     *
     * @return whether some row is sent to another shard than its own
     */
    public boolean route(List<Intermediate.Field> fields, Consumer<RowSink> source, RowSink sink) {
        try (SpillBuffer rows = new SpillBuffer();
                SpillBuffer keys = new SpillBuffer();
                ColumnArrayEncoder columns = new ColumnArrayEncoder(
                        fields.stream().map(Intermediate.Field::travelTypeOid).toList())) {
            source.accept((bytes, offset, length) -> {
                rows.writeRow(bytes, offset, length);
                columns.row(bytes, offset, length);
                if (rowCount == hashes.length) {
                    hashes = Arrays.copyOf(hashes, 2 * rowCount);
                }
                hashes[rowCount++] = Bytes.int32(bytes, offset + length - Integer.BYTES);
            });
            if (rowCount > 0) {
                execution
                        .coordinator()
                        .run(
                                routing.keyQuery(),
                                columns.parameters(),
                                FormatCodes.BINARY,
                                keys::writeRow,
                                AccessMode.READ);
            }
            keys.replay(this::addKey);
            resolveBatch();
            if (predictedInsert || !routing.assignsKeys()) {
                routing.arbiters()
                        .forEach(key ->
                                execution.statement().getConflictArbiters().add(key.consumer()));
            }
            int[] row = {0};
            rows.replay((bytes, offset, length) -> {
                Bytes.putInt32(bytes, offset + length - Integer.BYTES, hashes[row[0]++]);
                sink.row(bytes, offset, length);
            });
            if (redirected) {
                requireSelectPrivilege();
            }
            return redirected;
        }
    }

    /** A row that is sent to another shard is read back there, in case it must move. A target would need the privilege anyway. */
    private void requireSelectPrivilege() {
        if (routing.skipsAllConflicts()
                && !execution
                        .coordinator()
                        .join(AccessMode.READ)
                        .queryRow(MAY_REDIRECT, table.oid())
                        .bool(0)) {
            throw ShoalException.refuse(
                    "skipping a row that conflicts with one on another shard needs the SELECT privilege on table "
                            + table.name(),
                    "Grant SELECT on the whole table.");
        }
    }

    /** Reads four int4 fields and the payload. */
    private void addKey(byte[] bytes, int offset, int length) {
        int firstValue = offset + Short.BYTES + Integer.BYTES;
        int fieldSize = 2 * Integer.BYTES;
        ProposedKey key = new ProposedKey(
                Bytes.int32(bytes, firstValue) - 1,
                Bytes.int32(bytes, firstValue + fieldSize) - 1,
                Bytes.int32(bytes, firstValue + 2 * fieldSize) - 1,
                new ChangeEntry(
                        Bytes.int32(bytes, firstValue + 3 * fieldSize),
                        Arrays.copyOfRange(bytes, firstValue + 4 * fieldSize, offset + length),
                        null));
        if (batch.size() >= MAX_BATCH_KEYS && batch.getLast().row != key.row) {
            resolveBatch();
        }
        batch.add(key);
    }

    private void resolveBatch() {
        LookupSearch search = new LookupSearch(execution);
        for (int arbiter = 0; arbiter < routing.arbiters().size(); arbiter++) {
            int index = arbiter;
            GlobalKey key = routing.arbiters().get(index);
            search.add(
                    key,
                    batch.stream()
                            .filter(proposed -> proposed.arbiter == index)
                            .map(ProposedKey::entry)
                            .toList());
        }
        Map<ChangeEntry, Integer> storedRowHashes = search.runAtLatestSnapshot();
        for (int start = 0, end = 1; start < batch.size(); end++) {
            if (end == batch.size() || batch.get(end).row != batch.get(start).row) {
                resolveRow(batch.subList(start, end), storedRowHashes);
                start = end;
            }
        }
        batch = new ArrayList<>();
    }

    private void resolveRow(List<ProposedKey> keys, Map<ChangeEntry, Integer> storedRowHashes) {
        int row = keys.getFirst().row;
        for (ProposedKey key : keys) {
            Integer destination = storedRowHashes.get(key.entry);
            int holder = laterHolders.getOrDefault(key.getIdentity(), key.firstEqualRow);
            if (destination == null && holder < row && !conflicting.get(holder)) {
                destination = hashes[holder];
            }
            if (destination != null) {
                redirected |= !table.colocation()
                        .groupFor(destination)
                        .equals(table.colocation().groupFor(hashes[row]));
                hashes[row] = destination;
                conflicting.set(row);
                return;
            }
        }
        predictedInsert = true;
        keys.stream().filter(key -> key.firstEqualRow < row).forEach(key -> laterHolders.put(key.getIdentity(), row));
    }
}
