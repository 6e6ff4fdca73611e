package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.sql.Quote;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** A set of shard schemas on one worker. Helpers there create and drop them, since a table's owner may not. */
final class ShardSchemas {
    private final Node node;
    private final Map<String, Set<Long>> groups = new TreeMap<>();

    ShardSchemas(Node node) {
        this.node = node;
    }

    void add(TableDefinition table) {
        for (Placement place : table.getPlacements(node)) {
            if (place.group() != null) {
                add(table, place.group());
            }
        }
    }

    void add(TableDefinition table, ShardGroup group) {
        groups.computeIfAbsent(table.name().schema(), schema -> new TreeSet<>()).add(group.id());
    }

    /** Creates those that are missing, and gives all the privileges of their logical schema. */
    void create(WorkerScript script) {
        call(script, "sync_shard_schemas");
    }

    void dropIfEmpty(WorkerScript script) {
        call(script, "drop_empty_shard_schemas");
    }

    private void call(WorkerScript script, String helper) {
        groups.forEach((schema, ids) ->
                script.add("SELECT shoal." + helper + "(" + Quote.literal(schema) + ", ARRAY" + ids + ")"));
    }
}
