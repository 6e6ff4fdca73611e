package dev.shoal.router.ddl;

import java.util.Optional;

/** Rewrites the catalog queries of pg_dump, which every version from 15 on starts with the same text. */
final class PgDumpQueries {
    /** pg_dump skips the schemas whose names start with pg_. */
    private static final String LIST_SCHEMAS = "SELECT n.tableoid, n.oid, n.nspname, n.nspowner, ";

    private static final String LIST_LABELS =
            "SELECT label, provider, classoid, objoid, objsubid FROM pg_catalog.pg_seclabels ";

    private static final String LIST_EVENT_TRIGGERS = "SELECT e.tableoid, e.oid, evtname, ";

    private static final String LIST_EXTENSIONS = "SELECT x.tableoid, x.oid, x.extname, n.nspname, ";

    private static final String LIST_TRIGGERS = "SELECT t.tgrelid, t.tgname, ";
    private static final String TRIGGER_JOIN = "JOIN pg_catalog.pg_trigger t ON (src.tbloid = t.tgrelid";

    /** pg_dump's session may not read views. */
    private static final String EMULATED_EXTENSIONS = """
            SELECT 'pg_extension'::regclass::oid, oid, extname, 'pg_catalog', extrelocatable, extversion, extconfig, extcondition
            FROM shoal.list_emulated_extensions()""";

    private PgDumpQueries() {}

    /** Empty if {@code sql} is none of those queries. */
    static Optional<String> rewrite(String sql) {
        if (sql.startsWith(LIST_SCHEMAS)) {
            // The cluster that gets the restore has a catalog of its own.
            return Optional.of(
                    "SELECT n.tableoid, n.oid, CASE n.nspname WHEN 'shoal' THEN 'pg_shoal' ELSE n.nspname END AS nspname,"
                            + " n.nspowner, " + sql.substring(LIST_SCHEMAS.length()));
        }
        if (sql.startsWith(LIST_LABELS)) {
            return Optional.of(LIST_LABELS + "UNION ALL SELECT * FROM shoal.list_distribution_labels() "
                    + sql.substring(LIST_LABELS.length()));
        }
        if (sql.startsWith(LIST_EXTENSIONS)) {
            return Optional.of(sql + " UNION ALL " + EMULATED_EXTENSIONS);
        }
        if (sql.startsWith(LIST_EVENT_TRIGGERS)) {
            return Optional.of(sql.replace(
                    "FROM pg_event_trigger e ", "FROM pg_event_trigger e WHERE evtname !~ '^shoal_direct_' "));
        }
        if (sql.startsWith(LIST_TRIGGERS)) {
            // Creating a trigger routes it again.
            return Optional.of(sql.replace("pg_catalog.pg_get_triggerdef(", "shoal.pg_get_triggerdef(")
                    .replace(TRIGGER_JOIN, TRIGGER_JOIN + " AND t.tgname !~ '^shoal_route_'"));
        }
        return Optional.empty();
    }
}
