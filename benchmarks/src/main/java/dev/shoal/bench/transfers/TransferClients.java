package dev.shoal.bench.transfers;

import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;

/** Threads that make transfers and take sums, and that connect again after any error. */
public final class TransferClients implements AutoCloseable {
    private static final int SUMMING_CLIENTS = 2;
    private static final Duration PAUSE_AFTER_ERROR = Duration.ofMillis(100);
    /** A statement that takes longer is stuck. */
    private static final String SOCKET_TIMEOUT_SECONDS = "60";

    private interface Step {
        void run(Connection connection) throws SQLException;
    }

    private final List<Thread> threads = new ArrayList<>();
    private final Map<String, Long> errors = new ConcurrentHashMap<>();
    private final IntFunction<Login> routerOf;
    private volatile boolean stopping;

    /** @param routerOf the present login of each client, by its number */
    public TransferClients(Bank bank, int transferring, IntFunction<Login> routerOf, long seed) {
        this.routerOf = routerOf;
        for (int i = 0; i < transferring; i++) {
            SplittableRandom random = new SplittableRandom(seed + i);
            start(connection -> bank.transfer(connection, random));
        }
        for (int i = 0; i < SUMMING_CLIENTS; i++) {
            start(bank::checkSum);
        }
    }

    /** How often clients got each SQLSTATE. */
    public Map<String, Long> errors() {
        return new TreeMap<>(errors);
    }

    @Override
    public void close() throws InterruptedException {
        stopping = true;
        for (Thread thread : threads) {
            thread.join();
        }
    }

    private void start(Step step) {
        int number = threads.size();
        threads.add(Thread.ofPlatform().daemon().start(() -> {
            while (!stopping) {
                try (Connection connection = routerOf.apply(number)
                        .with("socketTimeout", SOCKET_TIMEOUT_SECONDS)
                        .connect()) {
                    while (!stopping) {
                        step.run(connection);
                    }
                } catch (SQLException e) {
                    errors.merge(String.valueOf(e.getSQLState()), 1L, Long::sum);
                    LockSupport.parkNanos(PAUSE_AFTER_ERROR.toNanos());
                }
            }
        }));
    }
}
