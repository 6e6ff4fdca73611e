package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ParallelTasks;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.sql.ShoalException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Queues the existing rows for each global constraint that a statement created or made valid. The router processes them
 * after the statement like any captured change, which fills the lookup tables and validates the foreign keys.
 */
public final class ConstraintBackfill {
    private static final String INCOMPLETE = "incomplete";
    private static final String REFERENCING = "referencing:";
    private static final String REFERENCED = "referenced:";

    private final ClusterConnections cluster;
    private final SchemaSnapshot before;
    private final SchemaSnapshot after;
    private final Map<Node, WorkerScript> scripts = new HashMap<>();

    private ConstraintBackfill(ClusterConnections cluster, SchemaDiff change) {
        this.cluster = cluster;
        this.before = change.before();
        this.after = change.after();
    }

    /** Runs once the workers have the new definitions and rows. */
    static void run(ClusterConnections cluster, SchemaDiff change) {
        ConstraintBackfill backfill = new ConstraintBackfill(cluster, change);
        change.after().tables().forEach(backfill::plan);
        Map<WorkerScript, SqlConnection> work = new HashMap<>();
        backfill.scripts.forEach((node, script) -> work.put(script, cluster.worker(node)));
        ParallelTasks.forEach(work.entrySet(), entry -> entry.getKey().run(entry.getValue()));
    }

    /** Queues all rows of {@code table} for the key with this lookup table. */
    public static void queueKeyRows(ClusterConnections cluster, DistributedTable table, String lookupName) {
        String statement = cluster.coordinator()
                .queryRow("SELECT shoal.build_backfill($1, $2, false)", lookupName, table.oid())
                .text(0);
        DdlTemplate template = new DdlTemplate(statement, 0, Map.of());
        for (ShardGroup group : table.groups()) {
            QualifiedName shard = group.shardOf(table.name());
            captureRows(cluster.worker(group.node()), template.forTable(shard, shard, group.getHashRangeSql()));
        }
    }

    /** Declares that the transaction has a complete lookup table for the key that it renames from its working name. */
    public static void declareKeyComplete(SqlConnection coordinator) {
        coordinator.execute("SET LOCAL shoal.key_complete = on");
    }

    /** The working name is all that keeps statements from relying on a lookup table that lacks keys. */
    private void refuseRenameOfIncompleteKey(TableDefinition old, TableDefinition lookup) {
        for (DependentObject fact : before.getDependents(old)) {
            if (fact.key().equals(INCOMPLETE)
                    && !getKeys(after.getDependents(lookup)).contains(INCOMPLETE)
                    && !cluster.coordinator()
                            .queryRow("SELECT shoal.is_on('shoal.key_complete')")
                            .bool(0)) {
                throw ShoalException.refuse(
                        "cannot rename index \"" + fact.name() + "\", whose concurrent build has not finished",
                        "Wait for CREATE UNIQUE INDEX CONCURRENTLY, or run it again if it was interrupted.");
            }
        }
    }

    private void plan(TableDefinition table) {
        TableDefinition old = before.tablesByOid().get(table.oid());
        if (table.isLookup()) {
            if (old == null || !old.isPlacedLike(table)) {
                queueRows(table.name().name(), table.parent());
            } else {
                refuseRenameOfIncompleteKey(old, table);
            }
            return;
        }
        List<DependentObject> oldFacts = old == null ? List.of() : before.getDependents(old);
        List<DependentObject> facts = after.getDependents(table);
        Set<String> oldKeys = getKeys(oldFacts);
        Set<String> keys = getKeys(facts);
        Set<String> lostReferencedPartition = oldFacts.stream()
                .filter(fact -> fact.key().startsWith(REFERENCED) && !keys.contains(fact.key()))
                .map(DependentObject::name)
                .collect(Collectors.toSet());
        for (DependentObject fact : facts) {
            String key = fact.key();
            if (key.startsWith(REFERENCING)
                    && (!oldKeys.contains(key) || lostReferencedPartition.contains(fact.name()))) {
                queueRows(fact.name(), Long.parseLong(key.substring(key.lastIndexOf(':') + 1)));
            }
        }
    }

    private static Set<String> getKeys(List<DependentObject> dependents) {
        return dependents.stream().map(DependentObject::key).collect(Collectors.toSet());
    }

    private void queueRows(String constraint, long tableOid) {
        SqlConnection coordinator = cluster.coordinator();
        TableDefinition table = after.tablesByOid().get(tableOid);
        boolean onCoordinator = table == null || table.distribution() == null;
        String statement = coordinator
                .queryRow("SELECT shoal.build_backfill($1, $2, $3)", constraint, tableOid, onCoordinator)
                .text(0);
        if (table == null || table.distribution() == null) {
            captureRows(coordinator, statement);
            return;
        }
        DdlTemplate template = new DdlTemplate(statement, 0, Map.of());
        for (Node node : after.nodes()) {
            for (Placement placement : table.getPlacements(node)) {
                scripts.computeIfAbsent(node, key -> new WorkerScript())
                        .addStep(worker -> captureRows(worker, placement.fill(template, table, after)));
            }
        }
    }

    private static void captureRows(SqlConnection server, String statement) {
        server.query("SELECT shoal.capture_existing_rows($1)", statement);
    }
}
