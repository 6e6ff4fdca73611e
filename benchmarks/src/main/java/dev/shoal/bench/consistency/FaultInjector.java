package dev.shoal.bench.consistency;

import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.LongSupplier;
import java.util.random.RandomGenerator;

/** Kills processes, suspends them, moves shards and promotes standbys, one fault at a time, evenly over a run. */
public final class FaultInjector {
    public enum Fault {
        KILL,
        PAUSE,
        MOVE,
        FAILOVER
    }

    /** Commits between two faults, so that each one hits a working system. */
    private static final int MIN_COMMIT_COUNT = 20;

    private static final Duration RECOVERY_TIMEOUT = Duration.ofSeconds(90);

    /** The longest pause outlasts the timeouts after which a router or a server counts as failed. */
    private static final List<Integer> PAUSE_MILLIS = List.of(100, 300, 300, 1500, 1500, 1500, 3000, 8000);

    private static final String PLACEMENTS = """
            SELECT shardid, nodename, nodeport FROM citus_shards WHERE citus_table_type = 'distributed' ORDER BY 1""";

    private final Deployment deployment;
    private final RandomGenerator random;
    private final List<Fault> schedule = new ArrayList<>();

    /** Each type of fault visits the processes in turn, so that a short run covers them all. */
    private final Map<Fault, Integer> sequenceNumbers = new TreeMap<>();

    private final Map<String, Integer> countsByName = new TreeMap<>();

    public FaultInjector(Deployment deployment, Map<Fault, Integer> counts, RandomGenerator random) {
        this.deployment = deployment;
        this.random = random;
        new TreeMap<>(counts).forEach((fault, count) -> schedule.addAll(Collections.nCopies(count, fault)));
        Collections.shuffle(schedule, random);
    }

    /**
     * Returns after {@code duration}, or later if the faults take longer.
     *
     * @return false if commits did not resume within {@code RECOVERY_TIMEOUT} of a fault
     */
    public boolean run(Duration duration, LongSupplier commitCount) throws Exception {
        Instant start = Instant.now();
        for (int index = 0; index <= schedule.size(); index++) {
            if (!awaitCommits(commitCount)) {
                return false;
            }
            Instant due = start.plus(duration.multipliedBy(index + 1L).dividedBy(schedule.size() + 1L));
            Thread.sleep(Duration.between(Instant.now(), due));
            if (index < schedule.size()) {
                countsByName.merge(inject(schedule.get(index)), 1, Integer::sum);
            }
        }
        return true;
    }

    private static boolean awaitCommits(LongSupplier commitCount) throws InterruptedException {
        long expectedCount = commitCount.getAsLong() + MIN_COMMIT_COUNT;
        Instant deadline = Instant.now().plus(RECOVERY_TIMEOUT);
        while (commitCount.getAsLong() < expectedCount) {
            if (Instant.now().isAfter(deadline)) {
                return false;
            }
            Thread.sleep(20);
        }
        return true;
    }

    /** Returns the name under which the fault is counted. */
    private String inject(Fault fault) throws Exception {
        int sequenceNumber = sequenceNumbers.merge(fault, random.nextInt(1000), (previous, first) -> previous + 1);
        int process = sequenceNumber % deployment.getProcessCount();
        return switch (fault) {
            case KILL -> {
                deployment.killAndRestart(process);
                yield "kills of " + deployment.getProcessName(process);
            }
            case PAUSE -> {
                deployment.suspend(process);
                try {
                    Thread.sleep(PAUSE_MILLIS.get(random.nextInt(PAUSE_MILLIS.size())));
                } finally {
                    deployment.resume(process);
                }
                yield "pauses of " + deployment.getProcessName(process);
            }
            case MOVE -> moveShard(process);
            case FAILOVER -> "failovers of " + deployment.failOver(sequenceNumber % deployment.getServerCount());
        };
    }

    private String moveShard(int routerIndex) {
        int shardChoice = random.nextInt(Integer.MAX_VALUE);
        String mode = random.nextBoolean() ? "force_logical" : "block_writes";
        try (Connection connection = deployment.getLogin(routerIndex).connect()) {
            Jdbc.execute(connection, "SET statement_timeout = '" + RECOVERY_TIMEOUT.toSeconds() + "s'");
            List<List<String>> placements = Jdbc.rows(connection, PLACEMENTS);
            List<String> shard = placements.get(shardChoice % placements.size());
            List<String> ports = Jdbc.column(
                    connection,
                    "SELECT node_port FROM citus_get_active_worker_nodes() WHERE node_port <> " + shard.get(2));
            Jdbc.execute(
                    connection,
                    "SELECT citus_move_shard_placement(%s, '%s', %s, '%2$s', %4$s, '%5$s')"
                            .formatted(
                                    shard.get(0),
                                    shard.get(1),
                                    shard.get(2),
                                    ports.get(shardChoice % ports.size()),
                                    mode));
            return "shard moves";
        } catch (SQLException e) {
            return "shard moves that failed with " + e.getSQLState();
        }
    }

    public Map<String, Integer> getCountsByName() {
        return new TreeMap<>(countsByName);
    }
}
