package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ParallelTasks;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.TextArray;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Applies one change to the workers, with the rows that it moves. It uses only the workers that have work to do. */
final class DdlPropagator {
    /** Has no row if the table is gone. */
    private static final String COLUMNS = """
            SELECT ARRAY(SELECT pg_catalog.format('%s %s:%s:%s', attname, atttypid, atttypmod, attcollation)
                FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum)
            FROM pg_catalog.pg_class c WHERE oid = $1""";

    private record Work(Node node, SharedObjectDiff objects, TableDiff tables) {}

    private final ClusterConnections cluster;
    private final SchemaDiff change;
    private final TableDiff tables;
    private final List<Work> work = new ArrayList<>();
    private final @Nullable PreloadedShards preloaded;
    private boolean changedWorkers;

    DdlPropagator(ClusterConnections cluster, SchemaDiff change, @Nullable PreloadedShards preloaded) {
        this.preloaded = preloaded;
        this.cluster = cluster;
        this.change = change;
        tables = new TableDiff(change);
        SharedObjectDiff objects = new SharedObjectDiff(change, tables.convertsColumns());
        for (Node node : change.after().nodes()) {
            work.add(isNew(node) ? prepareNewWorker(node) : new Work(node, objects, tables));
        }
    }

    private Work prepareNewWorker(Node node) {
        SqlConnection coordinator = change.coordinator();
        SchemaSnapshot all = SchemaSnapshot.readAll(coordinator);
        WorkerRegistration.register(cluster, node, all);
        Map<String, String> passwords = new HashMap<>();
        coordinator
                .query("SELECT * FROM shoal.list_passwords(false)")
                .forEach(row -> passwords.put(row.text(0), row.text(1)));
        SchemaDiff creation =
                new SchemaDiff(SchemaSnapshot.EMPTY, all, DdlHints.NONE, Set.of(), passwords, coordinator);
        return new Work(node, new SharedObjectDiff(creation, false), new TableDiff(creation));
    }

    private boolean isNew(Node node) {
        return change.before().nodes().stream().noneMatch(old -> old.id() == node.id());
    }

    /** Returns whether any worker was changed. */
    boolean run() {
        SqlConnection coordinator = change.coordinator();
        List<TableDefinition> unplacedTables = listTablesLosingShards();
        Set<Long> rewritten = new LinkedHashSet<>();
        for (TableDefinition table : unplacedTables) {
            coordinator.query("SELECT shoal.unprotect($1)", table.oid());
            if (table.distribution() != null && table.partitionKey() == null) {
                rewritten.add(table.oid());
            }
        }
        for (TableDefinition table : tables.created()) {
            if (table.isLookup()) {
                continue;
            }
            boolean filled = coordinator
                    .queryRow("SELECT shoal.lock_rows($1), shoal.unprotect($1)", table.oid())
                    .bool(0);
            if (filled && table.distribution() != null) {
                rewritten.add(table.oid());
            }
        }
        List<String> restore = suspend(rewritten);
        for (TableDefinition table : unplacedTables) {
            if (table.distribution() != null && rewritten.contains(table.oid())) {
                RowCopier.copyFromShards(cluster, table, table.distribution().colocation());
            }
        }

        String transactionTime = tables.convertsColumns()
                ? coordinator.queryRow("SELECT shoal.to_text(pg_catalog.now())").text(0)
                : null;
        runOnWorkers((target, script) -> {
            if (transactionTime != null) {
                script.add("SET LOCAL shoal.now = " + Quote.literal(transactionTime));
            }
            target.objects().renameRoles(script);
            target.tables().undo(script, target.node());
            target.objects().undo(script);
            target.objects().apply(script);
            target.tables().reshape(script, target.node(), target.objects());
        });
        FaultPoint.reach("ddl.reshaped");
        load(rewritten);
        FaultPoint.reach("ddl.loaded");
        runOnWorkers((target, script) -> {
            target.tables().complete(script, target.node());
            target.objects().drop(script);
        });

        restore.forEach(coordinator::execute);
        ConstraintBackfill.run(cluster, change);
        boolean hllChanged = !describeHll(change.before()).equals(describeHll(change.after()));
        work.stream()
                .map(Work::node)
                .filter(node -> hllChanged || isNew(node))
                .forEach(node -> WorkerRegistration.recordHll(cluster, node));
        FaultPoint.reach("ddl.propagated");
        return changedWorkers;
    }

