package dev.shoal.router.planner.locking;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.LocalTable;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.Query;
import java.util.ArrayList;
import java.util.List;

/**
 * A table under a locking clause, and the key by which a row that was read without a lock is found again.
 *
 * @param key expressions over the table's columns. For a distributed table, the last is the hash of its distribution column
 * @param firstColumn the index of the first of {@code key} among the keys of all locked tables
 */
record LockedScan(TableInstance table, Scan.Lock lock, List<Scalar> key, int firstColumn, boolean hasPrimaryKey) {

    static LockedScan create(Scan scan, int firstColumn, Metadata metadata) {
        TableInstance table = scan.table();
        List<ColumnId> primaryKey = table.getRelation() instanceof LocalTable local
                ? table.getColumns().stream()
                        .filter(column ->
                                metadata.getLocalTableInfo(local).primaryKey().contains(column.getName()))
                        .toList()
                : table.getPrimaryKey();
        List<Scalar> key =
                new ArrayList<>(primaryKey.stream().map(ColumnId::toScalar).toList());
        if (key.isEmpty() && table.getRelation() instanceof ReferenceTable) {
            // The copies have other ctids.
            key.add(Scalars.createCall(
                    "shoal.to_text", Scalars.create(Scalar.Form.ROW, "", "ROW(", table.getColumns(), ")")));
        } else if (key.isEmpty()) {
            key.addAll(List.of(
                    table.getSystemColumn("ctid").toScalar(),
                    table.getSystemColumn("tableoid").toScalar()));
        }
        table.getDistributedTable()
                .ifPresent(distributed -> key.add(Scalars.applyTextFunction(
                        distributed.keyHash()::sql,
                        table.getDistributionColumn().orElseThrow().toScalar())));
        return new LockedScan(table, requireNonNull(scan.lock()), key, firstColumn, !primaryKey.isEmpty());
    }

    int getHashColumn() {
        return firstColumn + key.size() - 1;
    }

    /** Whether the lock conflicts with that of a foreign key check, which is taken on a worker's copy. */
    boolean locksCopies() {
        return locksCopies(table, lock);
    }

    static boolean locksCopies(TableInstance table, Scan.Lock lock) {
        return lock.strength() == Query.Lock.Strength.UPDATE
                && table.getRelation() instanceof ReferenceTable reference
                && reference.traits().isReferenced();
    }

    /** @param waits false for SKIP LOCKED, whatever the query asks for */
    Scan createScan(boolean waits) {
        return new Scan(
                table,
                table.getAllColumns(),
                null,
                waits ? lock : new Scan.Lock(lock.strength(), Query.Lock.WaitPolicy.SKIP_LOCKED));
    }

    /** The condition that a row has the key in {@code batchColumns}, the columns of all locked tables' keys. */
    Scalar matchKey(List<ColumnId> batchColumns) {
        return Scalars.concat("(", getIdentity(), ") = (", getIdentityColumns(batchColumns), ")");
    }

    /** The table's rows that are in {@code batch}, under its lock. */
    Operator restrictTo(Intermediate batch, boolean waits) {
        return restrictTo(batch, createScan(waits));
    }

    /** The table's rows that are in {@code batch}, as the statement's snapshot has them. */
    Operator restrictWithoutLock(Intermediate batch) {
        return restrictTo(batch, new Scan(table, table.getAllColumns(), null, null));
    }

    /** Whether the lock lets other transactions change the row's other columns, whose new values it then does not return. */
    boolean keepsSnapshotVersion() {
        return hasPrimaryKey && lock.strength() == Query.Lock.Strength.KEY_SHARE;
    }

    private Operator restrictTo(Intermediate batch, Scan scan) {
        Operator rows = new IntermediateScan(batch);
        Scalar keys = new Scalar.Subquery(
                Expression.Subquery.Kind.SET, Project.select(rows, getIdentityColumns(rows.outputs())));
        return new Filter(scan, List.of(Scalars.concat("(", getIdentity(), ") IN ", keys)));
    }

    /** The part of {@link #key} that identifies a row. */
    List<Scalar> getIdentity() {
        return hasPrimaryKey && table.getDistributedTable().isPresent() ? key.subList(0, key.size() - 1) : key;
    }

    private List<ColumnId> getIdentityColumns(List<ColumnId> batchColumns) {
        return batchColumns.subList(firstColumn, firstColumn + getIdentity().size());
    }
}
