package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.QualifiedName;
import dev.shoal.sql.Quote;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A statement with placeholders for the names that differ between shards: {@code {it}} and its {@code {schema}}, and
 * {@code {referenced}} and its {@code {referenced_schema}}. {@code {hash_range}} is the shard's.
 * With the suffix {@code _text}, a placeholder gives its value
 * as a string literal. A doubled opening brace is a plain one.
 *
 * @param referenced the OID of the referenced table, or 0
 * @param values of the other placeholders, such as {@code {role}}, or {@code {old}} and {@code {new}} for a name
 */
record DdlTemplate(String text, long referenced, Map<String, String> values) {
    private static final Pattern PLACEHOLDER = Pattern.compile("\\{\\{|\\{(\\w+?)(_text)?}");

    /** An enum label is not an identifier, and has {@code {old_label}} and {@code {new_label}}. */
    static DdlTemplate renaming(String text, String from, String to) {
        return new DdlTemplate(
                text,
                0,
                Map.of(
                        "old", Quote.identifier(from),
                        "new", Quote.identifier(to),
                        "old_label", Quote.literal(from),
                        "new_label", Quote.literal(to)));
    }

    String forObject(String identity) {
        return fill(Map.of("it", identity));
    }

    String forTable(QualifiedName table, QualifiedName other, String hashRange) {
        return fill(Map.of(
                "it",
                table.sql(),
                "hash_range",
                hashRange,
                "schema",
                Quote.identifier(table.schema()),
                "referenced",
                other.sql(),
                "referenced_schema",
                Quote.identifier(other.schema())));
    }

    private String fill(Map<String, String> names) {
        return PLACEHOLDER.matcher(text).replaceAll(match -> {
            String name = match.group(1);
            if (name == null) {
                return "{";
            }
            String value = Objects.requireNonNull(names.getOrDefault(name, values.get(name)), name);
            return Matcher.quoteReplacement(match.group(2) == null ? value : Quote.literal(value));
        });
    }
}
