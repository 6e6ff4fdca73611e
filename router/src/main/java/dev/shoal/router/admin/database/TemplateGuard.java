package dev.shoal.router.admin.database;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Detects writes to a template while its servers are copied one after another. PostgreSQL blocks logins only during
 * each server's own copy. Open connections prove nothing, since routers without clients connect for recovery.
 */
final class TemplateGuard {
    /** As long as PostgreSQL waits for a template's connections to close. */
    private static final long IDLE_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(5);

    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private static final String CONNECTIONS =
            "SELECT FROM pg_catalog.pg_stat_activity WHERE datname = $1 AND usesysid IS NOT NULL";

    /** Leaves out what other databases, autovacuum and idle routers write. */
    private static final String COUNT_WRITES = """
            SELECT pg_catalog.sum(n_tup_ins + n_tup_upd + n_tup_del)::pg_catalog.int8
            FROM pg_catalog.pg_stat_all_tables JOIN pg_catalog.pg_class ON oid = relid
            WHERE NOT relisshared AND schemaname NOT IN ('shoal', 'pg_toast')
                AND relid NOT IN ('pg_catalog.pg_statistic'::regclass, 'pg_catalog.pg_statistic_ext_data'::regclass)""";

    private final ServerConnections servers;
    private final String template;
    private final Map<Node, Long> writeCounts = new LinkedHashMap<>();

    /** Must precede the coordinator's copy. */
    TemplateGuard(ServerConnections servers, String template) {
        this.servers = servers;
        this.template = template;
        List<Node> workers = DatabaseDefinition.findByName(servers.getCoordinator(), template)
                .filter(DatabaseDefinition::allowsConnections)
                .map(database -> readWorkersIfPermitted())
                .orElse(List.of());
        if (!workers.isEmpty()) {
            writeCounts.put(servers.getCoordinatorNode(), countWrites(servers.getCoordinatorNode()));
            workers.forEach(worker -> writeCounts.put(worker, countWrites(worker)));
        }
    }

    String getTemplate() {
        return template;
    }

    /** Copying a template needs no CONNECT privilege on it, and most templates have no workers. */
    private List<Node> readWorkersIfPermitted() {
        try {
            return servers.readWorkers(template);
        } catch (ShoalException notPermitted) {
            return List.of();
        }
    }

    /** Fails unless the copies of the template's servers are one state. */
    void verifyUnchanged() {
        if (writeCounts.isEmpty()
                && DatabaseDefinition.findByName(servers.getCoordinator(), template)
                        .filter(DatabaseDefinition::allowsConnections)
                        .isPresent()) {
            throw ShoalException.refuse(
                    "source database \"" + template + "\" has workers, and this role could not connect to it",
                    "Grant CONNECT on the source database, or set its ALLOW_CONNECTIONS to false.");
        }
        writeCounts.forEach((node, writeCount) -> {
            if (countWrites(node) != writeCount) {
                throw createInUseError(node);
            }
        });
    }

    /** A server process reports its last writes when it exits, so this waits until the template has none. */
    private long countWrites(Node node) {
        long deadline = System.nanoTime() + IDLE_TIMEOUT_NANOS;
        while (!servers.getMaintenanceConnection(node)
                .query(CONNECTIONS, template)
                .isEmpty()) {
            if (System.nanoTime() - deadline > 0) {
                throw createInUseError(node);
            }
            LockSupport.parkNanos(POLL_NANOS);
        }
        Backend backend = servers.open(node, template);
        try {
            return backend.queryRow(COUNT_WRITES).int8(0);
        } finally {
            backend.release();
        }
    }

    private ShoalException createInUseError(Node node) {
        return ShoalException.of(
                SqlState.OBJECT_IN_USE,
                "source database \"%s\" is being accessed by other users on %s".formatted(template, node));
    }
}
