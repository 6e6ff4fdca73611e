package dev.shoal.catalog.schemasync;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One propagated fact about a table or a shared object, such as an index, a default or a grant, with the {@link DdlTemplate}
 * for each thing that can happen to it. A missing template means that a worker does that by itself.
 *
 * @param key identifies it within its owning object, across renames
 * @param name what {@code rename} changes; empty where it has none
 * @param version when it differs the dependent is revised, or else undone and applied again
 * @param referenced the OID of the table that {@code {referenced}} stands for, or 0
 * @param roleName what {@code {role}} stands for, as SQL
 * @param partOf the key of a dependent that takes this one with it when it is undone
 * @param adoptedKey a dependent that this one takes over with {@code adopt}, as a constraint does an index
 */
record DependentObject(
        String key,
        ApplyPhase phase,
        Scope scope,
        String name,
        String version,
        @Nullable String apply,
        @Nullable String undo,
        @Nullable String revise,
        @Nullable String rename,
        long referenced,
        @Nullable String roleName,
        @Nullable String partOf,
        @Nullable String adoptedKey,
        @Nullable String adopt) {

    /** The owning objects to which a dependent is applied. */
    enum Scope {
        ALWAYS,
        /** The statement that creates the owning object, or the dependent that it is a part of, includes it. */
        EXISTING,
        /** An existing owning object inherits it. */
        NEW
    }

    static DependentObject of(SchemaEntry entry) {
        return new DependentObject(
                entry.getText("key"),
                ApplyPhase.valueOf(entry.getText("phase")),
                Scope.valueOf(entry.getText("scope", "ALWAYS")),
                entry.getText("name", ""),
                entry.getText("version", ""),
                entry.findText("apply"),
                entry.findText("undo"),
                entry.findText("revise"),
                entry.findText("rename"),
                entry.getLong("referenced"),
                entry.findText("role_name"),
                entry.findText("part_of"),
                entry.findText("adopted_key"),
                entry.findText("adopt"));
    }

    DdlTemplate toTemplate(String text) {
        return new DdlTemplate(text, referenced, roleName == null ? Map.of() : Map.of("role", roleName));
    }
}
