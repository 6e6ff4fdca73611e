package dev.shoal.bench;

import dev.shoal.bench.harness.Testbed;
import dev.shoal.bench.report.Chart;
import dev.shoal.bench.report.ProgressBar;
import dev.shoal.bench.report.Report;
import dev.shoal.bench.transfers.Bank;
import dev.shoal.bench.transfers.TransferClients;
import dev.shoal.local.LocalCluster;
import dev.shoal.local.LocalProxy;
import dev.shoal.local.PostgresServer;
import dev.shoal.local.RouterProcess;
import dev.shoal.local.Server;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        name = "transfers",
        description =
                "Runs transfers and sums through two routers while it kills routers, workers and the coordinator at random."
                        + " It fails on any lost write, torn read or stuck transaction.")
final class TransfersBenchmark extends Benchmark {
    private static final int ROUTERS = 2;
    private static final Duration RECOVERY_TIME = Duration.ofSeconds(30);

    @Option(names = "--kills", paramLabel = "N", description = "Processes to kill, one after the other.")
    private int kills = 200;

    @Option(names = "--clients", paramLabel = "N", description = "Clients that make transfers. Two more take sums.")
    private int transferring = 6;

    @Option(names = "--seed", paramLabel = "N", description = "Chooses the victims and the transfers.")
    private long seed = 1;

    private final List<RouterProcess> routers = new CopyOnWriteArrayList<>();
    private final Map<String, Integer> victims = new TreeMap<>();
    private final Report report = new Report(new Chart("Processes killed"), List.of("measure", "count"));

    @Override
    Report measure() throws Exception {
        requirePositive("--kills", kills);
        requirePositive("--clients", transferring);
        // With PostgreSQL's own durability, since acknowledged writes must outlive a crash.
        Testbed testbed = startThrowawayTestbed(Map.of());
        LocalCluster cluster = testbed.cluster();
        for (int i = 0; i < ROUTERS; i++) {
            routers.add(testbed.startRouter(cluster.login()));
        }
        LocalProxy.join(router(0), cluster.workers().stream().map(Server::port).toList());
        Bank bank;
        try (Connection connection = router(0).connect()) {
            bank = new Bank(connection);
        }
        TransferClients clients = new TransferClients(bank, transferring, this::router, seed);
        try (clients) {
            killRepeatedly(testbed, bank);
        }
        await(() -> preparedTransactions(cluster) == 0);

        victims.forEach((victim, count) -> {
            report.add(List.of("kills of " + victim, count));
            report.chart().add(victim, "kills", count);
        });
        report.add(List.of("transfers acknowledged", bank.transfers()));
        report.add(List.of("sums checked", bank.sums()));
        mustBeZero("stuck transactions", preparedTransactions(cluster));
        try (Connection connection = router(0).connect()) {
            Bank.Audit audit = bank.audit(connection);
            mustBeZero("torn reads", audit.tornReads());
            mustBeZero("lost writes", audit.lostWrites());
            mustBeZero("writes that were never committed", audit.writesNeverCommitted());
            mustBeZero("balances that differ from the ledger", audit.wrongBalances());
        }
        report.note("Seed " + seed + ". Errors that clients got, by SQLSTATE: " + clients.errors());
        return report;
    }

    /** Each kill waits for more transfers and a sum, so it always hits a working system. */
    private void killRepeatedly(Testbed testbed, Bank bank) throws Exception {
        SplittableRandom random = new SplittableRandom(seed);
        try (ProgressBar progress = new ProgressBar("Killing", kills)) {
            for (int killed = 0; killed <= kills; killed++) {
                long transfers = bank.transfers() + random.nextInt(20, 100);
                long sums = bank.sums() + 1;
                if (!await(() -> bank.transfers() >= transfers && bank.sums() >= sums)) {
                    report.fault("the clients were stuck for " + RECOVERY_TIME.toSeconds() + " s after kill " + killed);
                    return;
                }
                if (killed < kills) {
                    victims.merge(killAndRestart(testbed, random), 1, Integer::sum);
                    progress.advance(1);
                }
            }
        }
    }

    private String killAndRestart(Testbed testbed, SplittableRandom random) throws Exception {
        List<PostgresServer> servers = testbed.cluster().servers();
        int victim = random.nextInt(ROUTERS + servers.size());
        if (victim < ROUTERS) {
            routers.get(victim).kill();
            routers.set(victim, testbed.startRouter(testbed.cluster().login()));
            return "router" + (victim + 1);
        }
        PostgresServer server = servers.get(victim - ROUTERS);
        server.kill();
        server.start();
        return server.name();
    }

    private Login router(int client) {
        return routers.get(client % ROUTERS).login();
    }

    private void mustBeZero(String measure, long count) {
        report.add(List.of(measure, count));
        if (count != 0) {
            report.fault(measure + ": " + count);
        }
    }

    private static long preparedTransactions(LocalCluster cluster) throws SQLException {
        long count = 0;
        for (Server server : cluster.servers()) {
            try (Connection connection = cluster.login().atPort(server.port()).connect()) {
                count += Jdbc.column(connection, "SELECT gid FROM pg_prepared_xacts")
                        .size();
            }
        }
        return count;
    }

    private static boolean await(Callable<Boolean> condition) throws Exception {
        Instant deadline = Instant.now().plus(RECOVERY_TIME);
        while (!condition.call()) {
            if (Instant.now().isAfter(deadline)) {
                return false;
            }
            Thread.sleep(10);
        }
        return true;
    }
}
