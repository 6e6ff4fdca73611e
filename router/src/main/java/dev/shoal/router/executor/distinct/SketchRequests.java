package dev.shoal.router.executor.distinct;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.plan.distinct.MaterializedSketch;
import dev.shoal.router.planner.query.SketchDefinitions;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * The router's part of {@code create_distinct_sketch} and {@code drop_distinct_sketch}. Their arguments are the table's
 * OID, the expression, and the names of the columns to group by.
 */
public final class SketchRequests {
    private final Execution execution;
    private final Consumer<String> ddl;

    /** @param ddl runs a script on the coordinator and brings the workers into line */
    public SketchRequests(Execution execution, Consumer<String> ddl) {
        this.execution = execution;
        this.ddl = ddl;
    }

    public void create(List<String> arguments) {
        DistributedTable table = table(arguments);
        MaterializedSketch sketch = sketch(table, arguments);
        requireImmutable(table, sketch, arguments.get(1));
        CatalogSnapshot catalog = execution.statement().getCatalog();
        List<Optional<String>> hllSchemas =
                catalog.nodes().stream().map(catalog::hllSchema).distinct().toList();
        ddl.accept(sketch.createTriggers(
                table, hllSchemas.size() == 1 ? hllSchemas.getFirst().orElse(null) : null));

        ShardsByWorker.inParallel(table.groups(), (node, local) -> {
            // The worker is in the transaction already, with its new triggers, and is not checked for a stale epoch.
            Backend worker = execution.nodes().outsideTransaction(node);
            SketchCompactor compactor =
                    new SketchCompactor(worker, table, catalog.hllSchema(node).orElse(null));
            return () -> local.forEach(group -> compactor.rebuild(sketch, group));
        });
    }

    /** Without an expression it drops all of the table's sketches, and without columns all those of the expression. */
    public void drop(List<String> arguments) {
        DistributedTable table = table(arguments);
        String prefix =
                switch (arguments.size()) {
                    case 1 -> MaterializedSketch.PREFIX;
                    case 2 -> sketch(table, arguments).family();
                    default -> sketch(table, arguments).name();
                };
        String drops = execution
                .coordinator()
                .join(AccessMode.WRITE)
                .query(
                        "SELECT tgname, tgrelid::pg_catalog.regclass FROM shoal.list_sketched_relations($1::int8::oid) member"
                                + " JOIN pg_catalog.pg_trigger ON tgrelid = member WHERE starts_with(tgname, $2)",
                        table.oid(),
                        prefix)
                .stream()
                .map(row -> "DROP TRIGGER " + Quote.identifier(row.text(0)) + " ON " + row.text(1))
                .collect(joining(";"));
        if (drops.isEmpty()) {
            throw ShoalException.of(SqlState.UNDEFINED_OBJECT, "table " + table.name() + " has no such sketch");
        }
        ddl.accept(drops);
        execution
                .statement()
                .getCatalog()
                .nodes()
                .forEach(node -> execution.nodes().worker(node).execute("SELECT shoal.sweep_sketches()"));
    }

    private DistributedTable table(List<String> arguments) {
        if (execution
                        .statement()
                        .getCatalog()
                        .relation(Long.parseLong(arguments.getFirst()))
                        .orElse(null)
                instanceof DistributedTable table) {
            return table;
        }
        throw ShoalException.refuse("only a distributed table keeps sketches", "Call create_distributed_table first.");
    }

    private MaterializedSketch sketch(DistributedTable table, List<String> arguments) {
        List<String> names = arguments.subList(2, arguments.size());
        List<Column> groupBy = table.columns().stream()
                .filter(column -> names.contains(column.name()))
                .toList();
        return SketchDefinitions.define(execution.statement().planContext(), table, arguments.get(1))
                .groupedBy(groupBy);
    }

    /** PostgreSQL judges: it indexes only what is immutable. The index is made under the triggers' search_path, and undone. */
    private void requireImmutable(DistributedTable table, MaterializedSketch sketch, String expression) {
        if (sketch.computed().isEmpty()) {
            return;
        }
        SqlConnection coordinator = execution.coordinator().join(AccessMode.WRITE);
        String fields = sketch.computed().stream()
                .map(field -> "(" + field + " IS NULL)")
                .collect(joining(" OR "));
        try {
            coordinator.execute("SAVEPOINT shoal_sketch; SET LOCAL shoal.ddl = on; SET LOCAL search_path = pg_catalog");
            coordinator.execute("CREATE INDEX ON " + table.name().sql() + " ((" + fields + "))");
            coordinator.execute("ROLLBACK TO shoal_sketch; RELEASE shoal_sketch");
        } catch (ShoalException e) {
            if (!e.isInClassOf(SqlState.SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)) {
                throw e;
            }
            throw ShoalException.refuse(
                            "a sketch of " + expression + " cannot be kept: it must be immutable and built in",
                            "Store the value in a column, and keep a sketch of that.")
                    .causedBy(e);
        }
    }
}
