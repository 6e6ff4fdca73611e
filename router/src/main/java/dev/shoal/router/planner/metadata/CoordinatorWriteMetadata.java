package dev.shoal.router.planner.metadata;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.LocalTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.TextArray;
import dev.shoal.catalog.View;
import dev.shoal.catalog.constraint.GlobalKey;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;

/** Answers from the coordinator's system catalogs. */
public class CoordinatorWriteMetadata implements WriteMetadata {
    private static final String FOREIGN_KEYS = """
            WITH RECURSIVE foreign_key AS (
                SELECT coalesce(pg_catalog.pg_partition_root(conrelid), conrelid)::pg_catalog.oid AS child,
                    coalesce(pg_catalog.pg_partition_root(confrelid), confrelid)::pg_catalog.oid AS parent,
                    confupdtype IN ('c', 'n', 'd') AS acts_on_update, confdeltype IN ('c', 'n', 'd') AS acts_on_delete,
                    conrelid, confrelid, conkey, confkey
                FROM pg_catalog.pg_constraint WHERE contype = 'f'),
            root (oid) AS (SELECT coalesce(pg_catalog.pg_partition_root($1::pg_catalog.oid), $1)::pg_catalog.oid)
            """;
    private static final String HAS_FOREIGN_KEY = FOREIGN_KEYS + """
            SELECT EXISTS (SELECT FROM foreign_key, root WHERE child = oid
                AND parent = coalesce(pg_catalog.pg_partition_root($2::pg_catalog.oid), $2)::pg_catalog.oid)""";
    private static final String CASCADE_TARGETS = FOREIGN_KEYS + """
            , cascade AS (SELECT child, parent FROM foreign_key
                WHERE acts_on_update AND shoal.is_native_foreign_key(conrelid, confrelid, conkey, confkey)),
            target AS (
                SELECT child FROM cascade, root WHERE parent = oid
                UNION SELECT cascade.child FROM cascade, target WHERE parent = target.child)
            SELECT child FROM target""";
    private static final String AFFECTED_TABLES = FOREIGN_KEYS + """
            , affected AS (
                SELECT oid FROM root
                UNION SELECT child FROM foreign_key, affected WHERE (acts_on_update OR acts_on_delete) AND parent = oid)
            SELECT oid FROM affected
            UNION SELECT relid::pg_catalog.oid FROM affected, pg_catalog.pg_partition_tree(oid)""";
    private static final String LOCAL_TABLE = """
            SELECT relkind IN ('r', 'p') AND NOT relhasrules, ARRAY(
                SELECT attname FROM pg_catalog.pg_constraint
                JOIN pg_catalog.pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
                WHERE conrelid = c.oid AND contype = 'p' AND NOT condeferrable AND (relkind = 'p' OR NOT relhassubclass))
            FROM pg_catalog.pg_class c WHERE oid = $1""";
    private static final String UNIQUE_KEY_COLUMNS = """
            SELECT DISTINCT a.attname FROM pg_catalog.pg_index i
            JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = ANY (i.indkey[0:i.indnkeyatts - 1])
            WHERE i.indrelid = $1 AND i.indisunique AND i.indexprs IS NULL AND i.indpred IS NULL""";
    private static final String CAN_LOCK = """
            SELECT pg_catalog.has_any_column_privilege($1::pg_catalog.oid, 'UPDATE')
                AND NOT pg_catalog.row_security_active($1)""";
    private static final String NEEDS_SHARD_VIEW = """
            SELECT shoal.get_shard_view_table($1) IS NOT NULL AND EXISTS (
                SELECT FROM pg_catalog.pg_rewrite r
                JOIN pg_catalog.pg_depend d ON (d.classid, d.objid) = (r.tableoid, r.oid)
                JOIN pg_catalog.pg_class c ON (c.tableoid, c.oid) = (d.refclassid, d.refobjid),
                pg_catalog.unnest($2::pg_catalog.text[] || 'SELECT'::pg_catalog.text) privilege
                WHERE r.ev_class = $1 AND (c.relrowsecurity OR NOT pg_catalog.has_table_privilege(c.oid, privilege)
                    OR NOT pg_catalog.has_schema_privilege(c.relnamespace, 'USAGE')))""";
    private static final String CAN_RECORD_CURSOR_ROWS = """
            SELECT pg_catalog.has_table_privilege($1::pg_catalog.oid, 'SELECT')
                AND pg_catalog.has_database_privilege(pg_catalog.current_database(), 'TEMPORARY')""";
    private static final String CASCADED_CHECK_OPTION =
            "SELECT FROM pg_catalog.pg_class WHERE oid = $1 AND 'check_option=cascaded' ILIKE ANY (reloptions)";
    private static final String UNGRANTED_COLUMNS = """
            SELECT name FROM pg_catalog.unnest($2::pg_catalog.text[]) name
            WHERE pg_catalog.has_any_column_privilege($1::pg_catalog.oid, 'INSERT')
                AND NOT pg_catalog.has_column_privilege($1, name, 'INSERT')""";
    private static final String VIEW_PRIVILEGES = """
            SELECT pg_catalog.has_table_privilege(v.oid, $3) OR $3 <> 'DELETE' AND pg_catalog.has_any_column_privilege(v.oid, 'INSERT, UPDATE'),
                pg_catalog.has_table_privilege(v.oid, $3) AND pg_catalog.has_table_privilege(v.oid, 'SELECT'),
                (SELECT pg_catalog.bool_and(pg_catalog.has_table_privilege(role, b.oid, privilege))
                    FROM pg_catalog.unnest(ARRAY[pg_catalog.pg_get_userbyid(v.relowner), current_user]) role,
                        pg_catalog.unnest(ARRAY[$3, 'SELECT']) privilege) AND NOT b.relrowsecurity,
                NOT EXISTS (SELECT FROM pg_catalog.pg_rewrite r JOIN pg_catalog.pg_depend d ON (d.classid, d.objid) = (r.tableoid, r.oid)
                    WHERE r.ev_class = v.oid AND (d.refclassid, d.refobjid) = (b.tableoid, b.oid) AND d.refobjsubid > 0
                        AND NOT pg_catalog.has_column_privilege(v.relowner, b.oid, d.refobjsubid::pg_catalog.int2, 'SELECT'))
            FROM pg_catalog.pg_class v, pg_catalog.pg_class b WHERE v.oid = $1 AND b.oid = $2""";

