package dev.shoal.router.ddl;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.schemasync.ConcurrentIndexBuilder;
import dev.shoal.catalog.schemasync.DdlHints;
import dev.shoal.router.executor.Execution;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.statement.DdlStatement;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Statements with CONCURRENTLY. Indexes of distributed tables are really built and dropped so. An index of a reference
 * table is built, and a partition is detached, without the word, which makes that atomic across the nodes.
 */
final class ConcurrentDdl {
    private static final DdlStatement PLAIN_DDL = new DdlStatement.Generic(DdlStatement.Subject.RELATION);

    private static final Duration DETACH_WAIT_TIMEOUT = Duration.ofSeconds(2);
    private static final String HAS_DEFAULT_PARTITION =
            "SELECT FROM pg_catalog.pg_partitioned_table WHERE partrelid = $1 AND partdefid <> 0";

    private final UtilityStatement utility;
    private final Execution execution;
    private final SqlConnection coordinator;

    ConcurrentDdl(UtilityStatement utility) {
        this.utility = utility;
        this.execution = utility.execution();
        this.coordinator =
                execution.nodes().outsideTransaction(execution.nodes().getCoordinatorNode());
    }

    String createIndex(DdlStatement.CreateIndexConcurrently create) {
        Relation relation = findRoutedTable(create.table()).orElse(null);
        if (relation == null) {
            return utility.runOutsideTransaction();
        }
        UtilityStatement plain = utility.withSpanReplaced(create.concurrently(), "");
        if (!(relation instanceof DistributedTable table)) {
            return DdlExecutor.runAndPropagate(plain, PLAIN_DDL);
        }
        if (table.traits().partitioned()) {
            // The coordinator rejects it.
            return utility.runOutsideTransaction();
        }
        Optional<ConcurrentIndexBuilder> index = ConcurrentIndexBuilder.prepare(
                coordinator, table, plain.statement().text());
        if (index.isEmpty()) {
            return DdlExecutor.runAndPropagate(plain, PLAIN_DDL);
        }
        if (index.get().findKeyConsumer().isPresent()) {
            new ConcurrentKeyBuilder(index.get(), table, execution).run();
            return "CREATE INDEX";
        }
        UtilityStatement.runOnWorkers(() -> index.get().build(execution.nodes()::outsideTransaction));
        DdlExecutor.finish(execution, index.get().createOnCoordinator(execution.nodes()));
        return "CREATE INDEX";
    }

    /**
     * The coordinator goes first, since it checks the statement. If the rest is interrupted, the table's next DDL finds
     * that the index is gone, and drops what the workers still have.
     */
    String dropIndex(DdlStatement.DropIndexConcurrently drop) {
        Optional<Relation> table = execution.statement().isWholeTransaction()
                ? ShardNames.findIndexedTable(coordinator, execution.statement().getCatalog(), drop.index())
                : Optional.empty();
        String tag = utility.runOutsideTransaction();
        if (table.isEmpty()) {
            return tag;
        }
        Function<Node, List<String>> statements = node -> ShardNames.list(table.get(), node).stream()
                .map(shard -> "DROP INDEX CONCURRENTLY IF EXISTS "
                        + Quote.qualified(shard.schema(), drop.index().getLast()))
                .toList();
        MaintenanceCommands.executeOnWorkers(execution, statements);
        return DdlExecutor.runAndPropagate(execution, DdlHints.of(DdlHints.Source.RELATION_DDL, false), () -> {
            execution
                    .nodes()
                    .coordinator()
                    .query(
                            "SELECT shoal.request('synchronize', $1)",
                            table.get().oid());
            return tag;
        });
    }

    String detachPartition(DdlStatement.DetachPartitionConcurrently detach) {
        Optional<Relation> table = findRoutedTable(detach.table());
        // The coordinator rejects the statement if there is a default partition.
        if (table.isEmpty()
                || !coordinator.query(HAS_DEFAULT_PARTITION, table.get().oid()).isEmpty()) {
            return utility.runOutsideTransaction();
        }
        // PostgreSQL hides the partition from foreign key checks while it waits, which one atomic step cannot do.
        if (table.get() instanceof DistributedTable distributed
                && distributed.traits().isReferenced()) {
            throw ShoalException.refuse(
                    "cannot detach a partition of distributed table \""
                            + distributed.name().name() + "\" concurrently, since a foreign key refers to it",
                    "Run the statement without CONCURRENTLY.");
        }
        // The lock of the plain statement would queue all other clients behind a long transaction.
        if (!new TableLockHolders(execution, table.get()).awaitEnd(DETACH_WAIT_TIMEOUT)) {
            throw ShoalException.refuse(
                    "cannot detach a partition of distributed table \""
                            + table.get().name().name()
                            + "\" concurrently, since a transaction has used the table for more than "
                            + DETACH_WAIT_TIMEOUT.toSeconds() + " s",
                    "Run the statement when that transaction has ended, or without CONCURRENTLY.");
        }
        return DdlExecutor.runAndPropagate(utility.withSpanReplaced(detach.concurrently(), ""), PLAIN_DDL);
    }

    /** Empty also inside a transaction block, where the coordinator rejects the statement. */
    private Optional<Relation> findRoutedTable(List<String> name) {
        if (!execution.statement().isWholeTransaction()) {
            return Optional.empty();
        }
        Row table = coordinator.queryRow(
                "SELECT coalesce(pg_catalog.to_regclass($1)::pg_catalog.oid, 0)", ShardNames.quote(name));
        return execution.statement().getCatalog().relation(table.int8(0));
    }
}
