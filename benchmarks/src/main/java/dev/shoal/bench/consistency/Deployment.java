package dev.shoal.bench.consistency;

import dev.shoal.bench.harness.Testbed;
import dev.shoal.local.LocalProxy;
import dev.shoal.local.Ports;
import dev.shoal.local.PostgresServer;
import dev.shoal.local.ReplicatedServer;
import dev.shoal.local.RouterProcess;
import dev.shoal.local.Server;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import dev.shoal.router.backend.NodeAddresses;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** The processes under test: two routers over a cluster, or one plain PostgreSQL. */
public final class Deployment {
    private static final int ROUTER_COUNT = 2;

    private final Testbed testbed;
    private final List<PostgresServer> servers;
    private final List<String> routerArguments;
    private final List<RouterProcess> routers = new CopyOnWriteArrayList<>();
    private final List<ReplicatedServer> replicatedServers = new ArrayList<>();
    private Login coordinatorLogin;

    private Deployment(Testbed testbed, List<PostgresServer> servers, List<String> routerArguments) {
        this.testbed = testbed;
        this.servers = servers;
        this.routerArguments = routerArguments;
        this.coordinatorLogin = testbed.cluster().login();
    }

    /** Uses the coordinator's server alone, with no router. */
    public static Deployment ofPostgres(Testbed testbed) {
        return new Deployment(testbed, List.of(testbed.cluster().coordinator()), List.of());
    }

    /** @param routerArguments options of each router's JVM, ending with its main class or jar */
    public static Deployment startShoal(Testbed testbed, List<String> routerArguments, boolean hasStandbys)
            throws Exception {
        Deployment deployment = new Deployment(testbed, testbed.cluster().servers(), routerArguments);
        if (hasStandbys) {
            deployment.startStandbys();
        }
        for (int index = 0; index < ROUTER_COUNT; index++) {
            deployment.routers.add(testbed.startRouterWith(deployment.coordinatorLogin, routerArguments));
        }
        LocalProxy.join(
                deployment.getLogin(0),
                testbed.cluster().workers().stream().map(Server::port).toList());
        try (Connection connection = deployment.getLogin(0).connect()) {
            for (ReplicatedServer worker :
                    deployment.replicatedServers.stream().skip(1).toList()) {
                Jdbc.execute(
                        connection,
                        "SELECT citus_add_secondary_node('%1$s', %2$d, '%1$s', %3$d)"
                                .formatted(
                                        Ports.LOOPBACK,
                                        worker.getStandby().port(),
                                        worker.getPrimary().port()));
            }
        }
        return deployment;
    }

    private void startStandbys() throws Exception {
        for (PostgresServer server : servers) {
            replicatedServers.add(testbed.startStandby(server));
        }
        coordinatorLogin = coordinatorLogin.with(
                NodeAddresses.COORDINATOR_SECONDARIES,
                Ports.LOOPBACK + ":" + replicatedServers.getFirst().getStandby().port());
    }

    int getServerCount() {
        return servers.size();
    }

    /** Promotes the standby of the server at {@code serverIndex}, and returns that server's name. */
    String failOver(int serverIndex) throws Exception {
        replicatedServers.get(serverIndex).failOver();
        replicatedServers.get(serverIndex).rebuildStandby();
        return servers.get(serverIndex).name();
    }

    boolean isSharded() {
        return !routers.isEmpty();
    }

    /** Clients alternate between the routers. A restarted router has a new port. */
    Login getLogin(int clientIndex) {
        return isSharded()
                ? routers.get(clientIndex % ROUTER_COUNT).login()
                : testbed.cluster().login();
    }

    /** A process is identified by an index below this: first the routers, then the servers. */
    int getProcessCount() {
        return routers.size() + servers.size();
    }

    String getProcessName(int index) {
        return index < routers.size()
                ? "router" + (index + 1)
                : servers.get(index - routers.size()).name();
    }

    void killAndRestart(int index) throws Exception {
        if (index < routers.size()) {
            routers.get(index).kill();
            routers.set(index, testbed.startRouterWith(coordinatorLogin, routerArguments));
        } else {
            getServer(index).kill();
            getServer(index).start();
        }
    }

    void suspend(int index) throws IOException {
        if (index < routers.size()) {
            routers.get(index).suspend();
        } else {
            getServer(index).suspend();
        }
    }

    void resume(int index) throws IOException {
        if (index < routers.size()) {
            routers.get(index).resume();
        } else {
            getServer(index).resume();
        }
    }

    private PostgresServer getServer(int index) {
        return getPrimaries().get(index - routers.size());
    }

    private List<PostgresServer> getPrimaries() {
        return replicatedServers.isEmpty()
                ? servers
                : replicatedServers.stream().map(ReplicatedServer::getPrimary).toList();
    }

    public int countPreparedTransactions() throws SQLException {
        int count = 0;
        for (Server server : getPrimaries()) {
            try (Connection connection =
                    testbed.cluster().login().atPort(server.port()).connect()) {
                count += Jdbc.column(connection, "SELECT gid FROM pg_prepared_xacts")
                        .size();
            }
        }
        return count;
    }
}
