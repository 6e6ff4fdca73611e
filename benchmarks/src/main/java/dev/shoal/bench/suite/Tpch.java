package dev.shoal.bench.suite;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.Query;
import dev.shoal.bench.harness.Table;
import dev.shoal.bench.harness.Workload;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.postgresql.PGConnection;
import org.postgresql.copy.PGCopyOutputStream;

/** TPC-H, with the data and the unchanged queries of Trino's generator. */
public final class Tpch {
    private static final int QUERIES = 22;
    private static final int SHARDS = 8;
    /** Below this scale the generator repeats keys of partsupp. */
    private static final double SMALLEST_SCALE = 0.01;
    /** Each table is generated in this many parts, which the progress bar counts. */
    private static final int PARTS = 10;

    /** Without the last two, one PostgreSQL takes hours over the correlated subqueries. */
    private static final List<String> INDEXES = List.of(
            "ALTER TABLE region ADD PRIMARY KEY (r_regionkey)",
            "ALTER TABLE nation ADD PRIMARY KEY (n_nationkey)",
            "ALTER TABLE supplier ADD PRIMARY KEY (s_suppkey)",
            "ALTER TABLE customer ADD PRIMARY KEY (c_custkey)",
            "ALTER TABLE part ADD PRIMARY KEY (p_partkey)",
            "ALTER TABLE partsupp ADD PRIMARY KEY (ps_partkey, ps_suppkey)",
            "ALTER TABLE orders ADD PRIMARY KEY (o_orderkey)",
            "ALTER TABLE lineitem ADD PRIMARY KEY (l_orderkey, l_linenumber)",
            "CREATE INDEX ON lineitem (l_partkey, l_suppkey)",
            "CREATE INDEX ON orders (o_custkey)");

    /** Which tables are distributed, each by its first column. The others are reference tables. */
    public enum Layout {
        REFERENCE,
        DISTRIBUTED;

        private boolean distributes(String table) {
            return this == REFERENCE
                    ? Set.of("lineitem", "orders").contains(table)
                    : !Set.of("nation", "region").contains(table);
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private Tpch() {}

    public static List<Workload> workloads(double scale, Layout layout) throws IOException {
        if (!(scale >= SMALLEST_SCALE)) {
            throw new IllegalArgumentException("TPC-H's scale must be at least " + SMALLEST_SCALE);
        }
        List<String> finish = new ArrayList<>(INDEXES);
        List<Query> queries = new ArrayList<>();
        for (int number = 1; number <= QUERIES; number++) {
            // Query 15 begins by creating a view.
            List<String> statements = statements(number);
            finish.addAll(statements.subList(0, statements.size() - 1));
            queries.add(new Query(statements.getLast()));
        }
        Dataset data = new Dataset(
                "tpch_" + BigDecimal.valueOf(scale).toPlainString().replace('.', '_'),
                layout.toString(),
                SHARDS,
                TpchTable.getTables().stream()
                        .map(table -> table(table, scale, layout))
                        .toList(),
                finish);
        List<Workload> workloads = new ArrayList<>();
        for (Query query : queries) {
            workloads.add(new Workload("tpch-" + layout + "/q" + (workloads.size() + 1), data, query));
        }
        return workloads;
    }

    private static List<String> statements(int number) throws IOException {
        try (InputStream file =
                Objects.requireNonNull(TpchTable.class.getResourceAsStream("queries/q" + number + ".sql"))) {
            return List.of(new String(file.readAllBytes(), UTF_8)
                    .replaceAll("--.*", "")
                    .strip()
                    .split(";"));
        }
    }

    private static Table table(TpchTable<?> table, double scale, Layout layout) {
        String name = table.getTableName();
        String columns = table.getColumns().stream()
                .map(column -> column.getColumnName() + " " + type(column) + " NOT NULL")
                .collect(Collectors.joining(", "));
        String key = layout.distributes(name) ? table.getColumns().getFirst().getColumnName() : null;
        return new Table(name, columns, key, PARTS, (connection, progress) -> {
            String copy = "COPY " + name + " FROM STDIN (DELIMITER '|')";
            try (Writer out = new OutputStreamWriter(
                    new PGCopyOutputStream(connection.unwrap(PGConnection.class), copy), UTF_8)) {
                for (int part = 1; part <= PARTS; part++) {
                    for (TpchEntity row : table.createGenerator(scale, part, PARTS)) {
                        String line = row.toLine();
                        out.append(line, 0, line.length() - "|".length()).append('\n');
                    }
                    progress.advance(1);
                }
            }
        });
    }

    private static String type(TpchColumn<?> column) {
        return switch (column.getType().getBase()) {
            case INTEGER, IDENTIFIER -> "int";
            case DATE -> "date";
            case DOUBLE -> "numeric(15, 2)";
            case VARCHAR -> "text";
        };
    }
}
