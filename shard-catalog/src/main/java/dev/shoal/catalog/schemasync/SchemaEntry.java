package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.TextArray;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One element of an object's definition, as the functions in {@code schemasync/*.sql} describe it. A NULL field is absent. */
record SchemaEntry(Map<String, String> fields) {
    /** Parses a result of {@code shoal.flatten_entry}. */
    static SchemaEntry parse(String namesAndValues) {
        List<String> elements = TextArray.parse(namesAndValues);
        Map<String, String> fields = new HashMap<>();
        for (int index = 0; index < elements.size(); index += 2) {
            fields.put(elements.get(index), elements.get(index + 1));
        }
        return new SchemaEntry(fields);
    }

    static List<SchemaEntry> filterSection(List<SchemaEntry> entries, String section) {
        return entries.stream()
                .filter(entry -> entry.getText("section", "dependent").equals(section))
                .toList();
    }

    @Nullable
    String findText(String name) {
        return fields.get(name);
    }

    String getText(String name) {
        return Objects.requireNonNull(fields.get(name), name);
    }

    String getText(String name, String defaultValue) {
        return fields.getOrDefault(name, defaultValue);
    }

    /** Returns 0 for an absent field. */
    long getLong(String name) {
        return Long.parseLong(getText(name, "0"));
    }

    /** An integer, or an OID as the 32 bits that the protocol carries. */
    int getInt(String name) {
        return (int) getLong(name);
    }

    boolean isTrue(String name) {
        return "true".equals(fields.get(name));
    }

    List<String> getList(String name) {
        return TextArray.parse(getText(name, "{}"));
    }
}
