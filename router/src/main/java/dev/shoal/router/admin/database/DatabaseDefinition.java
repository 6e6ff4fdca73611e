package dev.shoal.router.admin.database;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A row of {@code pg_database}, as far as workers follow it. Connection limits, tablespaces and ALLOW_CONNECTIONS apply
 * to the coordinator alone, where every login is checked.
 *
 * @param localeOptions the options of CREATE DATABASE that give this encoding and locale
 * @param isManageable whether the current role may alter and drop it
 */
record DatabaseDefinition(
        long oid,
        String name,
        String owner,
        boolean isTemplate,
        boolean allowsConnections,
        String localeOptions,
        boolean isManageable) {
    /** The locale columns differ between major versions. A connection limit of -2 marks a half-dropped database. */
    private static final String QUERY = """
            SELECT d.oid, datname, pg_catalog.pg_get_userbyid(datdba), datistemplate, datallowconn,
                pg_catalog.format('ENCODING %L LC_COLLATE %L LC_CTYPE %L LOCALE_PROVIDER ',
                    pg_catalog.pg_encoding_to_char(encoding), datcollate, datctype)
                || CASE datlocprovider
                    WHEN 'i' THEN pg_catalog.format('icu ICU_LOCALE %L', coalesce(j ->> 'datlocale', j ->> 'daticulocale'))
                        || coalesce(' ICU_RULES ' || pg_catalog.quote_literal(j ->> 'daticurules'), '')
                    WHEN 'b' THEN pg_catalog.format('builtin BUILTIN_LOCALE %L', j ->> 'datlocale')
                    ELSE 'libc' END,
                pg_catalog.pg_has_role(datdba, 'USAGE') AND datconnlimit <> -2
            FROM pg_catalog.pg_database d, pg_catalog.to_jsonb(d) j WHERE\s""";

    static Optional<DatabaseDefinition> findByName(SqlConnection server, String name) {
        return server.query(QUERY + "datname = $1", name).stream()
                .map(DatabaseDefinition::fromRow)
                .findFirst();
    }

    DatabaseDefinition reload(SqlConnection server) {
        return fromRow(server.queryRow(QUERY + "d.oid = $1", oid));
    }

    private static DatabaseDefinition fromRow(Row row) {
        return new DatabaseDefinition(
                row.int8(0), row.text(1), row.text(2), row.bool(3), row.bool(4), row.text(5), row.bool(6));
    }

    String buildCreateSql(String template) {
        return "CREATE DATABASE %s OWNER %s TEMPLATE %s IS_TEMPLATE %s %s"
                .formatted(
                        Quote.identifier(name),
                        Quote.identifier(owner),
                        Quote.identifier(template),
                        isTemplate,
                        localeOptions);
    }

    /** Returns the statements that turn this definition into {@code target}. */
    List<String> buildAlterSql(DatabaseDefinition target) {
        List<String> clauses = new ArrayList<>();
        if (isTemplate != target.isTemplate) {
            clauses.add("IS_TEMPLATE " + target.isTemplate);
        }
        if (!owner.equals(target.owner)) {
            clauses.add("OWNER TO " + Quote.identifier(target.owner));
        }
        if (!name.equals(target.name)) {
            clauses.add("RENAME TO " + Quote.identifier(target.name));
        }
        return clauses.stream().map(this::buildAlterSql).toList();
    }

    String buildAlterSql(String clause) {
        return "ALTER DATABASE " + Quote.identifier(name) + " " + clause;
    }
}
