package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ParallelTasks;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;

/**
 * Builds an index on a distributed table without blocking its writers. Each shard builds it concurrently under a
 * working name, and one transaction then creates it on the shell and gives the shards' indexes their name.
 */
public final class ConcurrentIndexBuilder {
    private static final String NEW_INDEX = """
            SELECT c.relname, i.indisunique, shoal.index_body(c.oid), c.oid,
                (SELECT consumer FROM shoal.global_key WHERE index_oid = c.oid AND NOT pg_catalog.row_security_active(table_oid))
            FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
            WHERE i.indrelid = $1 AND shoal.is_own_xid(c.xmin)""";

    private final DistributedTable table;
    private final String statement;
    private final Row index;

    /** The same for a second attempt, which so replaces what a crash left. */
    private final String workingName;

    private ConcurrentIndexBuilder(DistributedTable table, String statement, Row index) {
        this.table = table;
        this.statement = statement;
        this.index = index;
        this.workingName = GlobalKey.WORKING_NAME_PREFIX
                + findKeyConsumer()
                        .map(consumer -> consumer.substring(consumer.indexOf(':') + 1))
                        .orElse(table.oid() + "_"
                                + Integer.toHexString(index.text(0).hashCode()));
    }

    /** Returns the consumer of a global key whose rows the role can all see. The shell's index then gets the working name too. */
    public Optional<String> findKeyConsumer() {
        return Optional.ofNullable(index.nullable(4));
    }

    public String getName() {
        return index.text(0);
    }

    public QualifiedName getWorkingName() {
        return new QualifiedName(table.name().schema(), workingName);
    }

    /**
     * Tries a CREATE INDEX, without its CONCURRENTLY, on the shell and takes it back.
     *
     * @param coordinator outside any transaction
     * @return empty if it creates nothing
     */
    public static Optional<ConcurrentIndexBuilder> prepare(
            SqlConnection coordinator, DistributedTable table, String statement) {
        coordinator.execute("BEGIN; SET LOCAL shoal.ddl = on; SET LOCAL client_min_messages = error");
        try {
            List<SchemaEntry> violations = DdlValidator.listViolations(coordinator, table.oid());
            coordinator.query(statement);
            DdlValidator.refuseNewViolations(violations, DdlValidator.listViolations(coordinator, table.oid()));
            return coordinator.query(NEW_INDEX, table.oid()).stream()
                    .findFirst()
                    .map(index -> new ConcurrentIndexBuilder(table, statement, index));
        } finally {
            coordinator.execute("ROLLBACK");
        }
    }

    /** @param workers connections outside any transaction */
    public void build(Function<Node, SqlConnection> workers) {
        try {
            forEachShard(workers, (worker, group) -> {
                dropWorkingIndex(worker, group);
                worker.execute("CREATE " + (index.bool(1) ? "UNIQUE " : "") + "INDEX CONCURRENTLY " + workingName
                        + " ON " + table.shardName(group) + " " + index.text(2));
            });
        } catch (ShoalException e) {
            try {
                forEachShard(workers, this::dropWorkingIndex);
            } catch (ShoalException second) {
                e.addSuppressed(second);
            }
            throw e.with(ShoalException.MESSAGE, e.message().replace(workingName, index.text(0)))
                    .with(ShoalException.CONSTRAINT, index.text(0));
        }
        FaultPoint.reach("ddl.index-built");
    }

    /** Creates the index on the shell table. Finishing the change gives the shards' indexes its name. */
    public SchemaChange createOnCoordinator(ClusterConnections cluster) {
        SqlConnection coordinator = cluster.coordinator();
        SchemaChange change = SchemaChange.begin(
                cluster, new DdlHints(DdlHints.Source.RELATION_DDL, false, true, Map.of(), Set.of(), Map.of()));
        coordinator.query(statement);
        List<Row> created = coordinator.query(NEW_INDEX, table.oid());
        if (created.size() != 1
                || !created.getFirst()
                        .values()
                        .subList(0, 3)
                        .equals(index.values().subList(0, 3))
                || !Catalog.load(coordinator).relation(table.oid()).equals(Optional.of(table))) {
            throw ShoalException.of(
                    SqlState.SERIALIZATION_FAILURE,
                    "table \"" + table.name().name() + "\" changed while its index was built");
        }
        if (findKeyConsumer().isPresent()) {
            coordinator.query(
                    "ALTER INDEX " + Quote.qualified(table.name().schema(), getName()) + " RENAME TO " + workingName);
        }
        change.addExistingIndex(table.oid(), created.getFirst().int8(3), workingName);
        return change;
    }

    private void dropWorkingIndex(SqlConnection worker, ShardGroup group) {
        if (worker.queryRow("SELECT pg_catalog.to_regclass($1) IS NOT NULL", workingIndex(group))
                .bool(0)) {
            worker.execute("DROP INDEX CONCURRENTLY " + workingIndex(group));
        }
    }

    private String workingIndex(ShardGroup group) {
        return Quote.qualified(group.schemaFor(table.name().schema()), workingName);
    }

    private void forEachShard(Function<Node, SqlConnection> connections, BiConsumer<SqlConnection, ShardGroup> work) {
        Map<Node, SqlConnection> workers = new HashMap<>();
        table.groups().forEach(group -> workers.computeIfAbsent(group.node(), connections));
        ParallelTasks.forEach(
                workers.entrySet(),
                worker -> table.groups().stream()
                        .filter(group -> group.node().equals(worker.getKey()))
                        .forEach(group -> work.accept(worker.getValue(), group)));
    }
}
