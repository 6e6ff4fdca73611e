package dev.shoal.router.routine.runtime;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A type on the coordinator, with a modifier. All but {@code oid}, {@code sql} and {@code arrayOid} describe the type under
 * all domains. An OID is 0 where there is no such type.
 *
 * @param sql the name, schema-qualified outside pg_catalog
 * @param kind {@code pg_type.typtype}
 * @param fields null unless this is a composite type, or a record whose structure is known
 */
public record DataType(
        int oid,
        int modifier,
        String sql,
        char kind,
        char category,
        boolean preferred,
        int baseOid,
        int elementOid,
        int arrayOid,
        int rangeSubtypeOid,
        char delimiter,
        @Nullable List<Field> fields) {
    public static final DataType BOOL = createBuiltIn(16, "boolean", 'B', true, 1000);
    public static final DataType NAME = createBuiltIn(19, "name", 'S', false, 1003);
    public static final DataType INT8 = createBuiltIn(20, "bigint", 'N', false, 1016);
    public static final DataType INT2 = createBuiltIn(21, "smallint", 'N', false, 1005);
    public static final DataType INT4 = createBuiltIn(23, "integer", 'N', false, 1007);
    public static final DataType TEXT = createBuiltIn(25, "text", 'S', true, 1009);
    public static final DataType OID = createBuiltIn(26, "oid", 'N', true, 1028);
    public static final DataType UNKNOWN = createBuiltIn(705, "unknown", 'X', false, 0);
    public static final DataType VOID = createBuiltIn(2278, "void", 'P', false, 0);
    public static final DataType RECORD = createBuiltIn(2249, "record", 'P', false, 2287);
    public static final int BPCHAR_OID = 1042;
    public static final int VARCHAR_OID = 1043;
    public static final int NUMERIC_OID = 1700;
    public static final int JSONB_OID = 3802;

    /** @param collation as SQL; null for the default */
    public record Field(
            String name, DataType type, @Nullable String collation) {
        public Field(String name, DataType type) {
            this(name, type, null);
        }
    }

    private static DataType createBuiltIn(int oid, String sql, char category, boolean preferred, int arrayOid) {
        char kind = category == 'P' || category == 'X' ? 'p' : 'b';
        return new DataType(oid, -1, sql, kind, category, preferred, oid, 0, arrayOid, 0, ',', null);
    }

    public static DataType createRecord(List<Field> fields) {
        return new DataType(
                RECORD.oid, -1, "record", 'p', 'P', false, RECORD.oid, 0, RECORD.arrayOid, 0, ',', List.copyOf(fields));
    }

    public boolean isRecord() {
        return oid == RECORD.oid;
    }

    public boolean isRow() {
        return fields != null || isRecord();
    }

    public boolean isArray() {
        return elementOid != 0;
    }

    public boolean isCollatable() {
        return category == 'S';
    }

    public boolean isDomain() {
        return oid != baseOid;
    }

    public boolean isInteger() {
        return oid == INT4.oid || oid == INT8.oid || oid == INT2.oid;
    }

    /** Returns the fields, which are none if the structure is unknown. */
    public List<Field> getFields() {
        return fields == null ? List.of() : fields;
    }

    /** Returns the index of a field, or -1. */
    public int findField(String name) {
        return getFields().stream().map(Field::name).toList().indexOf(name);
    }

    public String cast(String expression) {
        return "CAST(" + expression + " AS " + sql + ")";
    }
}
