package dev.shoal.catalog.loader;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Column;
import dev.shoal.catalog.LocalTable;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds what relation names mean to one session, under its search_path and with its temporary tables. */
public final class RelationResolver {
    private static final String RESOLVE = """
            SELECT c.oid, s.nspname, c.relname, c.relpersistence = 't', c.reltuples
            FROM pg_catalog.unnest($1::pg_catalog.text[]) WITH ORDINALITY given (name, position)
            LEFT JOIN pg_catalog.pg_class c ON c.oid = pg_catalog.to_regclass(given.name)
            LEFT JOIN pg_catalog.pg_namespace s ON s.oid = c.relnamespace
            ORDER BY given.position""";

    private RelationResolver() {}

    /**
     * Takes one round trip, and a second when a name is a local table.
     *
     * @param names as written in SQL, quotes and schema included
     * @return one entry for each name, empty where there is no such relation
     */
    public static List<Optional<Relation>> resolve(
            SqlConnection coordinator, CatalogSnapshot catalog, List<String> names) {
        List<Row> found = coordinator.query(RESOLVE, names);
        List<Long> local = found.stream()
                .filter(row ->
                        row.nullable(0) != null && catalog.relation(row.int8(0)).isEmpty())
                .map(row -> row.int8(0))
                .toList();
        Map<Long, List<Column>> columns = new HashMap<>();
        if (!local.isEmpty()) {
            List<Row> rows = coordinator.query("SELECT * FROM shoal.describe_columns($1)", local);
            columns.putAll(ColumnLoader.byRelation(rows, expression -> false));
        }
        return found.stream().map(row -> relation(row, catalog, columns)).toList();
    }

    private static Optional<Relation> relation(Row row, CatalogSnapshot catalog, Map<Long, List<Column>> columns) {
        if (row.nullable(0) == null) {
            return Optional.empty();
        }
        long oid = row.int8(0);
        return catalog.relation(oid)
                .or(() -> Optional.of(new LocalTable(
                        oid,
                        new QualifiedName(row.text(1), row.text(2)),
                        columns.getOrDefault(oid, List.of()),
                        row.bool(3),
                        Double.parseDouble(row.text(4)))));
    }
}
