package dev.shoal.router.ddl;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.router.backend.Settings;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.statement.QueryReferences;
import java.util.Optional;
import java.util.Set;

/** Keeps Shoal's own objects out of the answers that tools build a schema from, by views and functions of the schema shoal. */
public final class CatalogQueryFilter {
    private static final Set<String> RELATIONS = Set.of(
            "pg_catalog.pg_trigger",
            "pg_catalog.pg_extension",
            "pg_catalog.pg_stat_activity",
            "information_schema.triggers");

    /** These would show a foreign key's placeholder as a CHECK constraint. */
    private static final Set<String> CONSTRAINT_RELATIONS = Set.of(
            "pg_catalog.pg_constraint",
            "information_schema.table_constraints",
            "information_schema.key_column_usage",
            "information_schema.constraint_column_usage",
            "information_schema.constraint_table_usage",
            "information_schema.check_constraints",
            "information_schema.referential_constraints");

    /** A statement without any of these names is not parsed. */
    private static final Set<String> CANDIDATE_NAMES = Set.of(
            "information_schema",
            "pg_trigger",
            "pg_extension",
            "pg_stat_activity",
            "pg_constraint",
            "pg_get_triggerdef",
            "pg_get_constraintdef");

    /** A view has none. pg_dump asks for them, and so gets the guards, which carry each table's distribution. */
    private static final Set<String> SYSTEM_COLUMNS = Set.of("tableoid", "xmin", "ctid");

    private CatalogQueryFilter() {}

    /** The text to send to the coordinator, which has the same result columns. */
    public static String rewrite(Statement statement, CatalogSnapshot catalog, Settings settings) {
        return PgDumpQueries.rewrite(statement.text())
                .or(() -> redirectNames(statement, catalog, settings))
                .orElse(statement.text());
    }

    private static Optional<String> redirectNames(Statement statement, CatalogSnapshot catalog, Settings settings) {
        if (statement.tokens().stream().noneMatch(token -> CANDIDATE_NAMES.contains(token.value()))) {
            return Optional.empty();
        }
        // pg_dump forbids itself views, and must see the placeholders as they are stored.
        boolean hidesPlaceholders = catalog.getGlobalConstraints().hasPlaceholders()
                && !String.valueOf(settings.get("restrict_nonsystem_relation_kind"))
                        .contains("view");
        return QueryReferences.parse(statement)
                .filter(query -> !query.namesAnyColumn(SYSTEM_COLUMNS))
                .flatMap(query -> query.redirect(
                        "shoal",
                        (schema, name) -> RELATIONS.contains(schema + "." + name)
                                || (hidesPlaceholders && CONSTRAINT_RELATIONS.contains(schema + "." + name)),
                        function -> function.equals("pg_get_triggerdef")
                                || (hidesPlaceholders && function.equals("pg_get_constraintdef"))));
    }
}
