package dev.shoal.bench.harness;

import dev.shoal.local.ClusterDirectory;
import dev.shoal.local.LocalCluster;
import dev.shoal.local.LocalProxy;
import dev.shoal.local.Ports;
import dev.shoal.local.PostgresServer;
import dev.shoal.local.ReplicatedServer;
import dev.shoal.local.ResourceScope;
import dev.shoal.local.RouterProcess;
import dev.shoal.local.Server;
import dev.shoal.local.ServerOptions;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A local cluster to measure. Routers are processes of their own, as in production. */
public final class Testbed {
    /** Two workers already use two cores, so shards are scanned without parallel query. */
    public static final Map<String, String> FAST_SETTINGS = Map.of(
            "shared_buffers", "2GB",
            "work_mem", "64MB",
            "jit", "off",
            "synchronous_commit", "off",
            "max_parallel_workers_per_gather", "0",
            "max_wal_size", "16GB",
            "checkpoint_timeout", "1h");

    private static final String UNSHARDED = "unsharded";
    private static final int CORES = Runtime.getRuntime().availableProcessors();

    private final ResourceScope lifetime;
    private final LocalCluster cluster;
    private final String routerHeap;

    /** @param directory where the data stays for the next run, or null to throw it away */
    public Testbed(
            ResourceScope lifetime,
            ServerOptions servers,
            Map<String, String> settings,
            @Nullable Path directory,
            String routerHeap)
            throws Exception {
        this.lifetime = lifetime;
        this.routerHeap = routerHeap;
        Path home = directory == null ? lifetime.temporaryDirectory() : directory;
        int port = ClusterDirectory.storedPort(home).orElseGet(() -> Ports.freeRun(servers.workers() + 2));
        this.cluster = lifetime.open(() -> LocalCluster.start(servers.spec(home, port, settings), null));
    }

    public LocalCluster cluster() {
        return cluster;
    }

    public RouterProcess startRouter(Login coordinator, String... serveOptions) throws Exception {
        return lifetime.open(() -> RouterProcess.start(
                coordinator, List.of("-Xmx" + routerHeap, RouterProcess.SHOAL_MAIN), List.of(serveOptions)));
    }

    /** @param jvmArguments further options of the router's JVM, ending with its main class or jar */
    public RouterProcess startRouterWith(Login coordinator, List<String> jvmArguments) throws Exception {
        List<String> arguments = new ArrayList<>(List.of("-Xmx" + routerHeap));
        arguments.addAll(jvmArguments);
        return lifetime.open(() -> RouterProcess.start(coordinator, arguments, List.of()));
    }

    public ReplicatedServer startStandby(PostgresServer server) throws Exception {
        ReplicatedServer replicated = lifetime.open(() -> new ReplicatedServer(server, cluster.login()));
        replicated.rebuildStandby();
        return replicated;
    }

    /** Starts a proxy, and joins the workers. */
    public Target shoal() throws Exception {
        Login proxy = startRouter(cluster.login()).login();
        LocalProxy.join(proxy, cluster.workers().stream().map(Server::port).toList());
        return new Target(Target.Kind.SHOAL, proxy, cluster.login().throughDriver());
    }

    /** As {@link #shoal}, with a relay in front of each server that delays its replies. */
    public Target startDelayedShoal(Supplier<Duration> delay) throws Exception {
        List<Integer> ports = new ArrayList<>();
        for (Server server : cluster.servers()) {
            ports.add(
                    lifetime.open(() -> new LatencyProxy(server.port(), delay)).port());
        }
        Login coordinator = cluster.login().atPort(ports.getFirst());
        Login proxy = startRouter(coordinator).login();
        LocalProxy.join(proxy, ports.subList(1, ports.size()));
        return new Target(Target.Kind.SHOAL, proxy, coordinator.throughDriver());
    }

    /** An unsharded database on the coordinator's server, which may use every core for a query. */
    public Target postgres() throws SQLException {
        try (Connection connection = cluster.login().connect()) {
            if (!Jdbc.column(connection, "SELECT datname FROM pg_database").contains(UNSHARDED)) {
                Jdbc.execute(connection, "CREATE DATABASE " + UNSHARDED);
            }
            Jdbc.execute(
                    connection,
                    "ALTER DATABASE " + UNSHARDED + " SET max_parallel_workers_per_gather = " + (CORES - 1));
        }
        return new Target(Target.Kind.POSTGRES, cluster.login().inDatabase(UNSHARDED));
    }

    /** Gives Shoal the hll extension if it is requested and the servers have it, and says how sketches are built. */
    public static String chooseSketches(Target shoal, boolean wantHll) throws SQLException {
        try (Connection connection = shoal.login().connect()) {
            boolean hll = wantHll
                    && Jdbc.column(connection, "SELECT name FROM pg_available_extensions")
                            .contains("hll");
            Jdbc.execute(connection, hll ? "CREATE EXTENSION IF NOT EXISTS hll" : "DROP EXTENSION IF EXISTS hll");
            return hll ? "Sketches by the hll extension." : "Sketches in plain SQL, without the hll extension.";
        }
    }

    public String describe() {
        return "PostgreSQL %d with %d workers and a %s router heap, on %d %s cores, Java %d."
                .formatted(
                        cluster.postgres().majorVersion(),
                        cluster.workers().size(),
                        routerHeap,
                        CORES,
                        System.getProperty("os.arch"),
                        Runtime.version().feature());
    }
}
