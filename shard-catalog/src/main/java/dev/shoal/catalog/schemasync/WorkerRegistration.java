package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;

/** Checks that a server can be a worker of this cluster, and gives it Shoal's helpers. */
public final class WorkerRegistration {
    private static final String DESCRIBE = """
            SELECT pg_catalog.current_setting('server_version_num')::int / 10000, pg_catalog.getdatabaseencoding(),
                pg_catalog.concat_ws(' ', datcollate, datctype, datlocprovider,
                    j ->> 'daticulocale', j ->> 'datlocale', j ->> 'daticurules'),
                pg_catalog.current_setting('max_prepared_transactions')::int,
                pg_catalog.to_regclass('shoal.cluster') IS NOT NULL,
                pg_catalog.to_regclass('shoal.membership') IS NOT NULL
            FROM pg_catalog.pg_database d, pg_catalog.to_jsonb(d) j WHERE datname = pg_catalog.current_database()""";
    private static final List<String> MUST_MATCH = List.of("PostgreSQL version", "encoding", "collation");

    private WorkerRegistration() {}

    /** Leaves the worker without any propagated object, even if it was a member before. */
    static void register(ClusterConnections connections, Node node, SchemaSnapshot snapshot) {
        SqlConnection worker = connections.worker(node);
        requireCompatible(connections.coordinator(), worker, node);
        Row cluster = connections.coordinator().queryRow("SELECT id, epoch FROM shoal.cluster");
        if (worker.queryRow(DESCRIBE).bool(5)) {
            registerAgain(worker, node, cluster.text(0), snapshot);
        }
        Catalog.installOnWorker(connections.coordinator(), worker);
        worker.execute("DELETE FROM shoal.membership");
        worker.query("INSERT INTO shoal.membership VALUES ($1, $2)", cluster.text(0), node.id());
        worker.query("SELECT shoal.set_epoch($1)", cluster.text(1));
    }

    /** Refuses a server whose version or settings rule it out as a worker. */
    public static void requireCompatible(SqlConnection coordinator, SqlConnection worker, Node node) {
        Row own = coordinator.queryRow(DESCRIBE);
        Row other = worker.queryRow(DESCRIBE);
        for (int i = 0; i < MUST_MATCH.size(); i++) {
            if (!own.text(i).equals(other.text(i))) {
                throw ShoalException.refuse(
                        node + " has " + MUST_MATCH.get(i) + " " + other.text(i) + ", and the coordinator has "
                                + own.text(i),
                        "Use a database with the coordinator's " + MUST_MATCH.get(i) + ".");
            }
        }
        if (other.int4(3) == 0) {
            throw ShoalException.refuse(
                    node + " has prepared transactions turned off",
                    "Set its max_prepared_transactions to at least its max_connections, and restart it.");
        }
        if (other.bool(4)) {
            throw ShoalException.refuse(node.address() + " is a coordinator", "Add another server as a worker.");
        }
    }

    private static void registerAgain(SqlConnection worker, Node node, String cluster, SchemaSnapshot snapshot) {
        Row membership = worker.queryRow("SELECT cluster, node_id FROM shoal.membership");
        if (!membership.text(0).equals(cluster)) {
            throw ShoalException.refuse(
                    node + " belongs to another cluster", "Drop its database, create it again, and add it then.");
        }
        for (Node member : snapshot.nodes()) {
            if (member.id() == membership.int4(1)) {
                throw ShoalException.of(
                        SqlState.DUPLICATE_OBJECT, node + " is already in the cluster, as " + member.address());
            }
        }
        WorkerScript script = new WorkerScript();
        snapshot.tables().stream()
                .filter(table -> table.distribution() == null)
                .forEach(table ->
                        script.add("DROP TABLE IF EXISTS " + table.name().sql() + " CASCADE"));
        snapshot.objects().values().stream()
                .filter(SharedObject::isSchemaMember)
                .forEach(object ->
                        script.add("DROP " + object.kind() + " IF EXISTS " + object.getIdentity() + " CASCADE"));
        script.run(worker);
    }

    /** Brings a member's helpers up to this router's version, and looks again for the hll extension. */
    public static void refresh(ClusterConnections connections, Node node) {
        Catalog.installOnWorker(connections.coordinator(), connections.worker(node));
        recordHll(connections, node);
    }

    static void recordHll(ClusterConnections connections, Node node) {
        String schema = connections.worker(node).queryRow("""
                        SELECT pg_catalog.min(n.nspname::pg_catalog.text)
                        FROM pg_catalog.pg_extension e JOIN pg_catalog.pg_namespace n ON n.oid = e.extnamespace
                        WHERE e.extname = 'hll'""").nullable(0);
        connections
                .coordinator()
                .query(
                        "SELECT shoal.record_hll_schema(id, $2) FROM shoal.node"
                                + " WHERE id = $1 AND hll_schema IS DISTINCT FROM $2",
                        node.id(),
                        schema);
    }
}
