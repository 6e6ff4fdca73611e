package dev.shoal.cli;

import dev.shoal.catalog.Node;
import dev.shoal.cli.monitor.MonitorOptions;
import dev.shoal.local.ClusterDirectory;
import dev.shoal.local.ClusterSpec;
import dev.shoal.local.LocalCluster;
import dev.shoal.local.LocalProxy;
import dev.shoal.local.Ports;
import dev.shoal.local.ResourceScope;
import dev.shoal.local.ServerOptions;
import dev.shoal.local.Watchdog;
import dev.shoal.router.proxy.ProxyServer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "local",
        description = {
            "Runs a coordinator, workers and the proxy on loopback, until it is stopped.",
            "The user and the database are 'postgres'. The password is SHOAL_PASSWORD, else one that is generated and"
                    + " kept in DIR/password. A server that goes down is started again."
        })
final class LocalCommand implements Callable<Integer> {
    @Option(names = "--dir", paramLabel = "DIR", description = "Holds the data, which a restart reuses.")
    private Path directory = Path.of("shoal-data");

    @Option(
            names = "--port",
            paramLabel = "P",
            description = "The proxy's port. The coordinator takes P+1, and the workers those from P+2.")
    private int port = 6543;

    @Mixin
    private final ServerOptions servers = new ServerOptions();

    @Mixin
    private final MonitorOptions monitor = new MonitorOptions();

    @Override
    public Integer call() throws Exception {
        ClusterSpec spec = servers.spec(directory, port, Map.of());
        String password = System.getenv("SHOAL_PASSWORD");
        Ports.requireFree(port, "proxy");
        try (ResourceScope lifetime = new ResourceScope()) {
            LocalCluster cluster = lifetime.open(() -> LocalCluster.start(spec, password));
            lifetime.open(() -> new Watchdog(cluster));
            // Workers join through another port, so that no client can see a cluster with only some of them.
            LocalProxy.start(cluster.login(), 0, cluster.workers()).close();
            ProxyServer proxy = lifetime.open(() -> LocalProxy.start(cluster.login(), port, List.of()));
            monitor.apply(
                    proxy,
                    Node.coordinator(Ports.LOOPBACK, cluster.coordinator().port()),
                    lifetime);
            lifetime.serve("""
                    Shoal is ready on %s:%d, with %d workers of PostgreSQL %d in %s. Connect with:
                      PGPASSWORD=%s psql -h %1$s -p %2$d -U postgres""".formatted(
                            Ports.LOOPBACK,
                            port,
                            cluster.workers().size(),
                            cluster.postgres().majorVersion(),
                            spec.directory(),
                            password != null
                                    ? "\"$SHOAL_PASSWORD\""
                                    : "$(cat " + shellWord(ClusterDirectory.passwordFile(spec.directory())) + ")"));
        }
        return 0;
    }

    private static String shellWord(Path path) {
        return "'" + path.toString().replace("'", "'\\''") + "'";
    }
}
