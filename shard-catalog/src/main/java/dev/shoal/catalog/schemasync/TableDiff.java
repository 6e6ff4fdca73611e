package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** How the tables changed, as the parts of a worker's script. A table that is placed anew is dropped and created. */
final class TableDiff {
    private record TablePair(TableDefinition old, TableDefinition table, ColumnDiff columns) {}

    private final SchemaSnapshot before;
    private final SchemaSnapshot after;
    private final List<TablePair> retained = new ArrayList<>();
    private final List<TableDefinition> created = new ArrayList<>();
    private final List<TableDefinition> dropped;
    private final List<TableDefinition> reloaded;
    private final Map<Long, DependentObjectDiff> dependents = new HashMap<>();

    TableDiff(SchemaDiff change) {
        before = change.before();
        after = change.after();
        for (TableDefinition table : after.tables()) {
            TableDefinition old = before.tablesByOid().get(table.oid());
            if (old != null && old.isPlacedLike(table)) {
                retained.add(new TablePair(old, table, new ColumnDiff(old, table, change)));
            } else {
                created.add(table);
            }
        }
        Set<Long> retainedOids = retained.stream().map(pair -> pair.old().oid()).collect(Collectors.toSet());
        dropped = before.tables().stream()
                .filter(table -> !retainedOids.contains(table.oid()))
                .toList();
        reloaded = retained.stream()
                .filter(pair -> pair.columns().requiresReload())
                .map(TablePair::table)
                .toList();
        Set<Long> loadedOids = loaded().stream().map(TableDefinition::oid).collect(Collectors.toSet());
        for (TableDefinition table : after.tables()) {
            TableDefinition old = before.tablesByOid().get(table.oid());
            Predicate<DependentObject> isRecreated = dependent ->
                    (dependent.phase() == ApplyPhase.FOREIGN_KEY && loadedOids.contains(dependent.referenced()))
                            || (loadedOids.contains(table.oid()) && dependent.phase() == ApplyPhase.BEHAVIOR);
            dependents.put(
                    table.oid(),
                    old != null && retainedOids.contains(table.oid())
                            ? DependentObjectDiff.between(
                                    before.getDependents(old), after.getDependents(table), isRecreated)
                            : DependentObjectDiff.ofNew(after.getDependents(table)));
        }
    }

    /** The tables that lose their shards or copies, as they were. */
    List<TableDefinition> dropped() {
        return dropped;
    }

    boolean convertsColumns() {
        return retained.stream().anyMatch(pair -> pair.columns().isConverted());
    }

    List<TableDefinition> created() {
        return created;
    }

    /** The tables that need their rows between {@link #reshape} and {@link #complete}. */
    List<TableDefinition> loaded() {
        List<TableDefinition> loaded = new ArrayList<>(created);
        loaded.addAll(reloaded);
        return loaded;
    }

    /** What is taken away, under the old names. */
    void undo(WorkerScript script, Node node) {
        Set<Long> droppedOids = dropped.stream().map(TableDefinition::oid).collect(Collectors.toSet());
        for (ApplyPhase phase : List.of(ApplyPhase.values()).reversed()) {
            for (TablePair pair : retained) {
                // DROP TABLE takes the foreign keys to it along, and unlike ALTER TABLE disregards their pending
                // checks.
                List<DdlTemplate> steps = dependents(pair.table()).undone(phase).stream()
                        .filter(step -> phase != ApplyPhase.FOREIGN_KEY || !droppedOids.contains(step.referenced()))
                        .toList();
                add(script, node, steps, pair.old(), before);
            }
        }
        for (TableDefinition table : dropped) {
            add(script, node, listRoutineDrops(table), table, before);
            shards(table, node).forEach(shard -> script.add("DROP TABLE IF EXISTS " + shard.sql() + " CASCADE"));
        }
        for (TablePair pair : retained) {
            if (pair.columns().requiresReload()) {
                script.add("TRUNCATE " + pair.old().name().sql());
            }
            shards(pair.old(), node).forEach(shard -> pair.columns().drop(script, shard.sql()));
        }
    }

