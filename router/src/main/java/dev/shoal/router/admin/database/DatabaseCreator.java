package dev.shoal.router.admin.database;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.catalog.schemasync.DdlHints;
import dev.shoal.catalog.schemasync.SchemaChange;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.NodeAddresses;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** Gives workers to a database that the coordinator has just created. On failure, it drops all that was created. */
final class DatabaseCreator {
    private static final String ASSUME_OWNER = """
            SELECT pg_catalog.set_config('role', pg_catalog.pg_get_userbyid(datdba), false) FROM pg_catalog.pg_database
            WHERE datname = pg_catalog.current_database() AND NOT pg_catalog.pg_has_role(datdba, 'USAGE')""";

    private final ServerConnections servers;
    private final DatabaseDefinition database;
    private final List<Node> createdNodes = new ArrayList<>();

    DatabaseCreator(ServerConnections servers, DatabaseDefinition database) {
        this.servers = servers;
        this.database = database;
        createdNodes.add(servers.getCoordinatorNode());
    }

    void createOnWorkers(TemplateGuard template) {
        try {
            servers.runWithConnectionsAllowed(database, () -> {
                List<Node> templateWorkers = servers.readWorkers(database.name());
                if (templateWorkers.isEmpty()) {
                    createAndRegister(servers.findClusterWorkers(database.name()));
                } else {
                    copyTemplate(templateWorkers, template);
                }
                return true;
            });
        } catch (ShoalException e) {
            createdNodes.forEach(node -> dropAfterFailure(node, e));
            throw e;
        }
    }

    /** The copy of the coordinator has the template's catalog, which the copies of its workers match. */
    private void copyTemplate(List<Node> workers, TemplateGuard template) {
        workers.forEach(worker -> create(worker, template.getTemplate()));
        template.verifyUnchanged();
        CatalogOwnership.transfer(servers, createdNodes, database.name());
    }

    private void createAndRegister(List<Node> workers) {
        for (Node worker : workers) {
            // Registration checks a database that an administrator has already created on the worker.
            if (DatabaseDefinition.findByName(servers.getMaintenanceConnection(worker), database.name())
                    .isEmpty()) {
                create(worker, "template0");
            }
        }
        if (!workers.isEmpty()) {
            try (Registration registration = new Registration()) {
                registration.register(workers);
            }
        }
    }

    private void create(Node worker, String template) {
        servers.getMaintenanceConnection(worker).execute(database.buildCreateSql(template));
        createdNodes.add(worker);
    }

    private void dropAfterFailure(Node node, ShoalException failure) {
        try {
            servers.getMaintenanceConnection(node).execute(database.buildAlterSql("IS_TEMPLATE false"));
            servers.dropUnusedDatabase(node, database.name());
        } catch (ShoalException e) {
            failure.addSuppressed(e);
        }
    }

    /** One transaction on each node. The coordinator commits last, so no router sees a worker that is not ready. */
    private final class Registration implements ClusterConnections, AutoCloseable {
        private final Map<Integer, Backend> connections = new LinkedHashMap<>();

        void register(List<Node> workers) {
            Backend coordinator = connect(servers.getCoordinatorNode());
            Catalog.install(coordinator, this::worker);
            coordinator.execute("BEGIN");
            SchemaChange change = SchemaChange.begin(this, DdlHints.NONE);
            workers.forEach(
                    worker -> coordinator.query("SELECT shoal.citus_add_node($1, $2)", worker.host(), worker.port()));
            for (Node worker : workers) {
                List<Node> addresses = NodeAddresses.getAddresses(worker, new Properties());
                addresses
                        .subList(1, addresses.size())
                        .forEach(secondary -> coordinator.query(
                                "SELECT shoal.citus_add_secondary_node($1, $2, $3, $4)",
                                secondary.host(),
                                secondary.port(),
                                worker.host(),
                                worker.port()));
            }
            change.finish();
            Catalog.bumpEpoch(this);
            List.copyOf(connections.values()).reversed().forEach(connection -> connection.execute("COMMIT"));
        }

        private Backend connect(Node node) {
            Backend backend = servers.open(node, database.name());
            connections.put(node.id(), backend);
            backend.query(ASSUME_OWNER);
            return backend;
        }

        @Override
        public SqlConnection coordinator() {
            return worker(servers.getCoordinatorNode());
        }

        @Override
        public SqlConnection worker(Node node) {
            Backend backend = connections.get(node.id());
            if (backend == null) {
                backend = connect(node);
                backend.execute("BEGIN");
            }
            return backend;
        }

        @Override
        public void close() {
            connections.values().forEach(Backend::release);
        }
    }
}
