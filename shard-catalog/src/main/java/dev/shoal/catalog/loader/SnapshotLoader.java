package dev.shoal.catalog.loader;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.TableProperties;
import dev.shoal.catalog.TextArray;
import dev.shoal.catalog.View;
import dev.shoal.catalog.constraint.GlobalConstraints;
import dev.shoal.catalog.function.FunctionCatalog;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Reads a snapshot. Whatever changes one also changes the epoch, so equal epochs around the reads make them one. */
final class SnapshotLoader {
    private static final String EPOCH = "SELECT epoch, pg_catalog.getdatabaseencoding() FROM shoal.cluster";

    private SnapshotLoader() {}

    static CatalogSnapshot load(SqlConnection sql) {
        Row cluster = sql.queryRow(EPOCH);
        while (true) {
            List<Row> nodes = sql.query("SELECT id, host, port, hll_schema FROM shoal.node ORDER BY id");
            Map<Integer, Colocation> colocations = Colocation.loadAll(sql);
            RelationRows.Batch relationRows = RelationRows.read(sql);
            FunctionCatalog functions = FunctionLoader.load(sql);
            GlobalConstraints constraints = GlobalConstraintLoader.combine(sql, relationRows.listConstraints());
            Row again = sql.queryRow(EPOCH);
            if (again.equals(cluster)) {
                List<Relation> relations = new ArrayList<>();
                for (RelationRows rows : relationRows.commit()) {
                    List<Column> columns = rows.getColumns(functions);
                    relations.add(
                            rows.isView()
                                    ? view(rows.getDescription(), columns)
                                    : table(rows.getDescription(), columns, colocations, cluster));
                }
                return new CatalogSnapshot(
                        cluster.int8(0),
                        cluster.text(1),
                        nodes.stream().map(Node::of).toList(),
                        relations,
                        functions,
                        hllSchemas(nodes),
                        constraints);
            }
            cluster = again;
        }
    }

    private static Map<Integer, String> hllSchemas(List<Row> nodes) {
        Map<Integer, String> schemas = new HashMap<>();
        nodes.stream().filter(row -> row.nullable(3) != null).forEach(row -> schemas.put(row.int4(0), row.text(3)));
        return schemas;
    }

    private static Relation table(Row row, List<Column> columns, Map<Integer, Colocation> colocations, Row cluster) {
        QualifiedName name = new QualifiedName(row.text(1), row.text(2));
        TableProperties traits = new TableProperties(
                row.text(3),
                TextArray.parse(row.text(11)),
                row.bool(12),
                row.bool(6),
                row.bool(7),
                row.bool(8),
                row.bool(9),
                row.bool(10));
        if (row.nullable(5) == null) {
            return new ReferenceTable(row.int8(0), name, columns, traits);
        }
        Column key = columns.stream()
                .filter(column -> column.name().equals(row.text(4)))
                .findFirst()
                .orElseThrow(() -> ShoalException.of(
                        SqlState.DATA_CORRUPTED, "table " + name + " has lost its distribution column"));
        Colocation colocation = Objects.requireNonNull(colocations.get(row.int4(5)));
        return new DistributedTable(
                row.int8(0), name, columns, traits, key, key.getKeyHash(cluster.text(1)), colocation);
    }

    private static View view(Row row, List<Column> columns) {
        return new View(
                row.int8(0),
                new QualifiedName(row.text(1), row.text(2)),
                columns,
                row.text(4),
                row.text(3),
                row.bool(5),
                row.bool(6),
                row.bool(7),
                row.bool(8),
                row.bool(9));
    }
}