    /** Whether a worker's copy was loaded whole or dropped, and so needs no captured changes. */
    boolean wasLoaded(Node node, long table) {
        return tables.dropped().stream().anyMatch(dropped -> dropped.oid() == table)
                || work.stream()
                        .filter(target -> target.node().equals(node))
                        .flatMap(target -> target.tables().loaded().stream())
                        .anyMatch(loaded -> loaded.oid() == table);
    }

    private static List<Object> describeHll(SchemaSnapshot snapshot) {
        return snapshot.objects().values().stream()
                .filter(SharedObject::isOptional)
                .<Object>map(extension -> List.of(extension, snapshot.getDependents(extension)))
                .toList();
    }

    /** The tables that lose their shards or copies and still exist. */
    private List<TableDefinition> listTablesLosingShards() {
        List<TableDefinition> unplacedTables = new ArrayList<>();
        for (TableDefinition table : tables.dropped()) {
            List<Row> rows = change.coordinator().query(COLUMNS, table.oid());
            if (table.isLookup() || rows.isEmpty()) {
                continue;
            }
            List<String> columns = TextArray.parse(rows.getFirst().text(0));
            if (table.distribution() != null
                    && !columns.equals(table.columns().stream()
                            .map(column -> column.name() + " " + column.typeVersion())
                            .toList())) {
                throw ShoalException.refuse(
                        "one statement changed both the distribution and the columns of \""
                                + table.name().name() + "\"",
                        "Do each in a statement of its own.");
            }
            unplacedTables.add(table);
        }
        return unplacedTables;
    }

    /** Returns the statements that restore what it suspends on the coordinator. */
    private List<String> suspend(Set<Long> rewritten) {
        Set<Long> moved = new LinkedHashSet<>(rewritten);
        work.stream()
                .flatMap(target -> target.tables().loaded().stream())
                .filter(table -> table.distribution() == null)
                .forEach(table -> moved.add(table.oid()));
        if (moved.isEmpty()) {
            return List.of();
        }
        List<String> restore =
                change.coordinator().query("SELECT * FROM shoal.suspend($1, $2)", moved, rewritten).stream()
                        .map(row -> row.text(0))
                        .toList();
        change.coordinator()
                .query("SELECT shoal.require_all_rows_visible(pg_catalog.unnest($1::pg_catalog.oid[]))", moved);
        return restore;
    }

    private void load(Set<Long> rewritten) {
        for (Work target : work) {
            target.tables().loaded().stream()
                    .filter(table -> table.distribution() == null)
                    .forEach(table -> RowCopier.copy(cluster, table, target.node()));
        }
        for (TableDefinition table : tables.created()) {
            if (table.distribution() != null && rewritten.contains(table.oid())) {
                if (preloaded == null
                        || preloaded.getLeafTables().stream().noneMatch(leaf -> leaf.oid() == table.oid())) {
                    RowCopier.copyToShards(cluster, table, table.distribution().colocation(), "");
                }
                change.coordinator().execute("TRUNCATE ONLY " + table.name().sql());
            }
        }
    }

    private void runOnWorkers(BiConsumer<Work, WorkerScript> write) {
        List<Runnable> runs = new ArrayList<>();
        for (Work target : work) {
            WorkerScript script = new WorkerScript(preloaded == null ? Set.of() : preloaded.getAppliedStatements());
            write.accept(target, script);
            if (!script.isEmpty()) {
                SqlConnection worker = cluster.worker(target.node());
                runs.add(() -> runScript(script, worker, target.node()));
            }
        }
        changedWorkers |= !runs.isEmpty();
        ParallelTasks.forEach(runs, Runnable::run);
    }

    private void runScript(WorkerScript script, SqlConnection worker, Node node) {
        try {
            script.run(worker);
        } catch (ShoalException e) {
            if (isNew(node) && (e.is(SqlState.INSUFFICIENT_PRIVILEGE) || e.is(SqlState.UNDEFINED_OBJECT))) {
                throw ShoalException.refuse(
                        "this role cannot create the database's objects on " + node + ": " + e.message(),
                        "Call citus_add_node as a superuser. Or, on that worker, create the extensions and the roles that"
                                + " own objects, and grant those roles to the caller.");
            }
            throw e;
        }
    }
}
