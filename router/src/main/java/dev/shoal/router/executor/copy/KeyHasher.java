package dev.shoal.router.executor.copy;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.executor.CoordinatorConnection;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.executor.exchange.ColumnArrayEncoder;
import dev.shoal.router.planner.dml.DistributionKeys;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.stream.IntStream;

/** Hashes the keys of a chunk. Those that only a server can read go to the coordinator, in one question. */
final class KeyHasher {
    private static final int TEXT_OID = 25;

    private final DistributedTable table;
    private final boolean binary;
    private final FieldReader key;
    private final StatementContext statement;
    private final CoordinatorConnection coordinator;
    private final int[] hashes = new int[RowChunk.CAPACITY];
    private final int[] unknownRows = new int[RowChunk.CAPACITY];

    KeyHasher(
            DistributedTable table,
            boolean binary,
            FieldReader key,
            StatementContext statement,
            CoordinatorConnection coordinator) {
        this.table = table;
        this.binary = binary;
        this.key = key;
        this.statement = statement;
        this.coordinator = coordinator;
    }

    /** The result is valid until the next call. */
    int[] hash(RowChunk chunk) {
        KeyHash keyHash = table.keyHash();
        int unknown = 0;
        for (int row = 0; row < chunk.rows; row++) {
            long hash = KeyHash.OF_NULL;
            if (read(chunk, row)) {
                hash = binary
                        ? keyHash.ofBinary(key.bytes(), key.offset(), key.length())
                        : keyHash.ofText(key.bytes(), key.offset(), key.length());
            }
            hashes[row] = (int) hash;
            if (hash == KeyHash.UNKNOWN) {
                unknownRows[unknown++] = row;
            }
        }
        if (unknown > 0) {
            ask(chunk, unknown);
        }
        return hashes;
    }

    private boolean read(RowChunk chunk, int row) {
        return key.read(chunk.bytes, chunk.starts[row], chunk.ends[row]);
    }

    private void ask(RowChunk chunk, int count) {
        Column column = table.key();
        boolean asText = !binary || column.typeKind() == Column.TypeKind.ENUM;
        String sql = "SELECT " + DistributionKeys.buildStoredHash("CAST(key AS " + column.baseType() + ")", table)
                + " FROM pg_catalog.unnest($1::" + (asText ? "pg_catalog.text" : column.baseType()) + "[]) key";
        try (ColumnArrayEncoder keys = new ColumnArrayEncoder(List.of(asText ? TEXT_OID : column.baseTypeOid()))) {
            for (int i = 0; i < count; i++) {
                read(chunk, unknownRows[i]);
                ByteBuffer row = ByteBuffer.allocate(Short.BYTES + Integer.BYTES + key.length());
                row.putShort((short) 1).putInt(key.length()).put(key.bytes(), key.offset(), key.length());
                keys.row(row.array(), 0, row.position());
            }
            PrimitiveIterator.OfInt rows = IntStream.of(unknownRows).iterator();
            coordinator.run(
                    sql,
                    keys.parameters(),
                    FormatCodes.BINARY,
                    (bytes, offset, length) ->
                            hashes[rows.nextInt()] = Bytes.int32(bytes, offset + length - Integer.BYTES),
                    AccessMode.READ);
        } catch (ShoalException e) {
            throw located(e, chunk, count);
        }
    }

    /** The errors of input functions quote the value, which leads to its line. */
    private ShoalException located(ShoalException error, RowChunk chunk, int count) {
        String place = "COPY " + table.name().name();
        for (int i = 0; i < count && !binary; i++) {
            read(chunk, unknownRows[i]);
            String quoted = '"' + new String(key.bytes(), key.offset(), key.length(), statement.getCharset()) + '"';
            if (error.message().contains(quoted)) {
                place += ", line " + chunk.lines[unknownRows[i]] + ", column "
                        + table.key().name() + ": " + quoted;
                break;
            }
        }
        return error.with(ShoalException.WHERE, place);
    }
}
