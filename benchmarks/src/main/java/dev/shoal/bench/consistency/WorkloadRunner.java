package dev.shoal.bench.consistency;

import dev.shoal.bench.consistency.history.Anomaly;
import dev.shoal.bench.consistency.workload.Workload;
import dev.shoal.bench.consistency.workload.Workloads;
import java.net.SocketTimeoutException;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/** Runs rounds of the workloads on concurrent clients until it is stopped, and checks each round as it ends. */
public final class WorkloadRunner {
    private static final int TRANSACTIONS_PER_ROUND = 300;
    private static final Duration RETRY_TIMEOUT = Duration.ofSeconds(90);
    private static final Duration RETRY_DELAY = Duration.ofMillis(100);
    private static final Set<String> CONFLICT_SQLSTATES = Set.of("40001", "40P01");

    /** Cancellation, a server that is starting or full, a lock of a transaction in doubt, and a commit that recovery aborted. */
    private static final Set<String> FAULT_SQLSTATES =
            Set.of("57014", "53300", "55P03", Workloads.READ_COMMITTED_SERIALIZATION_FAILURE);

    /**
     * @param maxRate transactions a second over all clients, or 0 for no limit
     * @param expectsFaults whether lost connections and timeouts are expected
     */
    public record Options(int clientCount, int maxRate, long seed, boolean expectsFaults) {}

    private final Deployment deployment;
    private final List<Workload> workloads;
    private final Options options;
    private final Findings findings;
    private final SplittableRandom random;
    private final AtomicLong commitCount = new AtomicLong();
    private final AtomicInteger lastRoundNumber = new AtomicInteger();
    private final AtomicLong nextStartNanos = new AtomicLong(System.nanoTime());
    private final Map<String, Integer> errorCounts = new ConcurrentHashMap<>();
    private volatile boolean stopped;

    public WorkloadRunner(Deployment deployment, List<Workload> workloads, Options options, Findings findings) {
        this.deployment = deployment;
        this.workloads = workloads;
        this.options = options;
        this.findings = findings;
        this.random = new SplittableRandom(options.seed());
    }

    public void createTables() throws SQLException {
        try (var connection = deployment.getLogin(0).connect()) {
            for (Workload workload : workloads) {
                workload.createTables(connection, deployment.isSharded());
            }
        }
    }

    /** Returns the number of rounds that were checked. */
    public int runUntilStopped() throws Exception {
        List<Client> clients = new ArrayList<>();
        for (int index = 0; index < options.clientCount(); index++) {
            clients.add(new Client(deployment, index, options.expectsFaults() && index % 3 == 2));
        }
        int roundCount = 0;
        try (ExecutorService threads = Executors.newCachedThreadPool();
                Client controller = new Client(deployment, 0, false)) {
            for (; !stopped; roundCount++) {
                runRound(threads, controller, clients);
            }
        } finally {
            for (Client client : clients) {
                client.close();
            }
        }
        return roundCount;
    }

    private void runRound(ExecutorService threads, Client controller, List<Client> clients) throws Exception {
        List<Workload.Round> rounds = new ArrayList<>();
        for (Workload workload : workloads) {
            rounds.add(runWithRetries(
                    controller, connection -> workload.startRound(connection, lastRoundNumber.incrementAndGet())));
        }
        AtomicInteger remainingCount = new AtomicInteger(TRANSACTIONS_PER_ROUND);
        List<Callable<Boolean>> tasks = new ArrayList<>();
        for (Client client : clients) {
            SplittableRandom clientRandom = random.split();
            tasks.add(() -> {
                while (!stopped && remainingCount.getAndDecrement() > 0) {
                    int choice = clientRandom.nextInt(rounds.size());
                    runTransaction(client, workloads.get(choice), rounds.get(choice), clientRandom);
                }
                return true;
            });
        }
        for (Future<Boolean> task : threads.invokeAll(tasks)) {
            task.get();
        }
        for (Workload.Round round : rounds) {
            runWithRetries(controller, round::findAnomalies).forEach(findings::add);
        }
    }

    private void runTransaction(Client client, Workload workload, Workload.Round round, SplittableRandom clientRandom)
            throws InterruptedException {
        awaitRateLimit();
        try {
            client.run(connection -> {
                round.runTransaction(connection, clientRandom);
                return commitCount.incrementAndGet();
            });
        } catch (SQLException e) {
            recordError(e, workload.getExpectedSqlStates());
            if (Workloads.isConnectionFailure(e)) {
                Thread.sleep(RETRY_DELAY);
            }
        }
    }

    /** Clients start in bursts, all at once, so that a low rate still has concurrent transactions. */
    private void awaitRateLimit() throws InterruptedException {
        if (options.maxRate() == 0) {
            return;
        }
        long spacingNanos = TimeUnit.SECONDS.toNanos(1) / options.maxRate();
        long burstNanos = spacingNanos * options.clientCount() * 4;
        long now = System.nanoTime();
        long start = nextStartNanos.updateAndGet(next -> Math.max(next, now - burstNanos) + spacingNanos);
        TimeUnit.NANOSECONDS.sleep(start - Math.floorMod(start, burstNanos) - now);
    }

    private <T> T runWithRetries(Client client, Client.Work<T> work) throws SQLException, InterruptedException {
        Instant deadline = Instant.now().plus(RETRY_TIMEOUT);
        while (true) {
            try {
                return client.run(work);
            } catch (SQLException e) {
                recordError(e, Set.of());
                if (Instant.now().isAfter(deadline)) {
                    throw e;
                }
                Thread.sleep(RETRY_DELAY);
            }
        }
    }

    private void recordError(SQLException error, Set<String> workloadSqlStates) {
        String sqlState = String.valueOf(error.getSQLState());
        errorCounts.merge(sqlState, 1, Integer::sum);
        boolean isExpected = CONFLICT_SQLSTATES.contains(sqlState)
                || workloadSqlStates.contains(sqlState)
                || (options.expectsFaults()
                        && (Workloads.isConnectionFailure(error) || FAULT_SQLSTATES.contains(sqlState)));
        if (Stream.<Throwable>iterate(error, cause -> cause != null, Throwable::getCause)
                        .anyMatch(SocketTimeoutException.class::isInstance)
                && !"08001".equals(sqlState)) {
            findings.add(new Anomaly(
                    "no response in " + Client.RESPONSE_TIMEOUT.toSeconds() + " s", "  " + error.getMessage()));
        } else if (!isExpected) {
            findings.add(new Anomaly("unexpected error " + sqlState, "  " + error.getMessage()));
        }
    }

    /** Ends the current round early. It is still checked. */
    public void stop() {
        stopped = true;
    }

    /** Transactions that ended without an error. */
    public long getCommitCount() {
        return commitCount.get();
    }

    public Map<String, Integer> getErrorCountsBySqlState() {
        return new TreeMap<>(errorCounts);
    }
}
