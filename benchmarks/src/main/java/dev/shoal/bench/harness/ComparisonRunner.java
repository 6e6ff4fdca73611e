package dev.shoal.bench.harness;

import dev.shoal.bench.harness.Outcome.Failed;
import dev.shoal.bench.harness.Outcome.Timed;
import dev.shoal.bench.harness.Target.Kind;
import dev.shoal.bench.report.Report;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import dev.shoal.sql.SqlState;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Runs workloads on each target in turn, and holds every answer against that of one PostgreSQL. */
public final class ComparisonRunner {
    /** Work that takes longer runs once. */
    static final Duration TIME_BUDGET = Duration.ofSeconds(8);

    /** In error rates. It is wide because a peer's sketches may be much coarser than Shoal's. */
    private static final int TOLERANCE = 6;

    private record Baseline(String data, TimedOperation work) {}

    private final Target postgres;
    private final List<Target> sharded;
    private final Duration warmUp;
    private final int runs;
    private final int timeoutSeconds;
    private final Map<Baseline, Outcome> baselines = new HashMap<>();

    public ComparisonRunner(Target postgres, List<Target> sharded, Duration warmUp, int runs, int timeoutSeconds) {
        this.postgres = postgres;
        this.sharded = sharded;
        this.warmUp = warmUp;
        this.runs = runs;
        this.timeoutSeconds = timeoutSeconds;
    }

    public Report compare(List<Workload> workloads) throws Exception {
        Comparison comparison = new Comparison(sharded.stream().anyMatch(target -> target.kind() == Kind.PEER), runs);
        for (Workload workload : workloads) {
            Map<Kind, Outcome> outcomes = new EnumMap<>(Kind.class);
            Outcome expected = baseline(workload);
            outcomes.put(Kind.POSTGRES, expected);
            for (Target target : sharded) {
                outcomes.put(target.kind(), checked(measure(workload, target), expected, workload));
            }
            System.err.println(comparison.add(workload, outcomes));
        }
        return comparison.finish();
    }

    /** Rows that differ only in how they are sharded share one measurement of PostgreSQL. */
    private Outcome baseline(Workload workload) throws Exception {
        Baseline key = new Baseline(workload.data().name(), workload.work());
        if (!baselines.containsKey(key)) {
            baselines.put(key, measure(workload, postgres));
        }
        return Objects.requireNonNull(baselines.get(key));
    }

    private static Outcome checked(Outcome actual, Outcome expected, Workload workload) {
        if (actual instanceof Timed timed && expected instanceof Timed right) {
            return timed.answer()
                    .differenceFrom(right.answer(), TOLERANCE * workload.errorRate())
                    .<Outcome>map(difference -> new Failed("wrong", difference))
                    .orElse(actual);
        }
        return actual;
    }

    private Outcome measure(Workload workload, Target target) throws Exception {
        workload.data().loadInto(target);
        Login login = workload.data().select(target, workload.throughDriver() ? target.driver() : target.login());
        boolean isShoal = target.kind() == Kind.SHOAL;
        try (Connection connection = login.connect()) {
            Jdbc.execute(connection, "SET statement_timeout = '" + timeoutSeconds + "s'");
            if (target.isSharded()) {
                Jdbc.execute(connection, "SET citus.count_distinct_error_rate = " + workload.errorRate());
            }
            Jdbc.execute(connection, (isShoal ? workload.before() : List.<String>of()).toArray(String[]::new));
            try {
                return repeat(workload.work(), new TimedOperation.Client(connection, login, target.isSharded()));
            } finally {
                Jdbc.execute(connection, (isShoal ? workload.after() : List.<String>of()).toArray(String[]::new));
            }
        } catch (SQLException e) {
            return new Failed(
                    SqlState.FEATURE_NOT_SUPPORTED.code().equals(e.getSQLState()) ? "refused" : "failed",
                    String.valueOf(e.getMessage()));
        } catch (IOException e) {
            return new Failed("failed", String.valueOf(e.getMessage()));
        }
    }

    private Timed repeat(TimedOperation work, TimedOperation.Client client) throws Exception {
        Instant start = Instant.now();
        TimedOperation.Sample first = work.run(client);
        if (Instant.now().isAfter(start.plus(TIME_BUDGET))) {
            return Timed.of(List.of(first));
        }
        while (Instant.now().isBefore(start.plus(warmUp))) {
            work.run(client);
        }
        List<TimedOperation.Sample> samples = new ArrayList<>();
        for (int run = 0; run < runs; run++) {
            samples.add(work.run(client));
        }
        return Timed.of(samples);
    }
}
