package dev.shoal.router.planner.metadata;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.LocalTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.View;
import dev.shoal.catalog.constraint.GlobalKey;
import java.util.List;

/** The part of {@link Metadata} that only writes and row locks need. A partition counts as its whole table. */
public interface WriteMetadata {
    /** Whether a foreign key of {@code child} refers to {@code parent}. */
    boolean hasForeignKey(Relation child, Relation parent);

    /** The OIDs of the tables whose rows a write to {@code relation} may change: its partitions, and cascades. */
    List<Long> getAffectedTables(Relation relation);

    /** The tables whose distribution key an ON UPDATE action changes, directly or not, with that of {@code table}. */
    List<DistributedTable> getCascadeTargets(DistributedTable table);

    /** The global keys that ON CONFLICT infers from {@code arbiter}, which is empty for all of them. */
    List<GlobalKey> getGlobalArbiters(DistributedTable table, String arbiter);

    /** A query for the values of {@code keys} in the rows of {@code source}, whose fields fill {@code columnNames}. */
    String buildProposedKeyQuery(DistributedTable table, List<GlobalKey> keys, List<String> columnNames, String source);

    LocalTableInfo getLocalTableInfo(LocalTable table);

    /** The columns whose change conflicts with FOR KEY SHARE: those of unique indexes that a foreign key could refer to. */
    List<String> getUniqueKeyColumns(Relation table);

    /** Whether the current role can lock every row that it can delete, which takes UPDATE and no row security. */
    boolean canLockRows(Relation table);

    /**
     * Whether {@code view} has copies on the shards, and only those give the current role its owner's {@code privileges} and
     * policies.
     */
    boolean needsShardView(View view, List<String> privileges);

    /** Whether the current role may read all columns of {@code table}, its system columns included. */
    boolean canReadAllColumns(Relation table);

    /** Whether the current role may read all columns of {@code table}, its system columns included, and create temporary tables. */
    boolean canRecordCursorRows(Relation table);

    boolean hasCascadedCheckOption(View view);

    /** @throws ShoalException unless the current role may insert into {@code columns}, whose defaults the router supplies */
    void checkDefaultPrivileges(DistributedTable table, List<Column> columns);

    /** @throws ShoalException unless the current role holds {@code privilege} on {@code base} as the owner of {@code view} does */
    void checkViewPrivileges(View view, Relation base, String privilege);

    /**
     * @param isAddressable whether it stores its rows itself and has no rules
     * @param primaryKey empty unless it is unique among the table's children too, and is not deferrable
     */
    record LocalTableInfo(boolean isAddressable, List<String> primaryKey) {}
}
