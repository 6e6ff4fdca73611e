package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.schemasync.ColumnDefinition;
import dev.shoal.catalog.schemasync.PreloadedShards;
import dev.shoal.catalog.schemasync.SchemaChange;
import dev.shoal.catalog.schemasync.TableDefinition;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.executor.Execution;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Fills the shards of a local table while clients write it. A trigger, committed first, captures their changes. The
 * statement's own transaction copies the rows, builds the indexes and applies the changes, the last of them under a lock.
 * So a failure at any point leaves the table local and whole.
 */
public final class ConcurrentDistribution {
    private static final int BATCH_ROW_COUNT = 2000;
    private static final int MAX_ROUND_COUNT = 10;
    private static final int LOCK_TIMEOUT_MILLIS = 200;

    private static final String REGISTER = """
            SELECT shoal.create_distributed_table(
                $1::pg_catalog.oid::pg_catalog.regclass, $2, $3, $4, nullif($5, '')::pg_catalog.int4)""";

    private static final String ENABLE_CAPTURE = """
            SELECT leaf::pg_catalog.oid, pg_catalog.pg_advisory_xact_lock(
                'shoal.distribution_change'::pg_catalog.regclass::pg_catalog.oid::int, leaf::pg_catalog.oid::int)
            FROM shoal.list_leaf_tables($1::pg_catalog.oid::pg_catalog.regclass) leaf""";

    /** Losses come first, so that a batch never holds two rows of one key. */
    private static final String DECLARE_CHANGES = """
            DECLARE shoal_changes NO SCROLL CURSOR FOR SELECT r.*, c.gain FROM shoal.take_distribution_changes(%d) c,
            LATERAL (SELECT %s, %s FROM pg_catalog.unnest(ARRAY[c.row_text::%s])) r ORDER BY c.gain""";

    private final Execution execution;
    private final SqlConnection coordinator;
    private final List<String> arguments;

    /** @param arguments those of {@code create_distributed_table}, with the table's OID */
    public ConcurrentDistribution(Execution execution, List<String> arguments) {
        this.execution = execution;
        this.coordinator = execution.nodes().coordinator();
        this.arguments = arguments;
    }

    /** @param finishChange finishes {@code change}, once the table is locked and the shards have all its rows */
    public void run(SchemaChange change, Runnable finishChange) {
        if (!execution.statement().isWholeTransaction()) {
            throw ShoalException.of(
                    SqlState.ACTIVE_SQL_TRANSACTION,
                    "create_distributed_table_concurrently cannot run inside a transaction block");
        }
        coordinator.execute("SAVEPOINT shoal_distribution");
        coordinator.query(REGISTER, arguments.toArray());
        long tableOid = Long.parseLong(arguments.getFirst());
        List<Long> leafOids = coordinator.query(ENABLE_CAPTURE, tableOid).stream()
                .map(row -> row.int8(0))
                .toList();
        try {
            leafOids.forEach(leaf -> alterTrigger("create", leaf, LockRetryPolicy.UNTIL_CANCELLED));
            coordinator.query("SELECT shoal.lock_captured_table($1::pg_catalog.oid, $2)", tableOid, leafOids);
            fillShards(change.preloadShards(tableOid));
            finishChange.run();
        } catch (ShoalException e) {
            dropTriggersAfterFailure(leafOids, e);
            throw e;
        }
    }

    private void fillShards(PreloadedShards shards) {
        shards.createTables();
        for (TableDefinition table : shards.getLeafTables()) {
            // The copy includes exactly the changes that its snapshot sees.
            shards.copyRows(
                    table,
                    "WITH copied AS (DELETE FROM shoal.distribution_change WHERE relation = " + table.oid() + ") ");
        }
        FaultPoint.reach("distribution.copied");
        shards.createIndexes();
        int roundCount = 1;
        while (applyChanges(shards) > BATCH_ROW_COUNT && roundCount < MAX_ROUND_COUNT) {
            roundCount++;
        }
        coordinator.execute("SELECT shoal.lock_registered_tables()");
        applyChanges(shards);
    }

    /** Returns the number of rows that differed. */
    private long applyChanges(PreloadedShards shards) {
        long rowCount = 0;
        for (TableDefinition table : shards.getLeafTables()) {
            coordinator.execute(DECLARE_CHANGES.formatted(
                    table.oid(),
                    table.portableValues(),
                    table.hash(),
                    table.name().sql()));
            for (List<Row> batch = fetchBatch(); !batch.isEmpty(); batch = fetchBatch()) {
                applyBatch(shards, table, batch);
                rowCount += batch.size();
            }
            coordinator.execute("CLOSE shoal_changes");
        }
        return rowCount;
    }

    private List<Row> fetchBatch() {
        return coordinator.query("FETCH " + BATCH_ROW_COUNT + " FROM shoal_changes");
    }

    /** A row of the batch has the stored columns, the hash and the gain. */
    private void applyBatch(PreloadedShards shards, TableDefinition table, List<Row> batch) {
        List<String> columnNames = table.columns().stream()
                .filter(column -> column.generation() == null)
                .map(ColumnDefinition::name)
                .toList();
        Map<ShardGroup, TableChangeBuffer> buffers = new HashMap<>();
        for (Row row : batch) {
            ShardGroup group = shards.getColocation().groupFor((int) row.int8(columnNames.size()));
            buffers.computeIfAbsent(
                            group,
                            key -> new TableChangeBuffer(
                                    List.of(group), table, execution.nodes().worker(group.node())))
                    .count(columnNames, row, (int) row.int8(columnNames.size() + 1));
        }
        buffers.values().forEach(TableChangeBuffer::write);
    }

    /** Commits on a connection of its own. It waits only briefly at a time, since clients queue behind its lock. */
    private void alterTrigger(String action, long leafOid, int maxAttemptCount) {
        var participants = execution.transaction().participants();
        Backend backend = participants
                .cluster()
                .pools()
                .connector()
                .open(execution.nodes().getCoordinatorNode());
        try {
            backend.settings().apply(participants.settings());
            backend.execute("SET lock_timeout = " + LOCK_TIMEOUT_MILLIS);
            for (int attemptCount = 1; ; attemptCount++) {
                try {
                    backend.query("SELECT shoal." + action + "_distribution_trigger($1::pg_catalog.oid)", leafOid);
                    return;
                } catch (ShoalException e) {
                    if (!e.is(SqlState.LOCK_NOT_AVAILABLE) || attemptCount == maxAttemptCount) {
                        throw e;
                    }
                }
                execution.statement().checkCancelled();
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(LOCK_TIMEOUT_MILLIS));
            }
        } finally {
            backend.release();
        }
    }

    private void dropTriggersAfterFailure(List<Long> leafOids, ShoalException failure) {
        try {
            coordinator.execute("ROLLBACK TO shoal_distribution");
            leafOids.forEach(leaf -> alterTrigger("drop", leaf, MAX_ROUND_COUNT));
        } catch (ShoalException e) {
            failure.addSuppressed(e);
        }
    }
}
