package dev.shoal.catalog.loader;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.SqlResources;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Brings the schema {@code shoal} on every server to this router's version: the migrations that the coordinator lacks,
 * then the idempotent scripts of the coordinator and of each worker. The coordinator commits last, so an interrupted
 * upgrade is repeated in full at the next login.
 */
final class CatalogInstaller {
    private static final List<String> MIGRATIONS = SqlResources.index("migrations.index");
    private static final String ROUTINES = SqlResources.readAll("coordinator.index");
    private static final String WORKER_SCRIPTS = SqlResources.readAll("worker.index");

    /** An SQL expression. Views over system catalogs depend on the major version, so the scripts run again after pg_upgrade. */
    private static final String DIGEST = Quote.literal(SqlResources.digest(ROUTINES + WORKER_SCRIPTS) + " ")
            + " || (pg_catalog.current_setting('server_version_num')::int / 10000)::pg_catalog.text";

    /** The format of the stored definitions may have changed with the routines. */
    private static final String RECORD_BASELINE = "SELECT shoal.record_baseline();";

    /** Bounds the wait for a worker's lock, which a prepared transaction may hold indefinitely. */
    private static final String WORKER_LOCK_TIMEOUT = "10s";

    /** Arbitrary. The lock cannot be keyed by a catalog table, which may not exist yet. */
    private static final long INSTALL_LOCK = 0x73686f616cL;

    private CatalogInstaller() {}

    private record State(int version, boolean hasCurrentScripts) {
        boolean isCurrent() {
            return version == MIGRATIONS.size() && hasCurrentScripts;
        }
    }

    static void install(SqlConnection coordinator, Function<Node, SqlConnection> workerConnections) {
        if (readState(coordinator).isCurrent()) {
            return;
        }
        coordinator.execute("BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE");
        try {
            coordinator.query("SELECT pg_catalog.pg_advisory_xact_lock($1::pg_catalog.int8)", INSTALL_LOCK);
            State state = readState(coordinator);
            if (!state.isCurrent()) {
                upgrade(coordinator, state.version());
                upgradeWorkers(coordinator, workerConnections);
            }
        } catch (ShoalException e) {
            coordinator.execute("ROLLBACK");
            throw e;
        }
        coordinator.execute("COMMIT");
    }

    static void requireCurrent(SqlConnection coordinator) {
        if (!readState(coordinator).isCurrent()) {
            throw ShoalException.refuse(
                    "a router of another release has installed its routines in this cluster",
                    "Run one release on all routers, and restart this one.");
        }
    }

    static void installOnWorker(SqlConnection coordinator, SqlConnection worker) {
        asDatabaseOwner(worker, WORKER_SCRIPTS);
        worker.query(
                "UPDATE shoal.signing_key SET secret = $1 WHERE secret <> $1",
                coordinator.queryRow("SELECT secret FROM shoal.signing_key").text(0));
    }

    /** No worker commits until all have run the scripts. The new epoch makes every running router reload. */
    private static void upgradeWorkers(SqlConnection coordinator, Function<Node, SqlConnection> workerConnections) {
        List<SqlConnection> workers = new ArrayList<>();
        for (Node node : Catalog.nodes(coordinator)) {
            try {
                SqlConnection worker = workerConnections.apply(node);
                worker.execute("BEGIN ISOLATION LEVEL READ COMMITTED, READ WRITE; SET LOCAL synchronous_commit = on;"
                        + " SET LOCAL lock_timeout = " + Quote.literal(WORKER_LOCK_TIMEOUT));
                installOnWorker(coordinator, worker);
                worker.query(
                        "SELECT shoal.set_epoch($1)",
                        coordinator
                                .queryRow("SELECT epoch + 1 FROM shoal.cluster")
                                .int8(0));
                workers.add(worker);
            } catch (ShoalException e) {
                throw e.with(ShoalException.MESSAGE, "could not upgrade " + node + ": " + e.message())
                        .with(
                                ShoalException.HINT,
                                "An upgrade needs every worker. Correct the cause, and connect again.");
            }
        }
        if (!workers.isEmpty()) {
            coordinator.execute("SELECT shoal.next_epoch()");
            workers.forEach(worker -> worker.execute("COMMIT"));
        }
    }

    private static State readState(SqlConnection coordinator) {
        String exists = """
                SELECT FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
                WHERE n.nspname = 'shoal' AND c.relname = 'cluster'""";
        if (coordinator.query(exists).isEmpty()) {
            return new State(0, false);
        }
        Row row = coordinator.queryRow("SELECT version, scripts = " + DIGEST + " FROM shoal.cluster");
        if (row.int4(0) > MIGRATIONS.size()) {
            throw ShoalException.refuse(
                    "the catalog has version " + row.int4(0) + ", and this router knows only " + MIGRATIONS.size(),
                    "Upgrade the router.");
        }
        return new State(row.int4(0), row.bool(1));
    }

    private static void upgrade(SqlConnection coordinator, int from) {
        if (coordinator
                .queryRow("SELECT pg_catalog.to_regclass('shoal.membership') IS NOT NULL")
                .bool(0)) {
            throw ShoalException.refuse("this database is a worker of a Shoal cluster", "Connect to its coordinator.");
        }
        String migrations =
                MIGRATIONS.stream().skip(from).map(SqlResources::read).collect(Collectors.joining("\n"));
        coordinator.execute("SET LOCAL shoal.ddl = on");
        asDatabaseOwner(
                coordinator,
                migrations + ROUTINES + RECORD_BASELINE + "UPDATE shoal.cluster SET version = " + MIGRATIONS.size()
                        + ", scripts = " + DIGEST + ";");
        coordinator.execute("SELECT shoal.guard_dump()");
    }

    /** The owner gets Shoal's objects even when a superuser installs them, so no definer has a superuser's privileges. */
    private static void asDatabaseOwner(SqlConnection sql, String script) {
        Row owner = sql.queryRow("""
                SELECT pg_catalog.pg_get_userbyid(datdba), pg_catalog.pg_has_role(datdba, 'MEMBER'), datname,
                    pg_catalog.current_setting('role'), pg_catalog.current_setting('search_path'),
                    pg_catalog.current_setting('standard_conforming_strings'),
                    pg_catalog.current_setting('client_min_messages')
                FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()""");
        if (!owner.bool(1)) {
            throw ShoalException.of(
                            SqlState.INSUFFICIENT_PRIVILEGE,
                            "Shoal is not set up in database \"" + owner.text(2) + "\"")
                    .with(ShoalException.HINT, "Connect once as its owner, " + owner.text(0) + ".");
        }
        String configure = """
                SELECT pg_catalog.set_config('role', $1, true), pg_catalog.set_config('search_path', $2, true),
                    pg_catalog.set_config('standard_conforming_strings', $3, true),
                    pg_catalog.set_config('client_min_messages', $4, true)""";
        sql.query(configure, owner.text(0), "pg_catalog, pg_temp", "on", "error");
        // Not every routine is defined before those that call it, and default privileges may withhold EXECUTE.
        sql.execute("SET LOCAL check_function_bodies = off;\n" + script
                + "\nGRANT EXECUTE ON ALL ROUTINES IN SCHEMA shoal TO PUBLIC;");
        sql.query(configure, owner.text(3), owner.text(4), owner.text(5), owner.text(6));
    }
}
