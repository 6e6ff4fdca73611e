package dev.shoal.catalog.constraint;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toUnmodifiableMap;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** All global constraints of one catalog version. */
public final class GlobalConstraints {
    public static final GlobalConstraints NONE =
            new GlobalConstraints(List.of(), List.of(), List.of(), Set.of(), Map.of());

    private final boolean hasPlaceholders;
    private final boolean hasActions;
    private final List<GlobalKey> keys;
    private final List<GlobalForeignKey> foreignKeys;
    private final Map<String, GlobalKey> keysByConsumer;
    private final Map<Long, List<GlobalKey>> keysByTable;
    private final Map<Long, List<RoutingKey>> routingKeysByTable;
    private final Map<String, GlobalForeignKey> foreignKeysByConsumer;
    private final Set<String> capturingRelationNames;
    private final Map<Long, List<Long>> keyedPartitions;

    /** @param keyedPartitions for each partitioned table, its leaf partitions that have global keys */
    public GlobalConstraints(
            List<GlobalKey> keys,
            List<RoutingKey> routingKeys,
            List<GlobalForeignKey> foreignKeys,
            Set<String> capturingRelationNames,
            Map<Long, List<Long>> keyedPartitions) {
        this.hasPlaceholders = foreignKeys.stream().anyMatch(GlobalForeignKey::hasPlaceholder);
        this.hasActions = foreignKeys.stream()
                .anyMatch(key -> key.onDelete().modifiesRows() || key.onUpdate().modifiesRows());
        this.keys = List.copyOf(keys);
        this.foreignKeys = List.copyOf(foreignKeys);
        this.keysByConsumer = keys.stream().collect(toUnmodifiableMap(GlobalKey::consumer, key -> key));
        this.keysByTable = keys.stream().collect(groupingBy(GlobalKey::tableOid));
        this.routingKeysByTable = routingKeys.stream().collect(groupingBy(RoutingKey::tableOid));
        this.foreignKeysByConsumer =
                foreignKeys.stream().collect(toUnmodifiableMap(GlobalForeignKey::consumer, key -> key));
        this.capturingRelationNames = Set.copyOf(capturingRelationNames);
        this.keyedPartitions = Map.copyOf(keyedPartitions);
    }

    public boolean isEmpty() {
        return keys.isEmpty() && foreignKeys.isEmpty();
    }

    public List<GlobalKey> getKeys() {
        return keys;
    }

    /** Returns the keys of a table or, if it is partitioned, of all its leaf partitions, in the order of their indexes. */
    public List<GlobalKey> getKeys(long tableOid) {
        return keyedPartitions.getOrDefault(tableOid, List.of(tableOid)).stream()
                .flatMap(leaf -> keysByTable.getOrDefault(leaf, List.of()).stream())
                .toList();
    }

    /** Returns the keys that can route a statement on a table, the cheapest first. */
    public List<RoutingKey> getRoutingKeys(long tableOid) {
        return routingKeysByTable.getOrDefault(tableOid, List.of());
    }

    public List<GlobalForeignKey> getForeignKeys() {
        return foreignKeys;
    }

    /** Returns whether a table on the coordinator refers to a distributed one, for which it has a CHECK as a placeholder. */
    public boolean hasPlaceholders() {
        return hasPlaceholders;
    }

    /** Returns whether some foreign key deletes or updates its child rows. */
    public boolean hasActions() {
        return hasActions;
    }

    public boolean isDeferrablePlaceholder(String constraintName) {
        return foreignKeys.stream()
                .anyMatch(key ->
                        key.hasPlaceholder() && key.deferrable() && key.name().equals(constraintName));
    }

    public Optional<GlobalKey> findKey(String consumer) {
        return Optional.ofNullable(keysByConsumer.get(consumer));
    }

    public Optional<GlobalForeignKey> findForeignKey(String consumer) {
        return Optional.ofNullable(foreignKeysByConsumer.get(consumer));
    }

    /** Returns whether a foreign key that is not initially deferred leads from one of these tables to one of them. */
    public boolean hasImmediateForeignKeyAmong(Set<Long> tableOids) {
        return foreignKeys.stream()
                .anyMatch(key -> !key.initiallyDeferred()
                        && tableOids.contains(key.child().oid())
                        && tableOids.contains(key.parent().oid()));
    }

    /** Returns whether modifying a relation of this name, in any schema, may capture changes, directly or not. */
    public boolean mayCaptureChanges(String relationName) {
        return capturingRelationNames.contains(relationName);
    }
}
