package dev.shoal.router.planner.metadata;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.Row;
import dev.shoal.router.planner.metadata.Metadata.TypeInfo;
import dev.shoal.router.planner.metadata.Metadata.TypeKey;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.sql.lexer.Keywords;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Reads {@code pg_type} on the coordinator. */
final class TypeCatalog {
    /** The binary format of an OID alias such as regconfig is an OID, which differs between nodes. */
    private static final String TYPES = """
            SELECT pg_catalog.format('%I.%I', n.nspname, t.typname), pg_catalog.format_type(t.oid, given.modifier),
                   CASE WHEN t.typtype = 'e' THEN 'ENUM' WHEN t.typtype IN ('r', 'm') THEN 'RANGE'
                        WHEN t.typtype = 'c' THEN 'COMPOSITE' WHEN t.typcategory = 'A' THEN 'ARRAY' ELSE 'SCALAR' END,
                   t.typsend <> 0 AND t.typreceive <> 0 AND t.typarray <> 0
                       AND NOT (n.nspname = 'pg_catalog' AND t.typname IN ('regconfig', 'regdictionary')),
                   t.typcollation <> 0, t.typtype = 'p' AND t.typname NOT IN ('void', 'cstring'),
                   EXISTS (SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_type r ON r.typrelid = c.oid
                           WHERE r.oid IN (t.oid, t.typelem) AND c.relkind <> 'c')
            FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.int8[]), pg_catalog.unnest($2::pg_catalog.int4[]))
                 WITH ORDINALITY given (type, modifier, position)
            JOIN pg_catalog.pg_type t ON t.oid = given.type::pg_catalog.oid
            JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace
            ORDER BY given.position""";

    private static final String COORDINATOR_ONLY = """
            SELECT FROM pg_catalog.pg_type t LEFT JOIN pg_catalog.pg_class c ON c.oid = t.typrelid
            WHERE t.typname = $1
              AND (t.typnamespace = pg_catalog.pg_my_temp_schema() OR c.relkind <> 'c' AND pg_catalog.pg_type_is_visible(t.oid) >= $2)""";

    /** The types that most casts name, which need no round trip. */
    private static final Set<String> COMMON_NAMES = Keywords.words("""
            bool bpchar bytea date float4 float8 int2 int4 int8 interval json jsonb numeric text time timestamp
            timestamptz uuid varchar""");

    /** PostgreSQL's own types are the same in every database, and there are only a few hundred. */
    private static final Map<TypeKey, TypeInfo> BUILT_IN = new ConcurrentHashMap<>();

    private final PlanContext context;
    private final Map<TypeKey, TypeInfo> types = new HashMap<>();
    private final Map<List<String>, Boolean> coordinatorOnly = new HashMap<>();

    TypeCatalog(PlanContext context) {
        this.context = context;
    }

    boolean isCoordinatorOnly(List<String> name) {
        return !COMMON_NAMES.contains(name.getLast())
                && coordinatorOnly.computeIfAbsent(
                        name,
                        key -> !context.coordinator()
                                .query(COORDINATOR_ONLY, name.getLast(), name.size() == 1)
                                .isEmpty());
    }

    List<TypeInfo> getTypes(List<TypeKey> keys) {
        keys.forEach(key -> types.computeIfAbsent(key, BUILT_IN::get));
        List<TypeKey> missing =
                keys.stream().distinct().filter(key -> !types.containsKey(key)).toList();
        if (!missing.isEmpty()) {
            List<Row> rows = context.coordinator()
                    .query(
                            TYPES,
                            missing.stream()
                                    .map(key -> Integer.toUnsignedLong(key.oid()))
                                    .toList(),
                            missing.stream().map(TypeKey::modifier).toList());
            for (int i = 0; i < rows.size(); i++) {
                addType(missing.get(i), rows.get(i));
            }
        }
        return keys.stream().map(key -> requireNonNull(types.get(key))).toList();
    }

    private void addType(TypeKey key, Row row) {
        boolean builtIn = key.modifier() == -1 && !StatementDescription.isUserType(key.oid());
        TypeInfo type = new TypeInfo(
                row.text(0),
                row.text(builtIn ? 0 : 1),
                Column.TypeKind.valueOf(row.text(2)),
                row.bool(3),
                row.bool(4),
                row.bool(5),
                row.bool(6));
        types.put(key, type);
        if (builtIn) {
            BUILT_IN.put(key, type);
        }
    }
}