    private final PlanContext context;

    public CoordinatorWriteMetadata(PlanContext context) {
        this.context = context;
    }

    @Override
    public boolean hasForeignKey(Relation child, Relation parent) {
        boolean isRuledOut =
                (child instanceof DistributedTable table && !table.traits().hasForeignKeys())
                        || (parent instanceof DistributedTable referenced
                                && !referenced.traits().isReferenced());
        return !isRuledOut
                && context.coordinator()
                        .queryRow(HAS_FOREIGN_KEY, child.oid(), parent.oid())
                        .bool(0);
    }

    @Override
    public List<Long> getAffectedTables(Relation relation) {
        return context.coordinator().query(AFFECTED_TABLES, relation.oid()).stream()
                .map(row -> row.int8(0))
                .toList();
    }

    @Override
    public List<DistributedTable> getCascadeTargets(DistributedTable table) {
        if (!table.traits().isReferenced()) {
            return List.of();
        }
        return context.coordinator().query(CASCADE_TARGETS, table.oid()).stream()
                .flatMap(row -> context.catalog().relation(row.int8(0)).stream())
                .filter(DistributedTable.class::isInstance)
                .map(DistributedTable.class::cast)
                .toList();
    }

    @Override
    public List<GlobalKey> getGlobalArbiters(DistributedTable table, String arbiter) {
        List<GlobalKey> keys = context.catalog().getGlobalConstraints().getKeys(table.oid());
        if (keys.isEmpty() || arbiter.isEmpty()) {
            return keys;
        }
        List<String> consumers = context
                .coordinator()
                .query(
                        "SELECT * FROM shoal.list_global_arbiters($1, $2, $3)",
                        table.oid(),
                        table.name().sql(),
                        arbiter)
                .stream()
                .map(row -> row.text(0))
                .toList();
        return keys.stream().filter(key -> consumers.contains(key.consumer())).toList();
    }

