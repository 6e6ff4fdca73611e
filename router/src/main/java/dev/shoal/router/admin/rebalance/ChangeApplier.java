package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Keeps the pieces of a move in step with a stream of changes, applying them in batches of bounded size. */
final class ChangeApplier {
    private static final long BATCH_CHARACTERS = 2 << 20;

    /** What a value costs in memory beside its text. */
    private static final int VALUE_OVERHEAD = 32;

    private final SqlConnection target;
    private final Map<QualifiedName, TableChangeBuffer> tables = new HashMap<>();
    private long buffered;
    private boolean uncommitted;

    ChangeApplier(MoveLayout layout, SqlConnection target) {
        this.target = target;
        layout.leaves()
                .forEach(table -> tables.put(
                        layout.source().shardOf(table.name()),
                        new TableChangeBuffer(List.copyOf(layout.pieces()), table, target)));
    }

    void add(ChangeStream.RowChange change) {
        TableChangeBuffer table = tables.get(change.table().name());
        if (table == null) {
            throw MoveLayout.changed();
        }
        count(table, change.table(), change.oldRow(), -1);
        count(table, change.table(), change.newRow(), 1);
        if (buffered > BATCH_CHARACTERS) {
            write();
        }
    }

    private void count(TableChangeBuffer table, ChangeStream.Table described, @Nullable Row row, int copies) {
        if (row != null) {
            table.count(described.columns(), row, copies);
            for (String value : row.values()) {
                buffered += VALUE_OVERHEAD + (value == null ? 0 : value.length());
            }
        }
    }

    /** A batch may end inside a source transaction, where deferrable constraints need not hold. */
    private void write() {
        if (!uncommitted) {
            target.execute("BEGIN; SET CONSTRAINTS ALL DEFERRED");
            uncommitted = true;
        }
        tables.values().forEach(TableChangeBuffer::write);
        buffered = 0;
    }

    boolean hasUncommitted() {
        return uncommitted;
    }

    /** To be called only where a source transaction has ended. The switch's own commit makes it durable. */
    void commit() {
        if (buffered > 0) {
            write();
        }
        if (uncommitted) {
            target.execute("SET LOCAL synchronous_commit = off; COMMIT");
            uncommitted = false;
        }
    }
}
