package dev.shoal.router.planner.metadata;

import dev.shoal.catalog.Relation;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.View;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;

/**
 * An expanded view runs with its reader's privileges, and the shards check those. This refuses wherever the owner's privileges
 * would give another outcome.
 */
public final class ViewPrivileges {
    private static final String RIGHTS = """
            SELECT pg_catalog.has_table_privilege(c.oid, 'SELECT') AND pg_catalog.has_schema_privilege(c.relnamespace, 'USAGE'),
                   pg_catalog.has_table_privilege($2, c.oid, 'SELECT'), c.relrowsecurity
            FROM pg_catalog.pg_class c WHERE c.oid = $1""";

    private ViewPrivileges() {}

    public static void checkMayRead(PlanContext context, View view) {
        Row rights = context.coordinator()
                .queryRow(
                        "SELECT pg_catalog.has_table_privilege($1::pg_catalog.oid, 'SELECT'), pg_catalog.has_any_column_privilege($1, 'SELECT')",
                        view.oid());
        if (!rights.bool(1)) {
            throw denied("view", view);
        } else if (!rights.bool(0)) {
            throw ShoalException.refuse(
                            "view " + view.name()
                                    + " reads a distributed table, and only some of its columns are granted",
                            "Grant SELECT on the whole view.")
                    .withReason(ShoalException.Reason.VIEW_PRIVILEGES);
        }
    }

    public static void checkSameAsOwner(PlanContext context, View view, Relation used) {
        if (view.owner().equals(context.role())) {
            return;
        }
        Row rights = context.coordinator().queryRow(RIGHTS, used.oid(), view.owner());
        if (!rights.bool(1)) {
            throw denied(used instanceof View ? "view" : "table", used);
        } else if (!rights.bool(0) || rights.bool(2)) {
            throw ShoalException.refuse(
                            "view " + view.name() + " reads " + used.name()
                                    + " with its owner's rights, which do not reach the shards",
                            "Grant the reader SELECT on " + used.name()
                                    + " and make the view security_invoker; use row security to hide rows.")
                    .withReason(ShoalException.Reason.VIEW_PRIVILEGES);
        }
    }

    private static ShoalException denied(String kind, Relation relation) {
        return ShoalException.of(
                SqlState.INSUFFICIENT_PRIVILEGE,
                "permission denied for " + kind + " " + relation.name().name());
    }
}
