package dev.shoal.bench.suite;

import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.LargeQuery;
import dev.shoal.bench.harness.Query;
import dev.shoal.bench.harness.Table;
import dev.shoal.bench.harness.TimedOperation;
import dev.shoal.bench.harness.TimedOperation.Client;
import dev.shoal.bench.harness.TimedOperation.Sample;
import dev.shoal.bench.harness.Workload;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.QueryResult;
import java.math.BigDecimal;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.IntFunction;

/** Other types, shapes and sizes than the headline rows have, and the costs that do not depend on the data. */
public final class VariedWorkloads {
    private static final int TINY_ROWS = 1000;
    private static final int REPEATS = 50;
    private static final String TINY_COUNT = "SELECT count(*) FROM test";

    private VariedWorkloads() {}

    public static List<Workload> workloads(int rows, int seconds) {
        List<Workload> workloads = new ArrayList<>();
        workloads.addAll(typed("text", "'key-' || (%s)", row -> "key-" + row, rows, seconds));
        workloads.addAll(typed("uuid", "lpad(to_hex(%s), 32, '0')::uuid", row -> new UUID(0, row), rows, seconds));
        workloads.addAll(typed("numeric", "(%s) * 0.01", row -> BigDecimal.valueOf(row, 2), rows, seconds));

        Dataset test = Dataset.test(rows);
        Dataset tiny = Dataset.test(TINY_ROWS);
        TimedOperation tinyCount = repeated(client -> QueryResult.of(client.connection(), TINY_COUNT));
        for (int shards : new int[] {1, 32, 256}) {
            workloads.add(new Workload(
                    "width/sum(c) by a, b on " + shards + " shards", test.withShards(shards), Analytics.SUM_BY_TWO));
            workloads.add(
                    new Workload("width/tiny table on " + shards + " shards", tiny.withShards(shards), tinyCount));
        }
        Dataset wide = Dataset.of(
                "wide", Table.generated("wide", "id int, body text", "id", rows / 10, "g, repeat(md5(g::text), 32)"));
        Dataset skewed = Dataset.of(
                "skewed",
                Table.generated(
                        "skewed",
                        "tenant int, c int",
                        "tenant",
                        rows,
                        "g % 2 * (" + Table.random(1, 1000) + "), " + Table.random(2, 100_000)));
        workloads.addAll(List.of(
                new Workload(
                        "width/many groups", test, new LargeQuery("SELECT c, count(*), sum(b) FROM test GROUP BY c")),
                new Workload("width/large result", test, new LargeQuery("SELECT * FROM test WHERE a < 9")),
                new Workload("width/1 kB rows", wide, new LargeQuery("SELECT * FROM wide WHERE id > 0")),
                new Workload(
                        "width/skewed keys",
                        skewed,
                        new Query("SELECT tenant, count(DISTINCT c) FROM skewed GROUP BY tenant")),
                new Workload(
                        "width/first execution, one shard", tiny, repeated(client -> unseen(client, "WHERE id = 7"))),
                new Workload(
                        "width/first execution, all shards",
                        tiny,
                        repeated(client -> unseen(client, "GROUP BY a ORDER BY a"))),
                new Workload("width/log in and query", tiny, repeated(VariedWorkloads::logIn)),
                new Workload("width/create, distribute, alter, drop", tiny, VariedWorkloads::migrate)));
        return workloads;
    }

    /** @param value SQL for the value of a number, as {@code key} is Java for it */
    private static List<Workload> typed(String type, String value, IntFunction<Object> key, int rows, int seconds) {
        String values = value.formatted("g") + ", " + value.formatted(Table.random(1, rows / 4));
        Dataset data = Dataset.of(
                type,
                Table.generated("typed", "k " + type + ", v " + type, "k", rows, values),
                "ALTER TABLE typed ADD PRIMARY KEY (k)");
        Query count = new Query("SELECT count(DISTINCT v) AS approx FROM typed");
        return List.of(
                new Workload("width/" + type + " values, approximate", data, count).atErrorRate(Analytics.ERROR_RATE),
                new Workload("width/" + type + " values, exact", data, count),
                new Workload(
                        "width/" + type + " keys, point reads",
                        data,
                        new PointReads("SELECT v FROM typed WHERE k = ?", rows, key, seconds)));
    }

    private interface Step {
        QueryResult run(Client client) throws Exception;
    }

    /** The mean time of a step that is too short to time alone. */
    private static TimedOperation repeated(Step step) {
        return client -> Sample.time(() -> {
                    for (int i = 1; i < REPEATS; i++) {
                        step.run(client);
                    }
                    return step.run(client);
                })
                .per(REPEATS);
    }

    /** A new alias makes it a statement that no cache holds. */
    private static QueryResult unseen(Client client, String clauses) throws Exception {
        return QueryResult.of(
                client.connection(),
                "SELECT sum(c) FROM test t" + Long.toUnsignedString(System.nanoTime()) + " " + clauses);
    }

    private static QueryResult logIn(Client client) throws Exception {
        try (Connection connection = client.login().connect()) {
            return QueryResult.of(connection, "SELECT * FROM test WHERE id = 7");
        }
    }

    private static Sample migrate(Client client) throws Exception {
        Connection connection = client.connection();
        return Sample.time(() -> {
            Jdbc.execute(connection, "CREATE TABLE migrated (id int PRIMARY KEY, v int)");
            if (client.sharded()) {
                Jdbc.execute(connection, "SELECT create_distributed_table('migrated', 'id')");
            }
            Jdbc.execute(connection, "CREATE INDEX ON migrated (v)", "ALTER TABLE migrated ADD note text");
            QueryResult columns = QueryResult.of(connection, "SELECT * FROM migrated");
            Jdbc.execute(connection, "DROP TABLE migrated");
            return columns;
        });
    }
}