    @Override
    public String buildProposedKeyQuery(
            DistributedTable table, List<GlobalKey> keys, List<String> columnNames, String source) {
        return context.coordinator()
                .queryRow(
                        "SELECT shoal.build_proposed_keys($1, $2, $3, $4)",
                        table.oid(),
                        keys.stream().map(GlobalKey::consumer).toList(),
                        columnNames,
                        source)
                .text(0);
    }

    @Override
    public LocalTableInfo getLocalTableInfo(LocalTable table) {
        Row row = context.coordinator().queryRow(LOCAL_TABLE, table.oid());
        return new LocalTableInfo(row.bool(0), TextArray.parse(row.text(1)));
    }

    @Override
    public boolean canLockRows(Relation table) {
        return context.coordinator().queryRow(CAN_LOCK, table.oid()).bool(0);
    }

    @Override
    public boolean needsShardView(View view, List<String> privileges) {
        return !view.securityInvoker()
                && !view.owner().equals(context.role())
                && context.coordinator()
                        .queryRow(NEEDS_SHARD_VIEW, view.oid(), privileges)
                        .bool(0);
    }

    @Override
    public List<String> getUniqueKeyColumns(Relation table) {
        return context.coordinator().query(UNIQUE_KEY_COLUMNS, table.oid()).stream()
                .map(row -> row.text(0))
                .toList();
    }

    @Override
    public boolean canReadAllColumns(Relation table) {
        return context.coordinator()
                .queryRow("SELECT pg_catalog.has_table_privilege($1::pg_catalog.oid, 'SELECT')", table.oid())
                .bool(0);
    }

    @Override
    public boolean canRecordCursorRows(Relation table) {
        return context.coordinator()
                .queryRow(CAN_RECORD_CURSOR_ROWS, table.oid())
                .bool(0);
    }

    @Override
    public boolean hasCascadedCheckOption(View view) {
        return view.hasCheckOption()
                && !context.coordinator()
                        .query(CASCADED_CHECK_OPTION, view.oid())
                        .isEmpty();
    }

    @Override
    public void checkDefaultPrivileges(DistributedTable table, List<Column> columns) {
        if (columns.isEmpty() || table.traits().owner().equals(context.role())) {
            return;
        }
        List<Row> ungranted = context.coordinator()
                .query(
                        UNGRANTED_COLUMNS,
                        table.oid(),
                        columns.stream().map(Column::name).toList());
        if (!ungranted.isEmpty()) {
            throw ShoalException.refuse(
                    "the default of column \"" + ungranted.getFirst().text(0)
                            + "\" is computed on the coordinator, and INSERT on " + table.name()
                            + " is granted for other columns only",
                    "Grant INSERT on that column too.");
        }
    }

    @Override
    public void checkViewPrivileges(View view, Relation base, String privilege) {
        Row privileges = context.coordinator().queryRow(VIEW_PRIVILEGES, view.oid(), base.oid(), privilege);
        if (!privileges.bool(0)) {
            throw ShoalException.of(
                    SqlState.INSUFFICIENT_PRIVILEGE,
                    "permission denied for view " + view.name().name());
        }
        if (!view.securityInvoker() && !privileges.bool(3)) {
            throw ShoalException.of(
                    SqlState.INSUFFICIENT_PRIVILEGE,
                    "permission denied for table " + base.name().name());
        }
        if (!privileges.bool(1)
                || !(view.securityInvoker() || view.owner().equals(context.role()) || privileges.bool(2))) {
            throw ShoalException.refuse(
                            "view " + view.name() + " writes " + base.name()
                                    + " with its owner's privileges, which do not reach the shards",
                            "Grant " + privilege + " and SELECT on both, and make the view security_invoker.")
                    .withReason(ShoalException.Reason.VIEW_PRIVILEGES);
        }
    }
}
