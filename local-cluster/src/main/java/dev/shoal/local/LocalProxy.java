package dev.shoal.local;

import dev.shoal.catalog.Node;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import dev.shoal.router.proxy.ProxyConfig;
import dev.shoal.router.proxy.ProxyServer;
import dev.shoal.router.runtime.RouterConfig;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Properties;

/** Puts a proxy in front of servers on loopback. */
public final class LocalProxy {
    private LocalProxy() {}

    /**
     * Starts one in this JVM, with default limits, and joins the workers.
     *
     * @param port 0 for any that is free
     */
    public static ProxyServer start(Login coordinator, int port, List<? extends Server> workers)
            throws IOException, SQLException {
        ProxyServer proxy = ProxyServer.start(new ProxyConfig(
                routerConfig(coordinator, RouterConfig.DEFAULT_POOL_SIZE),
                new InetSocketAddress(Ports.LOOPBACK, port),
                null,
                ProxyConfig.DEFAULT_MAX_CLIENTS,
                ProxyConfig.DEFAULT_LOGIN_TIMEOUT,
                ProxyConfig.DEFAULT_SHUTDOWN_GRACE));
        try {
            join(
                    coordinator.atPort(proxy.port()),
                    workers.stream().map(Server::port).toList());
            return proxy;
        } catch (SQLException e) {
            proxy.close();
            throw e;
        }
    }

    /** Adds the workers at these ports of loopback to the catalog, unless it has them. */
    public static void join(Login router, List<Integer> ports) throws SQLException {
        try (Connection connection = router.connect()) {
            for (int port : ports) {
                Jdbc.execute(connection, "SELECT citus_add_node('" + Ports.LOOPBACK + "', " + port + ")");
            }
        }
    }

    /** The login's user, if it has one, becomes the service login. Its other properties apply to every server. */
    public static RouterConfig routerConfig(Login coordinator, int poolSize) {
        Properties backends = new Properties();
        Properties recovery = new Properties();
        coordinator
                .properties()
                .forEach((name, value) -> (name.equals("user") || name.equals("password") ? recovery : backends)
                        .setProperty(name, value));
        return new RouterConfig(
                Node.coordinator(coordinator.host(), coordinator.port()),
                coordinator.database(),
                backends,
                poolSize,
                recovery.containsKey("user") ? recovery : null);
    }
}
