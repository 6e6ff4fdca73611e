package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ParallelTasks;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.TextArray;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the copies of reference tables equal. A write runs once, on the coordinator, where triggers log the
 * rows that it changes. Workers get those rows, and their foreign keys cascade into the shards.
 */
public final class ReferenceTableReplicator {
    private ReferenceTableReplicator() {}

    /** One changed row as text. An insert has no old row and a delete no new one. */
    private record Change(
            long oid,
            String table,
            @Nullable String oldRow,
            @Nullable String newRow) {
        boolean insertsInto(long tableOid) {
            return oid == tableOid && oldRow == null;
        }

        boolean hasSameKind(Change other) {
            return table.equals(other.table)
                    && (oldRow == null) == (other.oldRow == null)
                    && (newRow == null) == (other.newRow == null);
        }
    }

    /** Allows writes to reference tables in this transaction, until {@link #ship}. */
    public static void capture(SqlConnection coordinator) {
        coordinator.execute("SET LOCAL shoal.capture = on");
    }

    /** Applies what was written since {@link #capture} to every worker. With nothing written it uses no worker. */
    public static void ship(ClusterConnections clusterConnections) {
        ship(clusterConnections, (node, table) -> false);
    }

    /** @param upToDate whether a worker's copy of the table with some OID has the changes already */
    public static void ship(ClusterConnections clusterConnections, BiPredicate<Node, Long> upToDate) {
        SqlConnection coordinator = clusterConnections.coordinator();
        List<Row> batch = coordinator.query("SELECT * FROM shoal.take_captured(0)");
        if (batch.isEmpty()) {
            return;
        }
        // A snapshot might predate a node that was added while this writer waited for citus_add_node.
        List<Copy> copies = Catalog.nodes(coordinator).stream()
                .map(node -> new Copy(clusterConnections.worker(node), table -> upToDate.test(node, table)))
                .toList();
        while (!batch.isEmpty()) {
            List<Change> changes = batch.stream()
                    .map(row -> new Change(row.int8(1), row.text(2), row.nullable(3), row.nullable(4)))
                    .toList();
            ParallelTasks.forEach(copies, copy -> copy.apply(changes));
            batch = coordinator.query(
                    "SELECT * FROM shoal.take_captured($1)", batch.getLast().int8(0));
        }
        copies.forEach(Copy::finish);
    }

    /** One worker's copies. A user's trigger can change a row before the change that fired it is logged. */
    private static final class Copy {
        private final SqlConnection worker;
        private final LongPredicate upToDate;

        /** The changes whose old row a later change has yet to produce. */
        private List<Change> deferred = new ArrayList<>();

        Copy(SqlConnection worker, LongPredicate upToDate) {
            this.worker = worker;
            this.upToDate = upToDate;
        }

        void apply(List<Change> changes) {
            for (int start = 0; start < changes.size(); ) {
                int end = findRunEnd(changes, start);
                Change first = changes.get(start);
                int insertStart = first.oldRow() == null ? start : end;
                if (first.newRow() == null
                        && end < changes.size()
                        && changes.get(end).insertsInto(first.oid())) {
                    end = findRunEnd(changes, end);
                }
                if (!upToDate.test(first.oid())) {
                    applyRun(first.table(), changes.subList(start, insertStart), changes.subList(insertStart, end));
                }
                start = end;
            }
        }

        private static int findRunEnd(List<Change> changes, int start) {
            int end = start + 1;
            while (end < changes.size() && changes.get(end).hasSameKind(changes.get(start))) {
                end++;
            }
            return end;
        }

        /** Repeats the changes that missed their row while that makes progress. */
        private void applyRun(String table, List<Change> run, List<Change> inserts) {
            List<Change> missed = sendChanges(table, run, inserts);
            for (int previousCount = run.size(); !missed.isEmpty() && missed.size() < previousCount; ) {
                previousCount = missed.size();
                missed = sendChanges(table, missed, List.of());
            }
            deferred.addAll(missed);
        }

        /** Returns the changes of {@code run} whose old row the worker does not have. */
        private List<Change> sendChanges(String table, List<Change> run, List<Change> inserts) {
            Row missed;
            try {
                missed = worker.queryRow(
                        "SELECT shoal.apply_changes($1, $2, $3, $4)",
                        table,
                        listRows(run, Change::oldRow),
                        listRows(run, Change::newRow),
                        listRows(inserts, Change::newRow));
            } catch (ShoalException e) {
                throw ShardGroup.explainMisplacedRow(e).with(ShoalException.WHERE, null);
            }
            return TextArray.parse(missed.text(0)).stream()
                    .map(position -> run.get(Integer.parseInt(position) - 1))
                    .toList();
        }

        private static @Nullable List<String> listRows(List<Change> changes, Function<Change, @Nullable String> row) {
            List<String> rows =
                    changes.stream().map(row).filter(Objects::nonNull).toList();
            return rows.isEmpty() ? null : rows;
        }

        void finish() {
            while (!deferred.isEmpty()) {
                List<Change> changes = deferred;
                deferred = new ArrayList<>();
                apply(changes);
                if (deferred.size() == changes.size()) {
                    throw ShoalException.of(
                            SqlState.SERIALIZATION_FAILURE,
                            "a copy of reference table " + changes.getFirst().table()
                                    + " does not show a row that was changed on the coordinator");
                }
            }
        }
    }
}
