package dev.shoal.catalog.schemasync;

import dev.shoal.sql.Quote;
import org.jspecify.annotations.Nullable;

/**
 * A column as the workers have it.
 *
 * @param number identifies it on the coordinator across renames
 * @param typeClause the type and collation
 * @param typeVersion changes with them, but not with their names
 * @param generation the clause of a generated column
 * @param defaultExpression null also where only the coordinator can hold the default
 * @param storedDefault as text, the value that PostgreSQL keeps for rows that are older than the column
 * @param plainText whether no setting affects the text of its values
 */
public record ColumnDefinition(
        int number,
        String name,
        String type,
        String typeClause,
        String typeVersion,
        @Nullable String generation,
        @Nullable String defaultExpression,
        boolean notNull,
        @Nullable String storedDefault,
        boolean plainText) {

    static ColumnDefinition of(SchemaEntry entry) {
        return new ColumnDefinition(
                entry.getInt("number"),
                entry.getText("name"),
                entry.getText("type"),
                entry.getText("type_clause"),
                entry.getText("type_version"),
                entry.findText("generation"),
                entry.findText("default_expression"),
                entry.isTrue("not_null"),
                entry.findText("stored_default"),
                entry.isTrue("plain_text"));
    }

    public String sql() {
        return Quote.identifier(name);
    }

    String definition(@Nullable String withDefault) {
        String value = generation != null ? " " + generation : withDefault != null ? " DEFAULT " + withDefault : "";
        return sql() + " " + typeClause + (notNull ? " NOT NULL" : "") + value;
    }
}
