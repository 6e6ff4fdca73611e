package dev.shoal.catalog;

import dev.shoal.sql.Quote;

/** The name of an object in a schema, both parts unquoted. */
public record QualifiedName(String schema, String name) {
    /** The name as SQL, quoted. */
    public String sql() {
        return Quote.identifier(schema) + "." + Quote.identifier(name);
    }

    @Override
    public String toString() {
        return schema + "." + name;
    }
}
