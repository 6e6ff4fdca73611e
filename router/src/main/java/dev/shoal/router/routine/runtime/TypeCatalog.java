package dev.shoal.router.routine.runtime;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.TextArray;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Looks up types on the coordinator. DDL on a local table can change a type unnoticed, so an instance is short-lived. */
public final class TypeCatalog {
    /** Types below this OID are the same on every server, except for the system catalogs' row types. */
    private static final int FIRST_UNPINNED_OID = 10_000;

    private static final Cache<Key, DataType> BUILT_IN_TYPES =
            Caffeine.newBuilder().maximumSize(10_000).build();
    private static final Cache<Key, Character> BUILT_IN_CASTS =
            Caffeine.newBuilder().maximumSize(10_000).build();

    private final Supplier<SqlConnection> coordinator;
    private final Map<Key, DataType> types = new HashMap<>();
    private final Map<Key, Character> casts = new HashMap<>();
    private final Map<Key, Optional<String>> collations = new HashMap<>();

    /** A type and its modifier, the source and target of a cast, or a relation and the number of a column. */
    private record Key(int first, int second) {}

    TypeCatalog(Supplier<SqlConnection> coordinator) {
        this.coordinator = coordinator;
    }

    public DataType getType(int oid) {
        return getType(oid, -1);
    }

    public DataType getType(int oid, int modifier) {
        Key key = new Key(oid, modifier);
        DataType type = isBuiltIn(oid) ? BUILT_IN_TYPES.getIfPresent(key) : null;
        type = type != null ? type : types.get(key);
        if (type == null) {
            type = loadType(oid, modifier);
            types.put(key, type);
            if (isBuiltIn(oid) && type.fields() == null) {
                BUILT_IN_TYPES.put(key, type);
            }
        }
        return type;
    }

    public static boolean isBuiltIn(int oid) {
        return Integer.compareUnsigned(oid, FIRST_UNPINNED_OID) < 0;
    }

    private DataType loadType(int oid, int modifier) {
        Row row = coordinator
                .get()
                .queryRow("SELECT * FROM shoal.describe_type($1, $2)", Integer.toUnsignedString(oid), modifier);
        List<DataType.Field> fields = null;
        if (row.nullable(9) != null) {
            List<String> names = TextArray.parse(row.text(9));
            List<String> oids = TextArray.parse(row.text(10));
            List<String> modifiers = TextArray.parse(row.text(11));
            List<String> collations = TextArray.parse(row.text(12));
            fields = IntStream.range(0, names.size())
                    .mapToObj(i -> new DataType.Field(
                            names.get(i),
                            getType(Integer.parseUnsignedInt(oids.get(i)), Integer.parseInt(modifiers.get(i))),
                            collations.get(i).isEmpty() ? null : collations.get(i)))
                    .toList();
        }
        return new DataType(
                oid,
                modifier,
                row.text(0),
                row.text(1).charAt(0),
                row.text(2).charAt(0),
                row.bool(3),
                row.int4(4),
                row.int4(5),
                row.int4(6),
                row.int4(7),
                row.text(8).charAt(0),
                fields);
    }

    /** Returns the record type of a statement's rows. */
    public DataType getRowType(StatementDescription description) {
        return DataType.createRecord(description.fields().stream()
                .map(field -> new DataType.Field(field.name(), getType(field.type(), field.modifier())))
                .toList());
    }

    /** Gives each field of a query's row type the collation of the table column that it shows. */
    public DataType addCollations(DataType rowType, StatementDescription description) {
        return DataType.createRecord(IntStream.range(0, rowType.getFields().size())
                .mapToObj(i -> {
                    DataType.Field field = rowType.getFields().get(i);
                    StatementDescription.Field origin = description.fields().get(i);
                    return !field.type().isCollatable() || isBuiltIn(origin.table())
                            ? field
                            : new DataType.Field(
                                    field.name(),
                                    field.type(),
                                    collations
                                            .computeIfAbsent(
                                                    new Key(origin.table(), origin.column()), this::loadCollation)
                                            .orElse(null));
                })
                .toList());
    }

    private Optional<String> loadCollation(Key column) {
        return coordinator.get().query("""
                        SELECT attcollation::pg_catalog.regcollation FROM pg_catalog.pg_attribute
                        WHERE attrelid = $1 AND attnum = $2 AND attcollation NOT IN (0, 100)""", Integer.toUnsignedString(column.first), column.second).stream()
                .findFirst()
                .map(row -> row.text(0));
    }

    public DataType getArrayType(DataType element) {
        if (element.arrayOid() == 0) {
            throw ShoalException.of(
                    SqlState.UNDEFINED_OBJECT, "could not find array type for data type " + element.sql());
        }
        return getType(element.arrayOid(), element.modifier());
    }

    public boolean hasImplicitCast(DataType source, DataType target) {
        return getCastContext(source, target) == 'i';
    }

    /** Does not count the conversions through text that PostgreSQL allows to string types. */
    public boolean hasAssignmentCast(DataType source, DataType target) {
        return getCastContext(source, target) != 'e';
    }

    /** Returns {@code pg_cast.castcontext}, and {@code e} where there is no cast. */
    private char getCastContext(DataType source, DataType target) {
        if (source.baseOid() == target.baseOid()) {
            return 'i';
        }
        Key key = new Key(source.baseOid(), target.baseOid());
        boolean builtIn = isBuiltIn(key.first) && isBuiltIn(key.second);
        Map<Key, Character> known = builtIn ? BUILT_IN_CASTS.asMap() : casts;
        Character context = known.get(key);
        if (context == null) {
            List<Row> rows = coordinator
                    .get()
                    .query(
                            "SELECT castcontext FROM pg_catalog.pg_cast WHERE castsource = $1 AND casttarget = $2",
                            Integer.toUnsignedString(key.first),
                            Integer.toUnsignedString(key.second));
            if (!rows.isEmpty()) {
                context = rows.getFirst().text(0).charAt(0);
            } else if (source.isArray() && target.isArray()) {
                context = getCastContext(getType(source.elementOid()), getType(target.elementOid()));
            } else {
                context = 'e';
            }
            known.put(key, context);
        }
        return context;
    }
}
