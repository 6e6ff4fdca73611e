package dev.shoal.cli.inspect;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.schemasync.WorkerRegistration;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.transaction.PreparedTransactionRecovery;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.List;

/** Whether a server is set up for its part in the cluster. */
final class ServerChecks {
    private static final String DURABILITY = """
            SELECT name || ' is off, so a crash of its host can lose or corrupt data', 'Set ' || name || ' = on.'
            FROM pg_settings WHERE name IN ('fsync', 'full_page_writes') AND setting = 'off'""";

    private static final String CAPACITY = """
            SELECT what, fix FROM (VALUES
                (current_setting('max_prepared_transactions')::int BETWEEN 1 AND current_setting('max_connections')::int - 1,
                    'max_prepared_transactions is below max_connections, so commits can fail under load',
                    'Set max_prepared_transactions = ' || current_setting('max_connections') || ', and restart it.'),
                (current_setting('wal_level') <> 'logical',
                    'wal_level is not logical, so moving a shard away from it blocks writes',
                    'Set wal_level = logical, and restart it.'),
                (least(current_setting('max_replication_slots')::int, current_setting('max_wal_senders')::int) = 0,
                    'it has no replication slot or WAL sender, so moving a shard away from it blocks writes',
                    'Set max_replication_slots and max_wal_senders to 10, and restart it.'),
                (NOT (SELECT rolsuper OR rolreplication FROM pg_roles WHERE rolname = session_user),
                    format('role %I may not replicate, so its moves block writes', session_user),
                    format('ALTER ROLE %I REPLICATION;', session_user))
            ) finding (applies, what, fix) WHERE applies""";

    private static final String STATE = """
            SELECT pg_is_in_recovery(), EXISTS (SELECT FROM shoal.membership WHERE (cluster, node_id) = ($1, $2)),
                to_regnamespace('shoal_epoch_' || $3) IS NOT NULL""";

    private static final long OVERDUE_SECONDS = 30;

    private ServerChecks() {}

    static List<Finding> ofDurability(Backend server) {
        return advice(server, DURABILITY);
    }

    static List<Finding> ofWorker(SqlConnection coordinator, Backend worker, CatalogSnapshot catalog) {
        Node node = worker.node();
        List<Finding> findings = new ArrayList<>(ofDurability(worker));
        findings.addAll(advice(worker, CAPACITY));
        try {
            WorkerRegistration.requireCompatible(coordinator, worker, node);
        } catch (ShoalException unfit) {
            findings.add(Finding.fault(unfit.message(), String.valueOf(unfit.field(ShoalException.HINT))));
        }
        Row state = worker.queryRow(
                STATE, coordinator.queryRow("SELECT id FROM shoal.cluster").text(0), node.id(), catalog.epoch());
        if (state.bool(0)) {
            findings.add(Finding.fault(
                    node + " is a standby", "Promote it, or give the primary's address to citus_update_node."));
        } else if (!state.bool(1)) {
            findings.add(Finding.fault(
                    node + " is not node " + node.id() + " of this cluster",
                    "Give the right address to citus_update_node."));
        } else if (!state.bool(2)) {
            findings.add(
                    Finding.fault(
                            node + " is not at the coordinator's epoch " + catalog.epoch()
                                    + ", so routers will not use it",
                            "Let a router finish its transactions in doubt. If it has none, it has lost commits: restore the cluster."));
        }
        for (Row prepared : worker.query(PreparedTransactionRecovery.PREPARED)) {
            if (prepared.int8(3) >= OVERDUE_SECONDS) {
                findings.add(Finding.fault(
                        "%s has held %s in doubt for %d s".formatted(node, prepared.text(0), prepared.int8(3)),
                        "Log in to a router as " + prepared.text(1) + ", or give one a service login."));
            }
        }
        return findings;
    }

    private static List<Finding> advice(Backend server, String query) {
        return server.query(query).stream()
                .map(row -> Finding.advice(server.node() + ": " + row.text(0), row.text(1)))
                .toList();
    }
}
