package dev.shoal.bench.suite;

import dev.shoal.bench.harness.Dataset;
import dev.shoal.bench.harness.Table;
import dev.shoal.bench.harness.TimedOperation;
import dev.shoal.bench.harness.Workload;
import dev.shoal.local.PostgresInstallation;
import dev.shoal.local.Subprocesses;
import dev.shoal.local.client.QueryResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A run of the real pgbench.
 *
 * @param source the option that names the script: a built-in one, or standard input
 * @param check a query of invariants, whose result must be the same on every target
 */
public record Pgbench(String source, String script, String check, String protocol, int seconds)
        implements TimedOperation {
    private static final int ACCOUNTS_PER_BRANCH = 100_000;
    private static final Pattern TPS = Pattern.compile("tps = ([0-9.]+)");
    private static final String BALANCED = """
            SELECT total = (SELECT sum(abalance) FROM pgbench_accounts) AS accounts,
                   total = (SELECT sum(tbalance) FROM pgbench_tellers) AS tellers,
                   total = (SELECT sum(bbalance) FROM pgbench_branches) AS branches
            FROM (SELECT coalesce(sum(delta), 0) AS total FROM pgbench_history) history""";

    public static List<Workload> workloads(int scale, int seconds) {
        Dataset data = dataset(scale);
        Workload jdbc = new Workload(
                "oltp/JDBC point reads",
                data,
                new PointReads(
                        "SELECT abalance FROM pgbench_accounts WHERE aid = ?",
                        scale * ACCOUNTS_PER_BRANCH,
                        row -> row,
                        seconds));
        return List.of(
                new Workload("oltp/pgbench -S -M prepared", data, ofBuiltIn("select-only", "prepared", seconds)),
                new Workload("oltp/pgbench -S -M simple", data, ofBuiltIn("select-only", "simple", seconds)),
                jdbc,
                jdbc.inDriver(),
                new Workload("oltp/pgbench TPC-B -M prepared", data, ofBuiltIn("tpcb-like", "prepared", seconds)));
    }

    private static Pgbench ofBuiltIn(String name, String protocol, int seconds) {
        return new Pgbench("--builtin=" + name, "", BALANCED, protocol, seconds);
    }

    static Pgbench ofScript(String script, String check, int seconds) {
        return new Pgbench("--file=-", script, check, "prepared", seconds);
    }

    /** The tables of {@code pgbench -i}, each distributed by its own key. */
    private static Dataset dataset(int scale) {
        return new Dataset(
                "pgbench_" + scale,
                "",
                Dataset.SHARDS,
                List.of(
                        Table.generated(
                                "pgbench_branches",
                                "bid int PRIMARY KEY, bbalance int, filler char(88)",
                                "bid",
                                scale,
                                "g, 0"),
                        Table.generated(
                                "pgbench_tellers",
                                "tid int PRIMARY KEY, bid int, tbalance int, filler char(84)",
                                "tid",
                                10L * scale,
                                "g, (g - 1) / 10 + 1, 0"),
                        Table.generated(
                                "pgbench_accounts",
                                "aid int PRIMARY KEY, bid int, abalance int, filler char(84)",
                                "aid",
                                (long) ACCOUNTS_PER_BRANCH * scale,
                                "g, (g - 1) / " + ACCOUNTS_PER_BRANCH + " + 1, 0, ''"),
                        Table.generated(
                                "pgbench_history",
                                "tid int, bid int, aid int, delta int, mtime timestamp, filler char(22)",
                                "aid",
                                0,
                                "")),
                List.of());
    }

    @Override
    public Sample run(Client client) throws Exception {
        Path program =
                PostgresInstallation.client("pgbench").orElseThrow(() -> new IOException("pgbench is not installed"));
        ProcessBuilder pgbench = new ProcessBuilder(
                program.toString(),
                "--no-vacuum",
                source,
                "--protocol=" + protocol,
                "--client=" + PointReads.CLIENTS,
                "--jobs=2",
                "--time=" + seconds);
        pgbench.environment().putAll(client.login().environment());
        Path input = Files.writeString(Files.createTempFile("pgbench-", ".sql"), script);
        String output;
        try {
            output = Subprocesses.run(pgbench.redirectInput(input.toFile()));
        } finally {
            Files.delete(input);
        }
        Matcher tps = TPS.matcher(output);
        if (!tps.find()) {
            throw new IOException("pgbench reported no rate:\n" + output);
        }
        return new Sample(1 / Double.parseDouble(tps.group(1)), QueryResult.of(client.connection(), check));
    }

    @Override
    public boolean isThroughput() {
        return true;
    }
}
