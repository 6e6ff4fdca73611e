package dev.shoal.router.planner.operator;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.TableProperties;
import java.util.List;
import java.util.Optional;

/** One occurrence of a relation in a statement, with its columns. Equal only to itself. */
public final class TableInstance {
    private static final List<Column> SYSTEM_COLUMNS = List.of(
            declareSystemColumn("ctid", "tid", 27),
            declareSystemColumn("xmin", "xid", 28),
            declareSystemColumn("xmax", "xid", 28),
            declareSystemColumn("cmin", "cid", 29),
            declareSystemColumn("cmax", "cid", 29),
            declareSystemColumn("tableoid", "oid", 26));

    private final Relation relation;
    private final String alias;
    private final boolean only;
    private final boolean target;
    private final List<ColumnId> columns;
    private final List<ColumnId> systemColumns;

    /** @param target whether a write changes it: its rows then stay on their shards, and it keeps its alias */
    public TableInstance(Relation relation, String alias, boolean only, boolean target) {
        this.relation = relation;
        this.alias = alias;
        this.only = only;
        this.target = target;
        this.columns = createColumns(relation.columns());
        this.systemColumns = createColumns(SYSTEM_COLUMNS.stream()
                .filter(column -> relation.column(column.name()).isEmpty())
                .toList());
    }

    private List<ColumnId> createColumns(List<Column> declarations) {
        return declarations.stream()
                .map(column -> new ColumnId(column.name(), column, ColumnId.getHash(column), this))
                .toList();
    }

    private static Column declareSystemColumn(String name, String type, int typeOid) {
        return Declarations.create(
                name, "pg_catalog." + type, "pg_catalog." + type, typeOid, Column.TypeKind.SCALAR, null);
    }

    public Relation getRelation() {
        return relation;
    }

    public Optional<DistributedTable> getDistributedTable() {
        return relation instanceof DistributedTable table ? Optional.of(table) : Optional.empty();
    }

    public String getAlias() {
        return alias;
    }

    public boolean isOnly() {
        return only;
    }

    public boolean isTarget() {
        return target;
    }

    /** Returns the columns in the order of {@code SELECT *}. */
    public List<ColumnId> getColumns() {
        return columns;
    }

    public List<ColumnId> getSystemColumns() {
        return systemColumns;
    }

    public ColumnId getSystemColumn(String name) {
        return systemColumns.stream()
                .filter(column -> column.getName().equals(name))
                .findFirst()
                .orElseThrow();
    }

    /** Returns the columns, then the system columns. */
    public List<ColumnId> getAllColumns() {
        return Operators.concat(columns, systemColumns);
    }

    /** Returns the distribution column of a distributed table. */
    public Optional<ColumnId> getDistributionColumn() {
        return getDistributedTable().map(table -> columns.get(table.keyIndex()));
    }

    /** Returns the primary key of a distributed or reference table, unless it is deferrable; otherwise no columns. */
    public List<ColumnId> getPrimaryKey() {
        TableProperties properties = relation instanceof DistributedTable table
                ? table.traits()
                : relation instanceof ReferenceTable table ? table.traits() : null;
        return properties == null || properties.deferrableKey()
                ? List.of()
                : columns.stream()
                        .filter(column -> properties.primaryKey().contains(column.getName()))
                        .toList();
    }
}
