package dev.shoal.catalog.schemasync;

import dev.shoal.sql.Quote;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Something that each worker has once, under its own name: a role, schema, extension, type, function and so on.
 *
 * @param key identifies it across renames
 * @param kind its key words in ALTER and DROP
 * @param schemaKey the key of its schema; null where it has none
 * @param arguments what follows the name in ALTER and DROP
 * @param definition creates it and, when the version differs, replaces it; null for the database
 * @param dependencies the keys of what must be created first
 * @param isAdopted whether it was created outside Shoal, so that a worker may have it already
 */
record SharedObject(
        String key,
        String kind,
        @Nullable String schemaKey,
        @Nullable String schema,
        String name,
        String arguments,
        @Nullable String definition,
        String version,
        List<String> dependencies,
        boolean isAdopted) {
    private static final List<String> KINDS_CREATED_FIRST = List.of("ROLE", "DATABASE", "SCHEMA", "EXTENSION");

    static SharedObject of(SchemaEntry entry) {
        String kind = entry.getText("kind");
        return new SharedObject(
                entry.getText("key"),
                kind,
                entry.findText("schema_key"),
                entry.findText("schema"),
                entry.getText("name"),
                entry.getText("arguments", ""),
                kind.equals("ROUTINE")
                        ? TransactionTimeRewriter.rewrite(entry.getText("definition"))
                        : entry.findText("definition"),
                entry.getText("version", ""),
                entry.getList("dependencies"),
                entry.isTrue("is_adopted"));
    }

    /** How ALTER and DROP name it. */
    String getIdentity() {
        return getIdentity(schema, name);
    }

    String getIdentity(@Nullable String schemaName, String objectName) {
        String own = kind.equals("OPERATOR") || kind.equals("CAST") ? objectName : Quote.identifier(objectName);
        return (schemaName == null ? "" : Quote.identifier(schemaName) + ".") + own + arguments;
    }

    /** Lower ranks are created first. */
    int getRank() {
        int rank = KINDS_CREATED_FIRST.indexOf(kind);
        return rank < 0 ? KINDS_CREATED_FIRST.size() : rank;
    }

    boolean isSchemaMember() {
        return !KINDS_CREATED_FIRST.contains(kind);
    }

    boolean isRole() {
        return kind.equals("ROLE");
    }

    /** Whether it belongs to the server, which may serve other databases too. */
    boolean isServerWide() {
        return isRole() || kind.equals("DATABASE");
    }

    /** Distinct counts work on a worker without this extension. */
    boolean isOptional() {
        return kind.equals("EXTENSION") && name.equals("hll");
    }
}
