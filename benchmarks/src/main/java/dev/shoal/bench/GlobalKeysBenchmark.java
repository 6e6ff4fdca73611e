package dev.shoal.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.shoal.bench.harness.Testbed;
import dev.shoal.bench.report.Chart;
import dev.shoal.bench.report.Report;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "global-keys",
        description =
                "Measures a table whose primary key lacks the distribution column, beside one with a plain index instead.")
final class GlobalKeysBenchmark extends Benchmark {
    private static final int TENANT_COUNT = 10_000;
    private static final int ROWS_PER_CHUNK = 1000;

    @Option(names = "--rows", description = "The rows that COPY loads into each table, and that the reads then find.")
    private int rowCount = 2_000_000;

    @Option(names = "--shards", split = ",", paramLabel = "COUNT", description = "The shard counts to measure.")
    private List<Integer> shardCounts = List.of(32, 256);

    @Option(
            names = "--seconds",
            description = "The duration of each read and INSERT measurement, after a warm-up as long.")
    private double seconds = 10;

    @Option(names = "--clients", description = "The connections that read or insert at once.")
    private int clientCount = 8;

    /** Executes a prepared statement once, and returns whether it found or stored its row. */
    private interface Operation {
        boolean execute(PreparedStatement statement) throws SQLException;
    }

    private record Rates(double copiedRows, double reads, double inserts) {}

    @Override
    Report measure() throws Exception {
        requirePositive("--rows", rowCount);
        requirePositive("--seconds", seconds);
        requirePositive("--clients", clientCount);
        shardCounts.forEach(shardCount -> requirePositive("--shards", shardCount));
        Login proxy = startThrowawayTestbed(Testbed.FAST_SETTINGS).shoal().login();
        Report report = new Report(
                new Chart("The rate with a global key, in percent of the rate without"),
                List.of("work", "shards", "per second without", "per second with", "percent"));
        for (int shardCount : shardCounts) {
            Rates without = measureTable(proxy, shardCount, false, report);
            Rates with = measureTable(proxy, shardCount, true, report);
            addRow(report, "COPY, rows", shardCount, without.copiedRows, with.copiedRows);
            addRow(report, "read one row", shardCount, without.reads, with.reads);
            addRow(report, "INSERT one row", shardCount, without.inserts, with.inserts);
        }
        report.note("%d rows and %d clients. Without the key, a read also gives the distribution value."
                .formatted(rowCount, clientCount));
        return report;
    }

    private static void addRow(Report report, String work, int shardCount, double without, double with) {
        report.add(List.of(work, shardCount, without, with, 100 * with / without));
        report.chart().add(work, shardCount + " shards", 100 * with / without);
    }

    private Rates measureTable(Login proxy, int shardCount, boolean hasKey, Report report) throws Exception {
        try (Connection connection = proxy.connect()) {
            Jdbc.execute(
                    connection,
                    "CREATE TABLE item (id bigint NOT NULL, tenant bigint NOT NULL, amount bigint)",
                    hasKey ? "ALTER TABLE item ADD PRIMARY KEY (id)" : "CREATE INDEX ON item (id)",
                    "SELECT create_distributed_table('item', 'tenant', shard_count => " + shardCount + ")");
            double copyRate = measureCopy(connection);
            Jdbc.execute(connection, "VACUUM ANALYZE item");
            String select = "SELECT amount FROM item WHERE id = ?" + (hasKey ? "" : " AND tenant = ?");
            double readRate = measureRate(proxy, select, statement -> readRow(statement, hasKey), report);
            AtomicLong lastId = new AtomicLong(rowCount);
            double insertRate = measureRate(
                    proxy,
                    "INSERT INTO item VALUES (?, ?, 0)",
                    statement -> insertRow(statement, lastId.incrementAndGet()),
                    report);
            String storedCount = Jdbc.value(connection, "SELECT count(*) FROM item");
            if (Long.parseLong(storedCount) != lastId.get()) {
                report.fault("the table has " + storedCount + " rows, but " + lastId + " were inserted");
            }
            Jdbc.execute(connection, "DROP TABLE item");
            return new Rates(copyRate, readRate, insertRate);
        }
    }

    private double measureCopy(Connection connection) throws SQLException {
        long start = System.nanoTime();
        CopyIn copy = connection.unwrap(PGConnection.class).getCopyAPI().copyIn("COPY item FROM STDIN (FORMAT csv)");
        StringBuilder chunk = new StringBuilder();
        for (long id = 1; id <= rowCount; id++) {
            chunk.append(id)
                    .append(',')
                    .append(id % TENANT_COUNT)
                    .append(',')
                    .append(-id)
                    .append('\n');
            if (id % ROWS_PER_CHUNK == 0 || id == rowCount) {
                byte[] bytes = chunk.toString().getBytes(US_ASCII);
                copy.writeToCopy(bytes, 0, bytes.length);
                chunk.setLength(0);
            }
        }
        copy.endCopy();
        return rowCount * 1e9 / (System.nanoTime() - start);
    }

    private boolean readRow(PreparedStatement select, boolean hasKey) throws SQLException {
        long id = ThreadLocalRandom.current().nextLong(rowCount) + 1;
        select.setLong(1, id);
        if (!hasKey) {
            select.setLong(2, id % TENANT_COUNT);
        }
        try (ResultSet row = select.executeQuery()) {
            return row.next() && row.getLong(1) == -id;
        }
    }

    private static boolean insertRow(PreparedStatement insert, long id) throws SQLException {
        insert.setLong(1, id);
        insert.setLong(2, id % TENANT_COUNT);
        return insert.executeUpdate() == 1;
    }

    private double measureRate(Login proxy, String sql, Operation operation, Report report) throws Exception {
        AtomicLong wrongCount = new AtomicLong();
        long measuredFrom = System.nanoTime() + (long) (seconds * 1e9);
        long end = measuredFrom + (long) (seconds * 1e9);
        Callable<Double> client = () -> {
            try (Connection connection = proxy.connect();
                    PreparedStatement statement = connection.prepareStatement(sql)) {
                repeatUntil(measuredFrom, operation, statement, wrongCount);
                return repeatUntil(end, operation, statement, wrongCount);
            }
        };
        double totalRate = 0;
        try (ExecutorService threads = Executors.newFixedThreadPool(clientCount)) {
            for (Future<Double> rate : threads.invokeAll(Collections.nCopies(clientCount, client))) {
                totalRate += rate.get();
            }
        }
        if (wrongCount.get() > 0) {
            report.fault(wrongCount + " wrong results of: " + sql);
        }
        return totalRate;
    }

    /** Executes the operation at least once, and returns its executions per second. */
    private static double repeatUntil(
            long deadlineNanos, Operation operation, PreparedStatement statement, AtomicLong wrongCount)
            throws SQLException {
        long startNanos = System.nanoTime();
        long executionCount = 0;
        do {
            if (!operation.execute(statement)) {
                wrongCount.incrementAndGet();
            }
            executionCount++;
        } while (System.nanoTime() - deadlineNanos < 0);
        return executionCount * 1e9 / (System.nanoTime() - startNanos);
    }
}
