package dev.shoal.it.generator;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.stream.IntStream;

/** Small tables that have the same columns and differ in where their rows live, and views over them. */
final class Tables {
    static final List<Column> COLUMNS = List.of(
            new Column("k", Type.INT),
            new Column("a", Type.INT),
            new Column("id", Type.INT),
            new Column("s", Type.TEXT),
            new Column("w", Type.TEXT),
            new Column("n", Type.NUMERIC),
            new Column("d", Type.DATE),
            new Column("f", Type.BOOL));

    private static final String DEFINITION = "(k int, a int DEFAULT 4, id int, s text DEFAULT 'bb',"
            + " w text COLLATE \"en-x-icu\", n numeric(12, 2), d date, f boolean)";
    private static final String KEYED = DEFINITION.replace("f boolean", "f boolean, PRIMARY KEY (k, id)");
    private static final String REFERENCE = "SELECT create_reference_table('%s')";
    private static final int NULL_PERCENT = 15;

    /** @param placement the call that distributes it, with {@code %s} for its name */
    record Table(String name, String definition, String placement, int rows) {
        /** Whether {@code (k, id)} is its primary key. */
        boolean isKeyed() {
            return definition.equals(KEYED);
        }

        boolean isReference() {
            return placement.equals(REFERENCE);
        }

        /** The statement that gives an empty table its rows, the same in every run. */
        String fill() {
            RandomSource random = RandomSource.seeded(name.hashCode());
            if (rows == 0) {
                return "DELETE FROM " + name;
            }
            return IntStream.range(0, rows)
                    .mapToObj(id -> row(random, id))
                    .collect(joining(", ", "INSERT INTO " + name + " VALUES ", ""));
        }

        private String row(RandomSource random, int id) {
            return COLUMNS.stream()
                    .map(column -> {
                        if (column.sql().equals("id")) {
                            return String.valueOf(id);
                        }
                        boolean nullable = !(isKeyed() && column.sql().equals("k"));
                        return nullable && random.nextChance(NULL_PERCENT)
                                ? "NULL"
                                : column.type().generateLiteral(random);
                    })
                    .collect(joining(", ", "(", ")"));
        }

        private String create() {
            return "CREATE TABLE %s %s;%n%s;%n%s;%n".formatted(name, definition, fill(), placement.replace("%s", name));
        }
    }

    static final List<Table> ALL = List.of(
            new Table("main", DEFINITION, buildDistributionCall("k", "shard_count => 4"), 20),
            new Table("keyed", KEYED, buildDistributionCall("k", "colocate_with => 'main'"), 14),
            new Table("colocated", DEFINITION, buildDistributionCall("k", "colocate_with => 'main'"), 12),
            new Table("by_a", DEFINITION, buildDistributionCall("a", "colocate_with => 'main'"), 12),
            new Table("ref", KEYED, REFERENCE, 7),
            new Table("three_shards", DEFINITION, buildDistributionCall("k", "shard_count => 3"), 12),
            new Table("loc", DEFINITION, "", 6),
            new Table("ref_nulls", DEFINITION, REFERENCE, 9),
            new Table(
                    "by_bigint",
                    DEFINITION.replace("k int", "k bigint"),
                    buildDistributionCall("k", "shard_count => 4"),
                    10),
            new Table("by_text", DEFINITION, buildDistributionCall("s", "shard_count => 4"), 12),
            new Table("by_icu", DEFINITION, buildDistributionCall("w", "shard_count => 4"), 10),
            new Table(
                    "by_char",
                    DEFINITION.replace("s text", "s char(2)"),
                    buildDistributionCall("s", "shard_count => 4"),
                    10),
            new Table("by_numeric", DEFINITION, buildDistributionCall("n", "shard_count => 4"), 10),
            new Table("by_date", DEFINITION, buildDistributionCall("d", "shard_count => 2"), 10),
            new Table(
                    "by_smallint",
                    DEFINITION.replace("k int", "k smallint"),
                    buildDistributionCall("k", "shard_count => 4"),
                    10),
            new Table("empty", DEFINITION, buildDistributionCall("k", "colocate_with => 'main'"), 0),
            new Table("single", DEFINITION, buildDistributionCall("k", "shard_count => 1"), 6),
            new Table("sparse", DEFINITION, buildDistributionCall("k", "colocate_with => 'main'"), 1),
            new Table(
                    "parted",
                    DEFINITION
                            + " PARTITION BY LIST (f); CREATE TABLE parted_true PARTITION OF parted FOR VALUES IN (true);"
                            + " CREATE TABLE parted_rest PARTITION OF parted DEFAULT",
                    buildDistributionCall("k", "colocate_with => 'main'"),
                    12));

    private static final List<String> VIEWS = List.of(
            "v_filter AS SELECT * FROM main WHERE a > 1 OR f",
            "v_swap (k, a) AS SELECT a, k, id, s, w, n, d, f FROM keyed",
            "v_group AS SELECT k, count(*) AS a, min(id) AS id, max(s) AS s, min(w) AS w, sum(n) AS n,"
                    + " max(d) AS d, bool_or(f) AS f FROM main GROUP BY k",
            "v_outer AS SELECT m.k, r.a, r.id, m.s, r.w, m.n, r.d, m.f FROM ref r LEFT JOIN main m USING (k)",
            "v_union AS SELECT * FROM v_filter UNION ALL SELECT * FROM ref",
            "v_top AS SELECT * FROM three_shards ORDER BY a, id LIMIT 7");

    private Tables() {}

    static String buildScript() {
        return ALL.stream().map(Table::create).collect(joining())
                + VIEWS.stream().map(view -> "CREATE VIEW " + view + ";\n").collect(joining())
                + "ANALYZE;";
    }

    /** Most are among the first five, whose joins can be pushed down. */
    static Table pickTable(RandomSource random) {
        return random.pick(random.nextChance(40) ? ALL : ALL.subList(0, 5));
    }

    static Relation pickTableOrView(RandomSource random) {
        return new Relation(
                random.nextChance(10)
                        ? random.pick(VIEWS).replaceFirst(" .*", "")
                        : pickTable(random).name(),
                COLUMNS);
    }

    private static String buildDistributionCall(String column, String options) {
        return "SELECT create_distributed_table('%s', '" + column + "', " + options + ")";
    }
}
