package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ParallelTasks;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.loader.Catalog;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * The shards of a table that the transaction has registered, built and filled before {@link SchemaChange#finish} locks
 * the table. The propagation then leaves out the statements and the rows that the workers have already.
 */
public final class PreloadedShards {
    private static final String DESCRIBE = """
            SELECT shoal.flatten_entry(entry) FROM shoal.record_changes(ARRAY(
                SELECT ('pg_catalog.pg_class'::pg_catalog.regclass, member)::shoal.object_address FROM (
                    SELECT $1::pg_catalog.oid UNION SELECT relid FROM pg_catalog.pg_partition_tree($1::pg_catalog.oid)) m (member)), '{}')
            WHERE is_current IS NOT FALSE""";

    private final ClusterConnections cluster;
    private final Colocation colocation;
    private final SchemaSnapshot snapshot;
    private final List<TableDefinition> leafTables;
    private final Set<String> appliedStatements = new HashSet<>();

    PreloadedShards(ClusterConnections cluster, long tableOid) {
        this.cluster = cluster;
        SqlConnection coordinator = cluster.coordinator();
        // Describing records the table as propagated, which is for the end of the change to do.
        coordinator.execute("SAVEPOINT shoal_description");
        List<SchemaEntry> entries = coordinator.query(DESCRIBE, tableOid).stream()
                .map(row -> SchemaEntry.parse(row.text(0)))
                .toList();
        coordinator.execute("ROLLBACK TO shoal_description; RELEASE shoal_description");
        snapshot = new SchemaSnapshot(
                Catalog.nodes(coordinator),
                entries,
                Colocation.load(coordinator, SchemaSnapshot.listColocationIds(entries)));
        TableDefinition root = Objects.requireNonNull(snapshot.tablesByOid().get(tableOid));
        colocation = Objects.requireNonNull(root.distribution()).colocation();
        leafTables = snapshot.getLeafPartitions(root).stream()
                .filter(table -> !table.isLookup())
                .toList();
    }

    public Colocation getColocation() {
        return colocation;
    }

    public List<TableDefinition> getLeafTables() {
        return leafTables;
    }

    public void createTables() {
        runOnWorkers((table, placement) -> Stream.of(table.buildCreateStatement(placement)));
    }

    /** Copies a leaf table's rows by a query that begins with {@code withClause}, and so shares its snapshot. */
    public void copyRows(TableDefinition table, String withClause) {
        RowCopier.copyToShards(cluster, table, colocation, withClause);
    }

    /** Adds what takes long, and nothing that reacts to a change or locks another table. */
    public void createIndexes() {
        runOnWorkers((table, placement) -> {
            // The row type reaches the workers at the end.
            DependentObjectDiff dependents = DependentObjectDiff.ofNew(snapshot.getDependents(table).stream()
                    .filter(dependent -> !dependent.key().equals("row type"))
                    .toList());
            return Stream.of(ApplyPhase.COLUMN, ApplyPhase.INDEX)
                    .flatMap(phase -> dependents.applied(phase).stream())
                    .map(step -> placement.fill(step, table, snapshot));
        });
    }

    Set<String> getAppliedStatements() {
        return appliedStatements;
    }

    private void runOnWorkers(BiFunction<TableDefinition, Placement, Stream<String>> buildStatements) {
        Map<WorkerScript, SqlConnection> scripts = new HashMap<>();
        for (Node node : snapshot.nodes()) {
            WorkerScript script = new WorkerScript();
            ShardSchemas schemas = new ShardSchemas(node);
            leafTables.forEach(schemas::add);
            schemas.create(script);
            for (TableDefinition table : leafTables) {
                List<String> statements = table.getPlacements(node).stream()
                        .flatMap(placement -> buildStatements.apply(table, placement))
                        .toList();
                statements.forEach(script::add);
                appliedStatements.addAll(statements);
            }
            scripts.put(script, cluster.worker(node));
        }
        ParallelTasks.forEach(scripts.entrySet(), entry -> entry.getKey().run(entry.getValue()));
    }
}
