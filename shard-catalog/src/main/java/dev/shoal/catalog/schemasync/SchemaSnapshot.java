package dev.shoal.catalog.schemasync;

import static dev.shoal.catalog.schemasync.SchemaEntry.filterSection;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toSet;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.catalog.schemasync.TableDefinition.Distribution;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The definitions of some propagated objects at one moment: those that a statement has changed, or all of them. */
public final class SchemaSnapshot {
    static final SchemaSnapshot EMPTY = new SchemaSnapshot(List.of(), List.of(), Map.of());

    private final List<Node> nodes;
    private final Map<String, SharedObject> objects = new LinkedHashMap<>();
    private final Map<Long, TableDefinition> tablesByOid = new LinkedHashMap<>();
    private final List<TableDefinition> tables;
    private final Map<Long, List<TableDefinition>> partitionsByParent;
    private final Map<String, List<DependentObject>> dependents;

    /** @param colocations includes those of {@link #listColocationIds} */
    SchemaSnapshot(List<Node> nodes, List<SchemaEntry> entries, Map<Integer, Colocation> colocations) {
        this.nodes = nodes;
        filterSection(entries, "object").stream()
                .sorted(Comparator.comparingLong(entry -> entry.getLong("oid")))
                .map(SharedObject::of)
                .forEach(object -> objects.put(object.key(), object));
        Map<Long, List<ColumnDefinition>> columns = filterSection(entries, "column").stream()
                .collect(groupingBy(entry -> entry.getLong("relation"), mapping(ColumnDefinition::of, toList())));
        tables = filterSection(entries, "table").stream()
                .sorted(Comparator.comparingLong((SchemaEntry entry) -> entry.getLong("depth"))
                        .thenComparingLong(entry -> entry.getLong("relation")))
                .map(entry -> readTable(entry, columns.getOrDefault(entry.getLong("relation"), List.of()), colocations))
                .toList();
        tables.forEach(table -> tablesByOid.put(table.oid(), table));
        partitionsByParent = tables.stream().collect(groupingBy(TableDefinition::parent));
        dependents = filterSection(entries, "dependent").stream()
                // A part follows the dependent that it belongs to.
                .sorted(Comparator.comparing(entry -> entry.findText("part_of") != null))
                .collect(groupingBy(entry -> entry.getText("owning_key"), mapping(DependentObject::of, toList())));
    }

    /** Reads all that a new worker needs. The caller holds {@code shoal.lock_schema()}. */
    static SchemaSnapshot readAll(SqlConnection coordinator) {
        return read(coordinator, null);
    }

    /** Reads the tables of one co-location group. The caller holds {@code shoal.lock_schema()}. */
    public static SchemaSnapshot readColocation(SqlConnection coordinator, Colocation colocation) {
        return read(coordinator, colocation.id());
    }

    private static SchemaSnapshot read(SqlConnection coordinator, @Nullable Integer colocationId) {
        List<SchemaEntry> entries = coordinator.query("SELECT * FROM shoal.describe_schema($1)", colocationId).stream()
                .map(row -> SchemaEntry.parse(row.text(0)))
                .toList();
        return new SchemaSnapshot(
                Catalog.nodes(coordinator), entries, Colocation.load(coordinator, listColocationIds(entries)));
    }

    static Set<Integer> listColocationIds(List<SchemaEntry> entries) {
        return filterSection(entries, "table").stream()
                .map(entry -> entry.getInt("colocation"))
                .filter(id -> id != 0)
                .collect(toSet());
    }

    private static TableDefinition readTable(
            SchemaEntry entry, List<ColumnDefinition> columns, Map<Integer, Colocation> colocations) {
        Distribution distribution = null;
        if (entry.getInt("colocation") != 0) {
            distribution = new Distribution(
                    Objects.requireNonNull(colocations.get(entry.getInt("colocation"))),
                    entry.getInt("key_number"),
                    entry.findText("key_labels") == null ? HashFamily.of(entry.getInt("key_type")) : HashFamily.ENUM,
                    entry.getInt("key_type"),
                    entry.getList("key_labels"),
                    entry.isTrue("is_key_nominal"));
        }
        return new TableDefinition(
                entry.getLong("relation"),
                new QualifiedName(entry.getText("schema"), entry.getText("name")),
                columns,
                distribution,
                entry.findText("partition_key"),
                entry.getLong("parent"),
                entry.getLong("storage"));
    }

    public List<Node> nodes() {
        return nodes;
    }

    /** Parents come before their partitions. */
    public List<TableDefinition> tables() {
        return tables;
    }

    Map<Long, TableDefinition> tablesByOid() {
        return tablesByOid;
    }

    /** The tables of this snapshot that hold a table's rows: itself, or its partitions at any depth. */
    List<TableDefinition> getLeafPartitions(TableDefinition table) {
        return table.partitionKey() == null
                ? List.of(table)
                : partitionsByParent.getOrDefault(table.oid(), List.of()).stream()
                        .flatMap(partition -> getLeafPartitions(partition).stream())
                        .toList();
    }

    Map<String, SharedObject> objects() {
        return objects;
    }

    List<DependentObject> getDependents(TableDefinition table) {
        return dependents.getOrDefault(Long.toString(table.oid()), List.of());
    }

    List<DependentObject> getDependents(SharedObject object) {
        return dependents.getOrDefault(object.key(), List.of());
    }

    /** The name in this snapshot of the schema that had {@code name} in {@code earlier}. */
    String getRenamedSchema(String name, SchemaSnapshot earlier) {
        return earlier.objects.values().stream()
                .filter(object ->
                        object.kind().equals("SCHEMA") && object.name().equals(name))
                .map(schema -> objects.getOrDefault(schema.key(), schema).name())
                .findFirst()
                .orElse(name);
    }
}
