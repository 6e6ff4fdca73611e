package dev.shoal.catalog.hash;

/** The types whose equal values hash alike, and the SQL that computes that hash. */
public enum HashFamily {
    INTEGER("pg_catalog.hashint8(%s)"),
    TEXT("pg_catalog.hashtext((%s) COLLATE pg_catalog.\"C\")"),
    CHARACTER("pg_catalog.hashbpchar((%s) COLLATE pg_catalog.\"C\")"),
    /** By label, since an enum's own hash is of an OID, which differs between nodes. */
    ENUM("pg_catalog.hashtext((%s)::pg_catalog.text)"),
    UUID("pg_catalog.uuid_hash(%s)"),
    NUMERIC("pg_catalog.hash_numeric(%s)"),
    TIMESTAMP("pg_catalog.timestamp_hash(%s)"),
    TIMESTAMPTZ(HashFamily.THROUGH_ARRAY),
    DATE(HashFamily.THROUGH_ARRAY),
    /** Any other hashable type, each a family of its own. Only a server can hash these. */
    OTHER(HashFamily.THROUGH_ARRAY);

    /**
     * Not every type's hash function can be called from SQL, but an array of one element hashes to 31 more. COALESCE
     * takes off a domain, which might not allow NULL.
     */
    private static final String THROUGH_ARRAY =
            "(pg_catalog.hash_array(NULLIF(pg_catalog.array_remove(ARRAY[COALESCE(%s, NULL)], NULL), '{}'))"
                    + "::pg_catalog.int8 OPERATOR(pg_catalog.-) 31)::pg_catalog.bit(32)::pg_catalog.int4";

    static final int INT8 = 20;
    static final int INT2 = 21;
    static final int INT4 = 23;

    private final String template;

    HashFamily(String template) {
        this.template = template;
    }

    public static HashFamily of(int typeOid) {
        return switch (typeOid) {
            case INT2, INT4, INT8 -> INTEGER;
            case 25, 1043 -> TEXT;
            case 1042 -> CHARACTER;
            case 1082 -> DATE;
            case 1114 -> TIMESTAMP;
            case 1184 -> TIMESTAMPTZ;
            case 1700 -> NUMERIC;
            case 2950 -> UUID;
            default -> OTHER;
        };
    }

    /** See {@link KeyHash#sql}. */
    public String sql(String expression) {
        return "COALESCE(" + template.replace("%s", expression) + ", '-2147483648'::pg_catalog.int4)";
    }
}
