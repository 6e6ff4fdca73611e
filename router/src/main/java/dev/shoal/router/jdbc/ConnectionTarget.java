package dev.shoal.router.jdbc;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.NodeAddresses;
import dev.shoal.router.runtime.RouterConfig;
import dev.shoal.sql.SqlState;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.util.HostSpec;

/**
 * A URL's properties, divided between the connections to the servers and the one in memory.
 *
 * @param router holds the credentials too, so that only connections with the same ones share pools
 */
record ConnectionTarget(RouterConfig router, Properties inMemory) {
    static final String POOL_SIZE = "shoalPoolSize";

    /** pgjdbc makes a socket factory from a class name and a string, so a target waits here under that string. */
    static final Map<String, ConnectionTarget> CONNECTING = new ConcurrentHashMap<>();

    private static final Set<String> SERVER_PROPERTIES = Set.of(
            "password",
            "authenticationPluginClassName",
            "channelBinding",
            "connectTimeout",
            "jaasApplicationName",
            "jaasLogin",
            "kerberosServerName",
            "localSocketAddress",
            "pemKeyAlgorithm",
            "receiveBufferSize",
            "requireAuth",
            "scramMaxIterations",
            "sendBufferSize",
            "socketFactory",
            "socketFactoryArg",
            "tcpKeepAlive",
            "useSpnego");

    static ConnectionTarget of(Properties given) throws SQLException {
        Properties servers = new Properties();
        Properties inMemory = new Properties();
        for (String name : given.stringPropertyNames()) {
            boolean forServers = SERVER_PROPERTIES.contains(name) || name.startsWith("ssl") || name.startsWith("gss");
            (forServers ? servers : inMemory).setProperty(name, given.getProperty(name));
        }
        String user = given.getProperty("user", System.getProperty("user.name"));
        servers.setProperty("user", user);
        inMemory.setProperty("user", user);
        inMemory.remove("targetServerType");
        inMemory.setProperty("sslmode", "disable");
        inMemory.setProperty("gssEncMode", "disable");
        inMemory.setProperty("socketFactory", EmbeddedSocketFactory.class.getName());
        // pgjdbc has given each host a port.
        String[] hosts = given.getProperty("PGHOST").split(",", -1);
        String[] ports = given.getProperty("PGPORT").split(",", -1);
        try {
            List<Node> addresses = IntStream.range(0, hosts.length)
                    .mapToObj(index -> Node.coordinator(
                            hosts[index].replaceAll("^\\[|]$", ""),
                            Integer.parseInt(ports[Math.min(index, ports.length - 1)])))
                    .toList();
            Node coordinator = addresses.getFirst();
            if (addresses.size() > 1) {
                servers.setProperty(
                        NodeAddresses.COORDINATOR_SECONDARIES,
                        addresses.stream().skip(1).map(Node::address).collect(Collectors.joining(",")));
            }
            int poolSize =
                    Integer.parseInt(given.getProperty(POOL_SIZE, Integer.toString(RouterConfig.DEFAULT_POOL_SIZE)));
            return new ConnectionTarget(
                    new RouterConfig(coordinator, given.getProperty("PGDBNAME", user), servers, poolSize, null),
                    inMemory);
        } catch (IllegalArgumentException e) {
            throw new SQLException(
                    POOL_SIZE + " must be a whole number of at least 1", SqlState.INVALID_PARAMETER_VALUE.code(), e);
        }
    }

    /** The URL is what {@code DatabaseMetaData} reports. Tools know PostgreSQL's, and choose their dialect by it. */
    Connection connect(String url) throws SQLException {
        String key = UUID.randomUUID().toString();
        inMemory.setProperty("socketFactoryArg", key);
        CONNECTING.put(key, this);
        try {
            HostSpec[] placeholderHosts = {
                new HostSpec("127.0.0.1", router.coordinator().port())
            };
            return new PgConnection(placeholderHosts, inMemory, ShoalDriver.asPostgresql(url));
        } finally {
            CONNECTING.remove(key);
        }
    }

    @Override
    public String toString() {
        return router.toString();
    }
}
