package dev.shoal.router.ddl;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.statement.DdlStatement.TableReference;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** Translates the relations that a utility statement names into shards and copies. */
final class ShardNames {
    private static final String INDEXED_TABLE =
            "SELECT indrelid FROM pg_catalog.pg_index WHERE indexrelid = pg_catalog.to_regclass($1)";

    private ShardNames() {}

    static String quote(List<String> name) {
        return name.stream().map(Quote::identifier).collect(Collectors.joining("."));
    }

    /** The distributed or reference table that has this index. */
    static Optional<Relation> findIndexedTable(SqlConnection coordinator, CatalogSnapshot catalog, List<String> index) {
        return coordinator.query(INDEXED_TABLE, quote(index)).stream()
                .findFirst()
                .flatMap(row -> catalog.relation(row.int8(0)));
    }

    /** The relation's shards or copy on {@code node}; none for a relation of another kind. */
    static List<QualifiedName> list(Relation relation, Node node) {
        if (relation instanceof DistributedTable table) {
            return table.groups().stream()
                    .filter(group -> group.node().equals(node))
                    .map(group -> group.shardOf(table.name()))
                    .toList();
        }
        return relation instanceof ReferenceTable ? List.of(relation.name()) : List.of();
    }

    /** How {@code reference} reads on {@code node}, once for each shard or copy of {@code relation}. */
    static List<String> translate(TableReference reference, Relation relation, Node node) {
        return list(relation, node).stream()
                .map(name -> (reference.only() ? "ONLY " : "") + name.sql() + reference.columns())
                .toList();
    }
}
