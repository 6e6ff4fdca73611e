package dev.shoal.catalog;

import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.sql.Quote;
import org.jspecify.annotations.Nullable;

/**
 * A column that has not been dropped. Its SQL texts are schema-qualified, so they hold under any search_path.
 *
 * @param type the declared type as SQL, with its modifier
 * @param baseType the type under all domains as SQL, without a modifier
 * @param typeOid the declared type on the coordinator; user types have other OIDs on the workers
 * @param baseTypeOid the type under all domains, on the coordinator
 * @param typeModifier the modifier of the column or of its domain, or -1
 * @param collation as SQL; null where the type has none or the database's default applies
 * @param defaultExpression the column's default, else its domain's; nextval for an identity column; null for a
 *     generated one
 * @param defaultSafeOnWorker whether a shard may be left to compute the default: it reads no sequence, no relation and
 *     not the transaction's time. True where there is no default.
 */
public record Column(
        String name,
        String type,
        String baseType,
        int typeOid,
        int baseTypeOid,
        int typeModifier,
        TypeKind typeKind,
        @Nullable String collation,
        boolean deterministicCollation,
        @Nullable String defaultExpression,
        boolean defaultSafeOnWorker,
        Identity identity,
        boolean generated,
        boolean notNull) {

    public enum Identity {
        NONE,
        BY_DEFAULT,
        ALWAYS
    }

    /** What the base type is. The binary forms of arrays and composites hold OIDs, which differ between nodes. */
    public enum TypeKind {
        SCALAR,
        ENUM,
        RANGE,
        ARRAY,
        COMPOSITE
    }

    /** Returns the hash of a value as this column would store it: rounded to its scale, truncated to its length. */
    public KeyHash getKeyHash(String serverEncoding) {
        HashFamily family = typeKind == TypeKind.ENUM ? HashFamily.ENUM : HashFamily.of(baseTypeOid);
        return new KeyHash(family, baseTypeOid, typeModifier, serverEncoding.equals("UTF8"));
    }

    /** The name as SQL, quoted. */
    public String sql() {
        return Quote.identifier(name);
    }
}
