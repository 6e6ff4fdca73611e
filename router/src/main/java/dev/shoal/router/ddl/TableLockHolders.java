package dev.shoal.router.ddl;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.Relation;
import dev.shoal.router.executor.Execution;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The transactions that hold a lock on a table or its shards. Waiting for them here puts no request in the lock's queue. */
record TableLockHolders(Execution execution, Relation table) {
    private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final String HOLDERS = """
            SELECT virtualtransaction FROM pg_catalog.pg_locks
            WHERE granted AND pid IS DISTINCT FROM pg_catalog.pg_backend_pid()
                AND database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
                AND relation IN (SELECT pg_catalog.to_regclass(name) FROM pg_catalog.unnest($1::pg_catalog.text[]) name)""";

    private record Holder(Node node, String virtualTransactionId) {}

    /** Returns whether all the present holders have ended within {@code timeout}. */
    boolean awaitEnd(Duration timeout) {
        Set<Holder> holders = listHolders();
        long startNanos = System.nanoTime();
        while (!holders.isEmpty() && System.nanoTime() - startNanos < timeout.toNanos()) {
            LockSupport.parkNanos(POLL_NANOS);
            execution.statement().checkCancelled();
            holders.retainAll(listHolders());
        }
        return holders.isEmpty();
    }

    private Set<Holder> listHolders() {
        Set<Holder> holders = new HashSet<>();
        addHolders(execution.nodes().getCoordinatorNode(), List.of(table.name()), holders);
        execution
                .statement()
                .getCatalog()
                .nodes()
                .forEach(node -> addHolders(node, ShardNames.list(table, node), holders));
        return holders;
    }

    private void addHolders(Node node, List<QualifiedName> names, Set<Holder> holders) {
        execution
                .nodes()
                .outsideTransaction(node)
                .query(HOLDERS, names.stream().map(QualifiedName::sql).toList())
                .forEach(row -> holders.add(new Holder(node, row.text(0))));
    }
}
