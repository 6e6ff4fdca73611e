package dev.shoal.router.admin;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.catalog.schemasync.DdlHints;
import dev.shoal.catalog.schemasync.SchemaChange;
import dev.shoal.router.backend.AsyncMessageListener;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.backend.pool.CoordinatorLease;
import dev.shoal.router.executor.task.LoadedCatalog;
import dev.shoal.router.executor.task.UnloggedTables;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.router.transaction.Participants;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.router.transaction.barrier.ShardGroupMask;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Empties on every server the unlogged tables that a crash has emptied on one, as far as one role may. */
public final class UnloggedTableRecovery implements ClusterConnections {
    private static final Logger LOG = LoggerFactory.getLogger(UnloggedTableRecovery.class);
    private static final Settings SETTINGS = Settings.INTERNAL.with(Map.of("lock_timeout", "500ms"));

    private static final String RESOLVE_TABLES = """
            SELECT DISTINCT m.relation::text
            FROM ROWS FROM (unnest($1::name[]), unnest($2::name[])) emptied (schema_name, table_name)
            JOIN pg_class c ON c.relname = table_name JOIN pg_namespace n ON n.oid = c.relnamespace
            JOIN shoal.managed_table m ON m.relation = c.oid LEFT JOIN shoal.shard_group g USING (colocation_id)
            WHERE schema_name IN (nspname, shoal.shard_schema(g.id, nspname)) AND has_table_privilege(c.oid, 'TRUNCATE')
            ORDER BY 1""";

    private final ClusterContext cluster;
    private final LoadedCatalog catalog;
    private final Transaction transaction;

    private UnloggedTableRecovery(ClusterContext cluster, LoadedCatalog catalog) {
        this.cluster = cluster;
        this.catalog = catalog;
        CoordinatorLease lease = new CoordinatorLease(cluster.pools(), cluster.coordinator());
        this.transaction =
                new Transaction(new Participants(cluster, lease, () -> SETTINGS, AsyncMessageListener.NOBODY));
    }

    public static void run(ClusterContext cluster, LoadedCatalog catalog) {
        if (!catalog.getUnloggedTables().getNames().isEmpty()) {
            new UnloggedTableRecovery(cluster, catalog).recover();
        }
    }

    private void recover() {
        List<String> suspects = listEmptiedTables(node -> cluster.pools().useBriefly(node, this::listEmptiedFiles));
        if (suspects.isEmpty()) {
            return;
        }
        try {
            truncateIfStillEmptied(suspects);
            transaction.commit();
        } catch (RuntimeException | Error e) {
            transaction.rollback();
            throw e;
        }
        transaction.release();
    }

    /** Another router may have emptied the tables meanwhile, and a client may have filled them again. */
    private void truncateIfStillEmptied(List<String> suspects) {
        SchemaChange change = SchemaChange.begin(
                this, new DdlHints(DdlHints.Source.RELATION_DDL, false, true, Map.of(), Set.of(), Map.of()));
        coordinator().execute("LOCK " + String.join(", ", suspects));
        List<String> tables = new ArrayList<>(listEmptiedTables(node -> listEmptiedFiles(worker(node))));
        tables.retainAll(suspects);
        if (!tables.isEmpty()) {
            // Only unlogged tables can refer to an unlogged one.
            coordinator().execute("TRUNCATE " + String.join(", ", tables) + " CASCADE");
            change.finish();
            Catalog.bumpEpoch(this);
            LOG.warn("emptying the unlogged tables {}, since a server has crashed", tables);
        }
    }

    private List<Row> listEmptiedFiles(SqlConnection server) {
        return server.query(
                UnloggedTables.LIST_EMPTIED, catalog.getUnloggedTables().getNames());
    }

    private List<String> listEmptiedTables(Function<Node, List<Row>> listFiles) {
        List<Row> files = new ArrayList<>(listFiles.apply(cluster.coordinator()));
        catalog.snapshot().nodes().forEach(worker -> files.addAll(listFiles.apply(worker)));
        if (files.isEmpty()) {
            return List.of();
        }
        List<String> schemaNames = files.stream().map(row -> row.text(0)).toList();
        List<String> tableNames = files.stream().map(row -> row.text(1)).toList();
        return cluster
                .pools()
                .useBriefly(cluster.coordinator(), sql -> sql.query(RESOLVE_TABLES, schemaNames, tableNames))
                .stream()
                .map(row -> row.text(0))
                .toList();
    }

    @Override
    public SqlConnection coordinator() {
        return transaction.joinUnmarked(cluster.coordinator(), AccessMode.WRITE);
    }

    @Override
    public SqlConnection worker(Node node) {
        Backend backend = transaction.joinUnmarked(node, AccessMode.WRITE);
        if (!node.isCoordinator()) {
            transaction.awaitInDoubtCommits(node, ShardGroupMask.ALL);
        }
        return backend;
    }
}
