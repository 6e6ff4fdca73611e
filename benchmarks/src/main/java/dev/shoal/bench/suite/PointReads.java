package dev.shoal.bench.suite;

import dev.shoal.bench.harness.TimedOperation;
import dev.shoal.local.client.QueryResult;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;

/**
 * JDBC clients that read single rows by a prepared statement. The answer is the number of reads that missed their row.
 *
 * @param key the key of each row number from 1 to {@code rows}
 */
record PointReads(String sql, int rows, IntFunction<Object> key, int seconds) implements TimedOperation {
    static final int CLIENTS = 8;

    private record ReadCounts(long reads, long misses) {}

    @Override
    public Sample run(Client client) throws Exception {
        List<Callable<ReadCounts>> readers = new ArrayList<>();
        for (int i = 0; i < CLIENTS; i++) {
            readers.add(() -> read(client));
        }
        long reads = 0;
        long misses = 0;
        try (ExecutorService threads = Executors.newFixedThreadPool(CLIENTS)) {
            for (Future<ReadCounts> reader : threads.invokeAll(readers)) {
                reads += reader.get().reads();
                misses += reader.get().misses();
            }
        } catch (ExecutionException e) {
            throw e.getCause() instanceof SQLException failure ? failure : e;
        }
        return new Sample(seconds, new QueryResult(List.of("misses"), List.of(List.of(Long.toString(misses)))))
                .per(reads);
    }

    @Override
    public boolean isThroughput() {
        return true;
    }

    private ReadCounts read(Client client) throws SQLException {
        long reads = 0;
        long misses = 0;
        try (Connection connection = client.login().connect();
                PreparedStatement select = connection.prepareStatement(sql)) {
            long end = System.nanoTime() + TimeUnit.SECONDS.toNanos(seconds);
            for (; System.nanoTime() - end < 0; reads++) {
                select.setObject(1, key.apply(ThreadLocalRandom.current().nextInt(1, rows + 1)));
                try (ResultSet row = select.executeQuery()) {
                    misses += row.next() ? 0 : 1;
                }
            }
        }
        return new ReadCounts(reads, misses);
    }
}
