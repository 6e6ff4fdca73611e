package dev.shoal.cli;

import dev.shoal.cli.monitor.MonitorOptions;
import dev.shoal.local.LocalProxy;
import dev.shoal.local.ResourceScope;
import dev.shoal.local.client.Login;
import dev.shoal.router.proxy.ProxyConfig;
import dev.shoal.router.proxy.ProxyServer;
import dev.shoal.router.proxy.Tls;
import dev.shoal.router.runtime.RouterConfig;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ArgGroup;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
        name = "serve",
        description = {
            "Runs the proxy in front of existing PostgreSQL servers, until it is stopped.",
            "Clients log in with their own PostgreSQL roles. Workers join by SELECT citus_add_node('host', port)."
        })
final class ServeCommand implements Callable<Integer> {
    private static final Pattern ADDRESS = Pattern.compile("(.+):(\\d{1,5})");

    @Option(
            names = "--coordinator",
            paramLabel = "URL",
            required = true,
            description =
                    "postgresql://[user@]host:port/db[?sslmode=...]. pgjdbc's properties apply to every server."
                            + " A user, with its password in PGPASSWORD, recovers every role's transactions after a crash, and runs its own SECURITY DEFINER routines.")
    @SuppressWarnings("NullAway.Init")
    private String coordinator;

    @Option(names = "--listen", paramLabel = "HOST:PORT", description = "Any address but loopback needs TLS.")
    private String listen = "127.0.0.1:6543";

    @ArgGroup(exclusive = false)
    private @Nullable Certificate certificate;

    @Option(
            names = "--pool-size",
            paramLabel = "N",
            description = "Transactions that one role runs at once: its connections to each server.")
    private int poolSize = RouterConfig.DEFAULT_POOL_SIZE;

    @Option(names = "--max-clients", paramLabel = "N", description = "Further clients are refused.")
    private int maxClients = ProxyConfig.DEFAULT_MAX_CLIENTS;

    @Option(names = "--login-timeout", paramLabel = "SECONDS", description = "The time that a client has to log in.")
    private long loginSeconds = ProxyConfig.DEFAULT_LOGIN_TIMEOUT.toSeconds();

    @Option(
            names = "--shutdown-grace",
            paramLabel = "SECONDS",
            description = "The time that open transactions get after SIGTERM.")
    private long graceSeconds = ProxyConfig.DEFAULT_SHUTDOWN_GRACE.toSeconds();

    @Mixin
    private final MonitorOptions monitor = new MonitorOptions();

    @SuppressWarnings("NullAway.Init")
    private static final class Certificate {
        @Option(
                names = "--tls-cert",
                paramLabel = "FILE",
                required = true,
                description = "The certificate chain for clients, as PEM.")
        private Path chain;

        @Option(names = "--tls-key", paramLabel = "FILE", required = true, description = "Its private key, as PEM.")
        private Path key;
    }

    @Override
    public Integer call() throws Exception {
        if (maxClients < 1 || loginSeconds < 1 || graceSeconds < 0) {
            throw new IllegalArgumentException(
                    "--max-clients and --login-timeout must be above 0, and --shutdown-grace at least 0");
        }
        RouterConfig router = LocalProxy.routerConfig(Login.parse(coordinator), poolSize);
        ProxyConfig config = new ProxyConfig(
                router,
                listenAddress(),
                certificate == null ? null : Tls.context(certificate.chain, certificate.key),
                maxClients,
                Duration.ofSeconds(loginSeconds),
                Duration.ofSeconds(graceSeconds));
        try (ResourceScope lifetime = new ResourceScope()) {
            ProxyServer server = lifetime.open(() -> ProxyServer.start(config));
            monitor.apply(server, router.coordinator(), lifetime);
            lifetime.serve("Shoal is ready on %s:%d, in front of the %s."
                    .formatted(config.listen().getHostString(), server.port(), router.coordinator()));
        }
        return 0;
    }

    private InetSocketAddress listenAddress() {
        Matcher parts = ADDRESS.matcher(listen);
        if (!parts.matches()) {
            throw new IllegalArgumentException("--listen must be HOST:PORT, such as 127.0.0.1:6543");
        }
        return new InetSocketAddress(parts.group(1), Integer.parseInt(parts.group(2)));
    }
}
