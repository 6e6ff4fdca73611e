package dev.shoal.router.admin.database;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Connector;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.executor.Execution;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;

/** The connections of one database statement. They have the client's role, and are outside its pools and transaction. */
final class ServerConnections implements AutoCloseable {
    private static final String HAS_CATALOG = """
            SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE (n.nspname, c.relname) = ('shoal', 'node')""";

    private static final String OTHER_DATABASES = """
            SELECT datname FROM pg_catalog.pg_database
            WHERE datallowconn AND NOT datistemplate AND datname NOT IN ($1, pg_catalog.current_database())
                AND datconnlimit <> -2 AND pg_catalog.has_database_privilege(session_user, oid, 'CONNECT')
            ORDER BY oid""";

    private final Connector connector;
    private final Settings settings;
    private final Node coordinator;
    private final Map<Node, Backend> maintenanceConnections = new HashMap<>();

    ServerConnections(Execution execution) {
        this.connector =
                execution.transaction().participants().cluster().pools().connector();
        this.settings = execution.transaction().participants().settings().forWorkers();
        this.coordinator = execution.nodes().getCoordinatorNode();
    }

    Node getCoordinatorNode() {
        return coordinator;
    }

    SqlConnection getCoordinator() {
        return getMaintenanceConnection(coordinator);
    }

    /** Returns a connection to the client's database or, on a server that lacks it, to {@code postgres}. */
    SqlConnection getMaintenanceConnection(Node node) {
        return maintenanceConnections.computeIfAbsent(node, key -> {
            Backend backend;
            try {
                backend = connector.open(node);
            } catch (ShoalException e) {
                backend = connector.forDatabase("postgres").open(node);
            }
            backend.settings().apply(settings);
            return backend;
        });
    }

    /** Opens a connection that the caller releases. */
    Backend open(Node node, String database) {
        return connector.forDatabase(database).open(node);
    }

    /** Drops a database that has no client, so that FORCE ends only the pooled connections of routers. */
    void dropUnusedDatabase(Node node, String database) {
        String sql = "DROP DATABASE IF EXISTS " + Quote.identifier(database);
        try {
            getMaintenanceConnection(node).execute(sql + " WITH (FORCE)");
        } catch (ShoalException e) {
            if (!e.is(SqlState.INSUFFICIENT_PRIVILEGE)) {
                throw e;
            }
            // FORCE may not end autovacuum or another role's connection. Without it, PostgreSQL waits for both.
            getMaintenanceConnection(node).execute(sql);
        }
    }

    /** Runs {@code work} while the database accepts connections, and then restores its ALLOW_CONNECTIONS. */
    <T> T runWithConnectionsAllowed(DatabaseDefinition database, Supplier<T> work) {
        if (database.allowsConnections()) {
            return work.get();
        }
        getCoordinator().execute(database.buildAlterSql("ALLOW_CONNECTIONS true"));
        try {
            return work.get();
        } finally {
            getCoordinator().execute(database.buildAlterSql("ALLOW_CONNECTIONS false"));
        }
    }

    /** Returns the workers in a database's catalog, or none if it has no catalog. */
    List<Node> readWorkers(String database) {
        Backend backend = open(coordinator, database);
        try {
            return backend.query(HAS_CATALOG).isEmpty() ? List.of() : Catalog.nodes(backend);
        } finally {
            backend.release();
        }
    }

    /**
     * Returns the workers for a new database: those of the client's database. Tools create databases from {@code
     * postgres}, which may have none; then they are those of the oldest database that has any.
     */
    List<Node> findClusterWorkers(String newDatabase) {
        List<Node> workers = Catalog.nodes(getCoordinator());
        for (Row other : workers.isEmpty() ? getCoordinator().query(OTHER_DATABASES, newDatabase) : List.<Row>of()) {
            try {
                workers = readWorkers(other.text(0));
            } catch (ShoalException e) {
                // pg_hba.conf may exclude the role from a database.
                if (!e.isInClassOf(SqlState.INVALID_AUTHORIZATION_SPECIFICATION)) {
                    throw e;
                }
            }
            if (!workers.isEmpty()) {
                break;
            }
        }
        return workers;
    }

    @Override
    public void close() {
        maintenanceConnections.values().forEach(Backend::release);
    }
}
