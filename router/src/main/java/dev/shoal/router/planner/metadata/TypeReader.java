package dev.shoal.router.planner.metadata;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reads from the coordinator's catalog what types are made of. */
final class TypeReader {
    /** The commonest types, by their fixed OIDs, cost no round trip. */
    private static final Map<Integer, ValueType> COMMON = Map.of(
            20, new ValueType.Known("int8send"),
            23, new ValueType.Known("int4send"),
            25, new ValueType.Known("textsend"),
            1043, new ValueType.Known("varcharsend"),
            2950, new ValueType.Known("uuid_send"));

    private static final String TYPE = """
            SELECT t.typtype,
                   coalesce(nullif(t.typbasetype, 0), r.rngsubtype, m.rngtypid, t.typelem)::int4,
                   t.typinput = 'pg_catalog.array_in'::pg_catalog.regproc,
                   CASE WHEN t.typnamespace = 'pg_catalog'::pg_catalog.regnamespace OR t.typname = 'citext'
                        THEN (SELECT proname FROM pg_catalog.pg_proc WHERE oid = t.typsend) END,
                   EXISTS (SELECT FROM pg_catalog.pg_opclass c
                           JOIN pg_catalog.pg_am am ON am.oid = c.opcmethod AND am.amname = 'hash'
                           JOIN pg_catalog.pg_amproc p ON p.amprocfamily = c.opcfamily AND p.amprocnum = 2
                           WHERE c.opcdefault AND c.opcintype = t.oid AND p.amproclefttype = t.oid),
                   coalesce((SELECT opcdefault FROM pg_catalog.pg_opclass WHERE oid = r.rngsubopc)
                            AND r.rngcollation = 0, false)
            FROM pg_catalog.pg_type t
            LEFT JOIN pg_catalog.pg_range r ON r.rngtypid = t.oid
            LEFT JOIN pg_catalog.pg_range m ON m.rngmultitypid = t.oid
            WHERE t.oid = $1::int4::oid""";

    private static final String FIELDS = """
            SELECT a.attname, a.atttypid::int4
            FROM pg_catalog.pg_type t JOIN pg_catalog.pg_attribute a ON a.attrelid = t.typrelid
            WHERE t.oid = $1::int4::oid AND a.attnum > 0 AND NOT a.attisdropped
            ORDER BY a.attnum""";

    private final Supplier<SqlConnection> coordinator;
    private final Map<Integer, ValueType> types = new HashMap<>(COMMON);
    private @Nullable Boolean textBytewise;

    TypeReader(Supplier<SqlConnection> coordinator) {
        this.coordinator = coordinator;
    }

    ValueType read(int oid) {
        ValueType type = types.get(oid);
        if (type == null) {
            type = query(oid);
            types.put(oid, type);
        }
        return type;
    }

    /** Whether texts are equal only if their bytes are: whether every collation of the database is deterministic. */
    boolean isTextBytewise() {
        if (textBytewise == null) {
            textBytewise = coordinator
                    .get()
                    .queryRow("SELECT bool_and(collisdeterministic) FROM pg_catalog.pg_collation")
                    .bool(0);
        }
        return textBytewise;
    }

    /** Before glibc 2.35, C.UTF-8 misplaces code points at the boundaries of the UTF-8 lengths, so those are probed. */
    boolean isDefaultOrderBytewise() {
        return coordinator.get().queryRow("""
                SELECT CASE WHEN datlocprovider <> 'c' THEN datlocprovider = 'b'
                    WHEN pg_catalog.lower(datcollate) IN ('c.utf-8', 'c.utf8') AND pg_catalog.getdatabaseencoding() = 'UTF8'
                    THEN (SELECT pg_catalog.array_agg(code ORDER BY pg_catalog.chr(code)) = pg_catalog.array_agg(code ORDER BY code)
                        FROM pg_catalog.unnest('{1,32,48,65,90,95,97,127,128,233,888,2047,2048,55295,57344,65535,65536,128512,1114111}'
                            ::pg_catalog.int4[]) AS code)
                    ELSE datcollate IN ('C', 'POSIX') END
                FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()""").bool(0);
    }

    private ValueType query(int oid) {
        Row type = coordinator.get().query(TYPE, oid).getFirst();
        int inner = type.int4(1);
        return switch (type.text(0)) {
            case "d" -> read(inner);
            case "e" -> new ValueType.Enumeration();
            // A range may compare its bounds by an operator class or a collation of its own.
            case "r" -> type.bool(5) ? new ValueType.RangeOf(read(inner)) : new ValueType.Opaque();
            case "m" -> new ValueType.MultirangeOf(read(inner));
            case "c" -> new ValueType.Composite(fields(oid));
            case "b" -> type.bool(2) ? new ValueType.ArrayOf(read(inner)) : base(type);
            default -> new ValueType.Opaque();
        };
    }

    private static ValueType base(Row type) {
        String send = type.nullable(3);
        if (send != null) {
            return new ValueType.Known(send);
        }
        return type.bool(4) ? new ValueType.Hashable() : new ValueType.Opaque();
    }

    private List<ValueType.Field> fields(int oid) {
        return coordinator.get().query(FIELDS, oid).stream()
                .map(field -> new ValueType.Field(field.text(0), read(field.int4(1))))
                .toList();
    }
}
