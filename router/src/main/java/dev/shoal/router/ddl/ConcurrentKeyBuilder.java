package dev.shoal.router.ddl;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.schemasync.ConcurrentIndexBuilder;
import dev.shoal.catalog.schemasync.ConstraintBackfill;
import dev.shoal.catalog.schemasync.DdlHints;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.constraint.ConcurrentLookupFiller;
import dev.shoal.router.executor.constraint.ShortTransactions;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.function.Consumer;

/**
 * CREATE UNIQUE INDEX CONCURRENTLY for a global key. The shards build their indexes. One short transaction then creates the
 * index under a working name, from when on writers maintain its lookup table. It gets its name once the older rows are there.
 */
final class ConcurrentKeyBuilder {
    private final ConcurrentIndexBuilder index;
    private final DistributedTable table;
    private final String consumer;
    private final ShortTransactions transactions;

    /** A second run of the statement replaces the working index by one of the same name. */
    private long indexOid;

    ConcurrentKeyBuilder(ConcurrentIndexBuilder index, DistributedTable table, Execution execution) {
        this.index = index;
        this.table = table;
        this.consumer = index.findKeyConsumer().orElseThrow();
        this.transactions = new ShortTransactions(execution);
    }

    void run() {
        transactions.rollBack();
        dropWorkingIndex(false);
        UtilityStatement.runOnWorkers(
                () -> index.build(transactions.getExecution().nodes()::outsideTransaction));
        transactions.run(execution -> {
            limitLockWaits(execution);
            DdlExecutor.finish(execution, index.createOnCoordinator(execution.nodes()));
            indexOid = findWorkingIndexOid(execution.nodes().coordinator());
        });
        try {
            FaultPoint.reach("ddl.key-maintained");
            ConcurrentLookupFiller filler = new ConcurrentLookupFiller(consumer, table, transactions);
            filler.run();
            FaultPoint.reach("ddl.key-filled");
            runDdl(coordinator -> {
                filler.requireUnchanged(transactions.getExecution());
                renameWorkingIndex(coordinator);
            });
        } catch (ShoalException e) {
            try {
                dropWorkingIndex(true);
            } catch (ShoalException second) {
                e.addSuppressed(second);
            }
            throw restate(e);
        }
    }

    private void renameWorkingIndex(SqlConnection coordinator) {
        coordinator.execute("SELECT shoal.lock_schema()");
        if (findWorkingIndexOid(coordinator) != indexOid) {
            throw ShoalException.of(
                    SqlState.SERIALIZATION_FAILURE,
                    "index \"" + index.getName() + "\" was replaced while it was built");
        }
        ConstraintBackfill.declareKeyComplete(coordinator);
        coordinator.execute(
                "ALTER INDEX " + index.getWorkingName().sql() + " RENAME TO " + Quote.identifier(index.getName()));
    }

    /** Returns 0 if no index has the working name. */
    private long findWorkingIndexOid(SqlConnection coordinator) {
        return coordinator
                .queryRow(
                        "SELECT coalesce(pg_catalog.to_regclass($1)::pg_catalog.oid, 0)",
                        index.getWorkingName().sql())
                .int8(0);
    }

    /** A cancelled build leaves the working index, as PostgreSQL leaves an invalid one. */
    private void dropWorkingIndex(boolean onlyOwn) {
        if (transactions
                .getExecution()
                .statement()
                .getCatalog()
                .getGlobalConstraints()
                .findKey(consumer)
                .isPresent()) {
            runDdl(coordinator -> {
                if (!onlyOwn || findWorkingIndexOid(coordinator) == indexOid) {
                    coordinator.execute(
                            "DROP INDEX IF EXISTS " + index.getWorkingName().sql());
                }
            });
        }
    }

    private void runDdl(Consumer<SqlConnection> statements) {
        transactions.run(execution -> {
            limitLockWaits(execution);
            DdlExecutor.runAndPropagate(execution, DdlHints.of(DdlHints.Source.RELATION_DDL, false), () -> {
                statements.accept(execution.nodes().coordinator());
                return "CREATE INDEX";
            });
        });
    }

    /** A statement that waits for a table lock blocks all later ones. */
    private static void limitLockWaits(Execution execution) {
        execution
                .statement()
                .getCatalog()
                .nodes()
                .forEach(node -> execution.nodes().worker(node).execute(ShortTransactions.SET_LOCK_TIMEOUT));
    }

    private ShoalException restate(ShoalException error) {
        String workingName = index.getWorkingName().name();
        return workingName.equals(error.field(ShoalException.CONSTRAINT))
                ? error.with(ShoalException.MESSAGE, error.message().replace(workingName, index.getName()))
                        .with(ShoalException.CONSTRAINT, index.getName())
                : error;
    }
}
