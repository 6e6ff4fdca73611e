package dev.shoal.router.statement;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.sql.ShoalException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/**
 * Binary arrays and records carry the OIDs of their parts, and a worker numbers user-defined types in its own way. This
 * writes the coordinator's OIDs over them, since those are the ones that the client knows.
 */
public final class NestedTypeOidMapper {
    private static final int RECORD = 2249;
    private static final int RECORD_ARRAY = 2287;

    /** A type's base (for a domain), element (for an array) or field types, in order. */
    private static final String PARTS = """
            SELECT t.typtype = 'd', t.typtype = 'c', coalesce(a.atttypid, nullif(t.typbasetype, 0), t.typelem)
            FROM pg_catalog.pg_type t
            LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped
            WHERE t.oid = $1 AND (t.typtype IN ('d', 'c') OR t.typreceive = 'pg_catalog.array_recv'::pg_catalog.regproc)
            ORDER BY a.attnum""";

    private record TypeStructure(boolean isRecord, List<Integer> parts) {}

    private final List<StatementDescription.Field> columns;
    private final Map<Integer, TypeStructure> shapes = new HashMap<>();

    public NestedTypeOidMapper(StatementDescription description, Supplier<SqlConnection> coordinator) {
        this.columns = description.fields();
        columns.forEach(column -> loadType(column.type(), coordinator));
    }

    private void loadType(int type, Supplier<SqlConnection> coordinator) {
        if (type == RECORD || type == RECORD_ARRAY) {
            shapes.put(RECORD, new TypeStructure(true, List.of()));
            shapes.put(RECORD_ARRAY, new TypeStructure(false, List.of(RECORD)));
        }
        if (!StatementDescription.isUserType(type) || shapes.containsKey(type)) {
            return;
        }
        List<Row> rows = coordinator.get().query(PARTS, Integer.toUnsignedString(type));
        List<Integer> parts = rows.stream().map(row -> row.int4(2)).toList();
        parts.forEach(part -> loadType(part, coordinator));
        if (!rows.isEmpty()) {
            Row first = rows.getFirst();
            TypeStructure shape =
                    first.bool(0) ? shapes.get(parts.getFirst()) : new TypeStructure(first.bool(1), parts);
            if (shape != null) {
                shapes.put(type, shape);
            }
        }
    }

    public RowSink wrapSink(short[] formats, RowSink sink) {
        if (shapes.isEmpty()) {
            return sink;
        }
        return (bytes, offset, length) -> {
            int at = offset + 2;
            for (int i = 0; i < columns.size(); i++) {
                at = rewriteValue(
                        FormatCodes.isBinary(formats, i) ? columns.get(i).type() : 0, bytes, at);
            }
            sink.row(bytes, offset, length);
        };
    }

    /** Only the value identifies the field types of an anonymous record. */
    private static int requireBuiltInType(int type) {
        if (StatementDescription.isUserType(type)) {
            throw ShoalException.refuse(
                    "an anonymous record with a field of a user-defined type cannot be sent in binary",
                    "Cast the record to a composite type, or ask for this column as text.");
        }
        return type;
    }

    /** Rewrites the value whose length is at {@code start}, and returns where the next one begins. */
    private int rewriteValue(int type, byte[] bytes, int start) {
        int length = Bytes.int32(bytes, start);
        int end = start + 4 + Math.max(length, 0);
        TypeStructure shape = length < 0 ? null : shapes.get(type);
        if (shape != null && shape.isRecord) {
            int at = start + 8;
            for (int field = 0; at < end; field++) {
                int part = type == RECORD ? requireBuiltInType(Bytes.int32(bytes, at)) : shape.parts.get(field);
                Bytes.putInt32(bytes, at, part);
                at = rewriteValue(part, bytes, at + 4);
            }
        } else if (shape != null) {
            Bytes.putInt32(bytes, start + 12, shape.parts.getFirst());
            for (int at = start + 16 + 8 * Bytes.int32(bytes, start + 4); at < end; ) {
                at = rewriteValue(shape.parts.getFirst(), bytes, at);
            }
        }
        return end;
    }
}
