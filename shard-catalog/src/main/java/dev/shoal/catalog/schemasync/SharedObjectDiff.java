package dev.shoal.catalog.schemasync;

import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** How the shared objects changed, as the parts of a worker's script. */
final class SharedObjectDiff {
    private final SchemaDiff change;
    private final SchemaSnapshot before;
    private final SchemaSnapshot after;
    private final boolean convertsColumns;
    private final Map<SharedObject, DependentObjectDiff> dependents = new LinkedHashMap<>();

    /** In the order of their creation. */
    private final List<SharedObject> dropped;

    /** Dropping comes last, when nothing that survives needs the object, unless another object takes its name. */
    private final boolean dropsFirst;

    SharedObjectDiff(SchemaDiff change, boolean convertsColumns) {
        this.change = change;
        this.before = change.before();
        this.after = change.after();
        this.convertsColumns = convertsColumns;
        Set<String> identities = new HashSet<>();
        for (SharedObject object : sortByDependency(after)) {
            SharedObject old = before.objects().get(object.key());
            identities.add(object.getIdentity());
            dependents.put(
                    object,
                    old == null
                            ? DependentObjectDiff.ofNew(after.getDependents(object))
                            : DependentObjectDiff.between(
                                    before.getDependents(old), after.getDependents(object), dependent -> false));
        }
        after.tables().stream()
                .filter(table -> table.distribution() == null)
                .forEach(table -> identities.add(table.name().sql()));
        dropped = sortByDependency(before).stream()
                .filter(object -> !after.objects().containsKey(object.key()) && object.definition() != null)
                .toList();
        dropsFirst = dropped.stream().anyMatch(object -> identities.contains(object.getIdentity()));
    }

    private static List<SharedObject> sortByDependency(SchemaSnapshot snapshot) {
        List<SharedObject> ordered = new ArrayList<>();
        Set<String> visited = new HashSet<>();
        snapshot.objects().values().stream()
                .sorted(Comparator.comparingInt(SharedObject::getRank))
                .forEach(object -> visit(object, snapshot, visited, ordered));
        return ordered;
    }

    private static void visit(
            SharedObject object, SchemaSnapshot snapshot, Set<String> visited, List<SharedObject> ordered) {
        if (visited.add(object.key())) {
            object.dependencies().stream()
                    .map(snapshot.objects()::get)
                    .filter(Objects::nonNull)
                    .forEach(dependency -> visit(dependency, snapshot, visited, ordered));
            ordered.add(object);
        }
    }

    /** Comes before all else, since every template has the roles' new names. */
    void renameRoles(WorkerScript script) {
        RenameOrder<String> renames = new RenameOrder<>();
        dependents.keySet().stream().filter(SharedObject::isRole).forEach(role -> addRename(renames, role));
        renames.steps().forEach(script::add);
    }

    /** What is taken away, under the old names. */
    void undo(WorkerScript script) {
        // Revoking a membership with ADMIN comes first, since its cascade reaches grants that the caller cannot revoke.
        undoDependents(script, List.of(ApplyPhase.values()), true);
        undoDependents(script, List.of(ApplyPhase.values()).reversed(), false);
        if (dropsFirst) {
            // A cascade here could reach a column that is about to get another type.
            for (SharedObject object : dropped.reversed()) {
                script.add(
                        outlivesConversion(object)
                                ? "ALTER TYPE " + object.getIdentity() + " RENAME TO "
                                        + Quote.identifier(getTemporaryName(object))
                                : buildDrop(object, object.getIdentity(), "RESTRICT"));
            }
        }
    }

    private void undoDependents(WorkerScript script, List<ApplyPhase> phases, boolean ofRoles) {
        for (ApplyPhase phase : phases) {
            dependents.forEach((object, changes) -> {
                if (object.isRole() == ofRoles) {
                    SharedObject named =
                            object.isServerWide() ? object : before.objects().getOrDefault(object.key(), object);
                    changes.undone(phase).forEach(template -> script.add(template.forObject(named.getIdentity())));
                }
            });
        }
    }

    /** What is renamed, created or granted. Afterwards everything has its new name. */
    void apply(WorkerScript script) {
        rename(script);
        dependents.forEach((object, changes) ->
                changes.renamed().forEach(template -> script.add(template.forObject(object.getIdentity()))));
        Map<String, String> passwords = new LinkedHashMap<>(change.getPasswords());
        for (SharedObject object : dependents.keySet()) {
            SharedObject old = before.objects().get(object.key());
            if (object.definition() != null && (old == null || !old.version().equals(object.version()))) {
                String password = object.isRole() ? passwords.remove(object.name()) : null;
                String statement = object.definition() + (password == null ? "" : " PASSWORD " + password);
                // A role that the statement was not expected to create may come from another database's statement.
                add(
                        script,
                        object,
                        statement,
                        object.isRole() && !change.hints().changesRoles());
            }
            apply(script, object, ApplyPhase.LABEL);
        }
        if (before != SchemaSnapshot.EMPTY) {
            passwords.forEach(
                    (role, password) -> script.add("ALTER ROLE " + Quote.identifier(role) + " PASSWORD " + password));
        }
        dependents.keySet().forEach(object -> apply(script, object, ApplyPhase.MEMBER));
        for (SharedObject object : dependents.keySet()) {
            apply(script, object, ApplyPhase.OWNER);
            apply(script, object, ApplyPhase.GRANT);
        }
    }

