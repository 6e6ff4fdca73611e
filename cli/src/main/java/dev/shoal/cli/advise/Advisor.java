package dev.shoal.cli.advise;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import dev.shoal.cli.advise.Schema.Column;
import dev.shoal.cli.advise.Schema.ForeignKey;
import dev.shoal.cli.advise.Schema.Table;
import dev.shoal.cli.advise.Schema.UniqueKey;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Chooses a placement for each table. Tables with a tenant column are distributed by it, and the tables that depend on
 * them by that foreign key. A small table that they refer to becomes a reference table, another large one is distributed by
 * its key, and the rest stay local.
 */
final class Advisor {
    private static final Pattern IDENTIFIER_NAME = Pattern.compile(".+(_id|_uuid|_key|Id)");
    private static final double MEGABYTE = 1 << 20;

    private final Schema schema;
    private final long smallTableBytes;
    private final Map<String, List<ForeignKey>> foreignKeysByTable;
    private final Map<String, List<UniqueKey>> uniqueKeysByTable;
    private final Map<String, Proposal> proposals = new TreeMap<>();

    Advisor(Schema schema, long smallTableBytes) {
        this.schema = schema;
        this.smallTableBytes = smallTableBytes;
        this.foreignKeysByTable = schema.foreignKeys().stream().collect(groupingBy(ForeignKey::table));
        this.uniqueKeysByTable = schema.uniqueKeys().stream().collect(groupingBy(UniqueKey::table));
    }

    /** Returns the name that the most tables, weighted by the logarithm of their size, use to refer to something. */
    Optional<String> findTenantColumn() {
        Map<String, Double> weights = new TreeMap<>();
        for (Table table : schema.tables().values()) {
            for (Column column : table.columns()) {
                boolean refers = IDENTIFIER_NAME.matcher(column.name()).matches()
                        || (!column.name().equals("id")
                                && getForeignKeys(table).stream()
                                        .anyMatch(key -> key.columns().contains(column.name())));
                if (refers && column.hashFamily() != null) {
                    weights.merge(column.name(), 1 + Math.log1p(table.sizeBytes() / MEGABYTE), Double::sum);
                }
            }
        }
        return weights.entrySet().stream().max(Map.Entry.comparingByValue()).map(Map.Entry::getKey);
    }

    /**
     * Returns the proposals by table name, in the cheapest order of calls: reference tables, then each table before those
     * that it refers to, except in a cycle. No foreign key then leads from the coordinator to shards in between.
     *
     * @param tenantColumns in order of preference
     */
    Map<String, Proposal> propose(List<String> tenantColumns) {
        schema.obstacles()
                .forEach(obstacle -> proposals.put(obstacle.table(), new Proposal.Local("see the obstacles")));
        tenantColumns.forEach(this::distributeByTenant);
        int proposalCount;
        do {
            proposalCount = proposals.size();
            schema.tables().values().forEach(this::distributeByParent);
        } while (proposals.size() > proposalCount);
        for (Table table : schema.tables().values()) {
            if (table.sizeBytes() > smallTableBytes) {
                distributeByOwnKey(table);
            }
        }
        for (ForeignKey key : schema.foreignKeys()) {
            Table parent = getTable(key.parent());
            if (proposals.get(key.table()) instanceof Proposal.Distributed
                    && parent.sizeBytes() <= smallTableBytes
                    && !parent.partitioned()) {
                proposals.putIfAbsent(
                        parent.name(), new Proposal.Reference("small, and " + key.table() + " refers to it"));
            }
        }
        SequencedMap<String, Proposal> parentsFirst = new LinkedHashMap<>();
        Set<String> visited = new HashSet<>();
        schema.tables().values().forEach(table -> addAfterParents(table, visited, parentsFirst));
        Map<String, Proposal> ordered = new LinkedHashMap<>();
        parentsFirst.entrySet().stream()
                .filter(entry -> entry.getValue() instanceof Proposal.Reference)
                .forEach(entry -> ordered.put(entry.getKey(), entry.getValue()));
        parentsFirst.reversed().forEach(ordered::putIfAbsent);
        return ordered;
    }

    private void distributeByTenant(String columnName) {
        for (Table table : schema.tables().values()) {
            distribute(table, columnName, "the tenant column");
        }
        for (ForeignKey key : schema.foreignKeys()) {
            int index = key.columns().indexOf(columnName);
            if (index >= 0) {
                distribute(getTable(key.parent()), key.parentColumns().get(index), columnName + " refers to it");
            }
        }
    }

    /** Prefers a foreign key that stays inside the shard. A nullable column would put its NULLs into one shard. */
    private void distributeByParent(Table table) {
        getForeignKeys(table).stream()
                .filter(key -> proposals.get(key.parent()) instanceof Proposal.Distributed)
                .filter(key -> table.findColumn(getLeadingColumn(key))
                        .filter(Column::notNull)
                        .isPresent())
                .sorted(Comparator.comparing(key -> findColocatingIndex(key) < 0))
                .forEach(key -> distribute(table, getLeadingColumn(key), "refers to " + key.parent()));
    }

    private String getLeadingColumn(ForeignKey key) {
        return key.columns().get(Math.max(0, findColocatingIndex(key)));
    }

    private int findColocatingIndex(ForeignKey key) {
        return proposals.get(key.parent()) instanceof Proposal.Distributed parent
                ? key.parentColumns().indexOf(parent.column().name())
                : -1;
    }

    private void distributeByOwnKey(Table table) {
        uniqueKeysByTable.getOrDefault(table.name(), List.of()).stream()
                .sorted(Comparator.comparing(key -> !key.primary()))
                .flatMap(key -> key.columns().stream())
                .forEach(column -> distribute(table, column, "large, and without a tenant column"));
        table.columns().stream()
                .filter(column -> IDENTIFIER_NAME.matcher(column.name()).matches())
                .forEach(column -> distribute(table, column.name(), "large, and without a key"));
    }

    /** Does nothing if the table has a proposal, or cannot be distributed by the column. */
    private void distribute(Table table, String columnName, String reason) {
        table.findColumn(columnName)
                .filter(column -> column.hashFamily() != null)
                .ifPresent(column -> proposals.putIfAbsent(table.name(), new Proposal.Distributed(column, reason)));
    }

    private void addAfterParents(Table table, Set<String> visited, Map<String, Proposal> ordered) {
        if (visited.add(table.name())) {
            getForeignKeys(table).forEach(key -> addAfterParents(getTable(key.parent()), visited, ordered));
            String reason = table.sizeBytes() > smallTableBytes ? "no suitable column" : "small, and without a tenant";
            ordered.put(table.name(), proposals.getOrDefault(table.name(), new Proposal.Local(reason)));
        }
    }

    private List<ForeignKey> getForeignKeys(Table table) {
        return foreignKeysByTable.getOrDefault(table.name(), List.of());
    }

    private Table getTable(String name) {
        return requireNonNull(schema.tables().get(name));
    }
}