    /** The functions that enforce a table's global constraints do not depend on it, so dropping it would leave them. */
    private List<DdlTemplate> listRoutineDrops(TableDefinition table) {
        return before.getDependents(table).stream()
                .filter(dependent -> dependent.key().startsWith("routine:"))
                .map(dependent -> new DdlTemplate(Objects.requireNonNull(dependent.undo()), 0, Map.of()))
                .toList();
    }

    /** Gives every table its name and columns. The shared objects have their new names already. */
    void reshape(WorkerScript script, Node node, SharedObjectDiff objects) {
        ShardSchemas schemas = new ShardSchemas(node);
        created.forEach(schemas::add);
        for (TablePair pair : retained) {
            if (movedSchema(pair)
                    || objects.changesPrivileges(pair.table().name().schema())) {
                schemas.add(pair.table());
            }
        }
        schemas.create(script);
        rename(script, node);
        for (TablePair pair : retained) {
            add(script, node, dependents(pair.table()).renamed(), pair.table(), after);
            shards(pair.table(), node).forEach(shard -> pair.columns().alter(script, shard.sql()));
        }
        created.forEach(table ->
                table.getPlacements(node).forEach(placement -> script.add(table.buildCreateStatement(placement))));
    }

    /** Adds the dependent objects, after the rows so that indexes are built in bulk and no trigger fires. */
    void complete(WorkerScript script, Node node) {
        for (ApplyPhase phase : ApplyPhase.values()) {
            phase.order(after.tables())
                    .forEach(table -> add(script, node, dependents(table).applied(phase), table, after));
        }
        ShardSchemas vacated = new ShardSchemas(node);
        dropped.forEach(vacated::add);
        retained.stream().filter(TableDiff::movedSchema).forEach(pair -> vacated.add(pair.old()));
        vacated.dropIfEmpty(script);
    }

    private void rename(WorkerScript script, Node node) {
        RenameOrder<String> renames = new RenameOrder<>();
        List<String> moves = new ArrayList<>();
        for (TablePair pair : retained) {
            if (pair.old().name().equals(pair.table().name())) {
                continue;
            }
            for (Placement placement : pair.table().getPlacements(node)) {
                QualifiedName old = placement.getName(pair.old());
                QualifiedName name = placement.getName(pair.table());
                // A copy has already followed its schema if that was renamed.
                String schema = placement.group() == null ? after.getRenamedSchema(old.schema(), before) : old.schema();
                renames.add(
                        old.name(),
                        name.name(),
                        (from, to) ->
                                "ALTER TABLE " + Quote.qualified(schema, from) + " RENAME TO " + Quote.identifier(to));
                if (!schema.equals(name.schema())) {
                    moves.add("ALTER TABLE " + Quote.qualified(schema, name.name()) + " SET SCHEMA "
                            + Quote.identifier(name.schema()));
                }
            }
        }
        renames.steps().forEach(script::add);
        moves.forEach(script::add);
    }

    private static boolean movedSchema(TablePair pair) {
        return !pair.old().name().schema().equals(pair.table().name().schema());
    }

    private DependentObjectDiff dependents(TableDefinition table) {
        return Objects.requireNonNull(dependents.get(table.oid()));
    }

    private static List<QualifiedName> shards(TableDefinition table, Node node) {
        return table.getPlacements(node).stream()
                .map(placement -> placement.getName(table))
                .toList();
    }

    private static void add(
            WorkerScript script, Node node, List<DdlTemplate> steps, TableDefinition table, SchemaSnapshot snapshot) {
        if (!steps.isEmpty()) {
            table.getPlacements(node)
                    .forEach(placement -> steps.forEach(step -> script.add(placement.fill(step, table, snapshot))));
        }
    }
}
