package dev.shoal.router.ddl;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ast.statement.DdlStatement;
import dev.shoal.sql.ast.statement.DdlStatement.TableReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** LOCK TABLE. Routed statements do not visit the coordinator, so the shards are locked too, in the order of the nodes. */
final class LockTableCommand {
    private static final String RELATIONS_BY_NAME = """
            SELECT position, name::pg_catalog.regclass::pg_catalog.oid
            FROM pg_catalog.unnest($1::pg_catalog.text[]) WITH ORDINALITY given (name, position)""";

    /** Resolves the names from another connection, among the relations that the process {@code $2} has locked. */
    private static final String RELATIONS_BY_HELD_LOCK = """
            SELECT position, c.oid
            FROM pg_catalog.unnest($1::pg_catalog.text[]) WITH ORDINALITY given (name, position)
            CROSS JOIN pg_catalog.parse_ident(name) parts
            JOIN pg_catalog.pg_class c ON c.relname = parts[pg_catalog.cardinality(parts)]::pg_catalog.name
            JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE (coalesce(parts[pg_catalog.cardinality(parts) - 1], n.nspname)::pg_catalog.name = n.nspname
                    OR (parts[pg_catalog.cardinality(parts) - 1] = 'pg_temp' AND c.relpersistence = 't'))
                AND c.oid IN (SELECT relation FROM pg_catalog.pg_locks WHERE pid = $2)""";

    /** Locking a view locks what it reads. */
    private static final String WITH_VIEW_DEPENDENCIES = """
            WITH RECURSIVE locked (position, oid) AS (
                %s
                UNION
                SELECT position, d.refobjid FROM locked
                JOIN pg_catalog.pg_class v ON v.oid = locked.oid AND v.relkind = 'v'
                JOIN pg_catalog.pg_rewrite w ON w.ev_class = v.oid AND w.ev_type = '1'
                JOIN pg_catalog.pg_depend d ON d.classid = w.tableoid AND d.objid = w.oid AND d.refclassid = v.tableoid)
            SELECT * FROM locked ORDER BY 1, 2""";

    private LockTableCommand() {}

    static String run(UtilityStatement utility, DdlStatement.Lock lock) {
        String tag = utility.runOutsideTransaction();
        Execution execution = utility.execution();
        CatalogSnapshot catalog = execution.statement().getCatalog();
        if (lock.tables().stream()
                .noneMatch(table -> catalog.mentions(table.name().getLast()))) {
            return tag;
        }
        List<Row> locked = findLockedRelations(execution, lock);
        for (Node node : catalog.nodes()) {
            List<String> shards = new ArrayList<>();
            for (Row row : locked) {
                TableReference reference = lock.tables().get(row.int4(0) - 1);
                Optional<Relation> relation = catalog.relation(row.int8(1));
                relation.ifPresent(table -> shards.addAll(ShardNames.translate(reference, table, node)));
            }
            if (!shards.isEmpty()) {
                UtilityStatement.runOnWorkers(() -> execution
                        .nodes()
                        .worker(node)
                        .execute("LOCK " + String.join(", ", shards) + " " + lock.options()));
            }
        }
        return tag;
    }

    /** Returns the position in the statement, from 1, and the OID of each relation that the coordinator has locked. */
    private static List<Row> findLockedRelations(Execution execution, DdlStatement.Lock lock) {
        List<String> names = lock.tables().stream()
                .map(table -> ShardNames.quote(table.name()))
                .toList();
        Backend coordinator = execution.coordinator().join(AccessMode.WRITE);
        if (!execution.transaction().snapshots().isPendingForTransaction()) {
            return coordinator.query(WITH_VIEW_DEPENDENCIES.formatted(RELATIONS_BY_NAME), names);
        }
        return execution
                .transaction()
                .participants()
                .cluster()
                .pools()
                .useBriefly(
                        coordinator.node(),
                        sql -> sql.query(
                                WITH_VIEW_DEPENDENCIES.formatted(RELATIONS_BY_HELD_LOCK), names, coordinator.pid()));
    }
}