    /** An object goes before those that depend on it, since a cascade needs no privilege on them. Roles go last. */
    void drop(WorkerScript script) {
        for (SharedObject object : dropped.stream()
                .sorted(Comparator.comparing(SharedObject::isRole))
                .toList()) {
            if (!dropsFirst) {
                add(script, object, buildDrop(object, object.getIdentity(), "CASCADE"), false);
            } else if (outlivesConversion(object)) {
                String identity = object.getIdentity(getCurrentSchema(object), getTemporaryName(object));
                script.add(buildDrop(object, identity, "CASCADE"));
            }
        }
    }

    /** A type that columns may have until they are converted gives up only its name at first. */
    private boolean outlivesConversion(SharedObject object) {
        return convertsColumns
                && object.key().startsWith("pg_type:")
                && dropped.stream().noneMatch(schema -> schema.key().equals(object.schemaKey()));
    }

    private static String getTemporaryName(SharedObject object) {
        return "shoal dropped " + object.key();
    }

    /** Whether a logical schema's privileges changed, which its shard schemas carry too. */
    boolean changesPrivileges(String schema) {
        return dependents.entrySet().stream()
                .filter(entry -> entry.getKey().kind().equals("SCHEMA")
                        && entry.getKey().name().equals(schema))
                .map(Map.Entry::getValue)
                .anyMatch(changes -> !changes.applied(ApplyPhase.OWNER).isEmpty()
                        || !changes.applied(ApplyPhase.GRANT).isEmpty()
                        || !changes.undone(ApplyPhase.GRANT).isEmpty());
    }

    private void apply(WorkerScript script, SharedObject object, ApplyPhase phase) {
        for (DdlTemplate template :
                Objects.requireNonNull(dependents.get(object)).applied(phase)) {
            add(script, object, template.forObject(object.getIdentity()), false);
        }
    }

    private void add(WorkerScript script, SharedObject object, String statement, boolean isOptional) {
        if (isOptional
                || object.isOptional()
                || object.isAdopted()
                || (object.isServerWide() && before == SchemaSnapshot.EMPTY)) {
            script.addOptional(statement);
        } else {
            script.add(statement);
        }
    }

    /** A function is named by the types of its arguments, so schemas go first, then types, and routines last. */
    private void rename(WorkerScript script) {
        RenameOrder<String> unqualified = new RenameOrder<>();
        RenameOrder<String> types = new RenameOrder<>();
        RenameOrder<String> routines = new RenameOrder<>();
        List<String> typeMoves = new ArrayList<>();
        List<String> routineMoves = new ArrayList<>();
        for (SharedObject object : dependents.keySet()) {
            SharedObject old = before.objects().get(object.key());
            if (old == null || object.isServerWide()) {
                continue;
            }
            boolean isRoutine = !object.arguments().isEmpty();
            addRename(old.schema() == null ? unqualified : isRoutine ? routines : types, object);
            if (!Objects.equals(old.schemaKey(), object.schemaKey())) {
                (isRoutine ? routineMoves : typeMoves)
                        .add("ALTER " + object.kind() + " " + object.getIdentity(getCurrentSchema(old), object.name())
                                + " SET SCHEMA " + Quote.identifier(Objects.requireNonNull(object.schema())));
            }
        }
        List.of(unqualified.steps(), types.steps(), typeMoves, routines.steps(), routineMoves)
                .forEach(statements -> statements.forEach(script::add));
    }

    private void addRename(RenameOrder<String> renames, SharedObject object) {
        SharedObject old = before.objects().getOrDefault(object.key(), object);
        renames.add(
                old.name(),
                object.name(),
                (from, to) -> "ALTER " + object.kind() + " " + object.getIdentity(getCurrentSchema(old), from)
                        + " RENAME TO " + Quote.identifier(to));
    }

    /** The name of the schema that {@code old} was in, once the schemas have their new names. */
    private @Nullable String getCurrentSchema(SharedObject old) {
        SharedObject schema = after.objects().get(old.schemaKey());
        return schema == null ? old.schema() : schema.name();
    }

    private static String buildDrop(SharedObject object, String identity, String behavior) {
        return "DROP " + object.kind() + " IF EXISTS " + identity + (object.isServerWide() ? "" : " " + behavior);
    }
}
