package dev.shoal.bench.load;

import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.LongAdder;

/** Clients that each keep a connection and run the {@link MixedWorkload} with short pauses. An error ends its client. */
public final class ClientSimulator implements AutoCloseable {
    private static final int LONGEST_PAUSE_MILLIS = 200;
    /** A statement that takes longer is stuck. */
    private static final String SOCKET_TIMEOUT_SECONDS = "180";

    private final List<Thread> threads = new ArrayList<>();
    private final Map<String, Long> errors = new ConcurrentHashMap<>();
    private final LongAdder steps = new LongAdder();
    private final CountDownLatch connected = new CountDownLatch(1);
    private volatile boolean stopping;

    /** Connects one more client, which waits for {@link #start}. */
    public void add(Login login, long seed) throws SQLException {
        Connection connection =
                login.with("socketTimeout", SOCKET_TIMEOUT_SECONDS).connect();
        threads.add(Thread.ofPlatform().daemon().start(() -> work(connection, new SplittableRandom(seed))));
    }

    public void start() {
        connected.countDown();
    }

    private void work(Connection connection, SplittableRandom random) {
        try (connection) {
            connected.await();
            while (!stopping) {
                Thread.sleep(random.nextInt(LONGEST_PAUSE_MILLIS));
                MixedWorkload.step(connection, random);
                steps.increment();
            }
        } catch (SQLException | InterruptedException e) {
            errors.merge(e.toString(), 1L, Long::sum);
        }
    }

    /** The transactions finished since the last call. */
    public long takeSteps() {
        return steps.sumThenReset();
    }

    /** How often each error came. */
    public Map<String, Long> errors() {
        return new TreeMap<>(errors);
    }

    @Override
    public void close() throws InterruptedException {
        stopping = true;
        start();
        for (Thread thread : threads) {
            thread.join();
        }
    }
}
