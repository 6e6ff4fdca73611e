package dev.shoal.router.backend;

import dev.shoal.catalog.Node;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.IOException;
import java.lang.reflect.Field;
import java.net.Socket;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.postgresql.core.PGStream;
import org.postgresql.core.QueryExecutorBase;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.util.HostSpec;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

/** Logs in to any node as one role. It holds the role's password, and never shows it. */
public final class Connector {
    /** The router enforces this timeout for its clients. A server's default would end commits and shard moves. */
    static final String DISABLE_TRANSACTION_TIMEOUT = "SET transaction_timeout = 0";

    /** Limits each read during a login. A stopped server still accepts TCP connections. */
    private static final String LOGIN_READ_TIMEOUT_SECONDS = "10";

    private final Properties properties = new Properties();

    /** Takes pgjdbc's connection properties: those for every role, and this role's own. */
    public Connector(String database, Properties common, Properties credentials) {
        properties.setProperty("connectTimeout", "5");
        properties.setProperty("cancelSignalTimeout", "5");
        properties.setProperty("tcpKeepAlive", "true");
        // pgjdbc then sends application_name in the startup packet, instead of in a round trip of its own.
        properties.setProperty("assumeMinServerVersion", "15");
        for (Properties given : List.of(common, credentials)) {
            given.stringPropertyNames().forEach(name -> properties.setProperty(name, given.getProperty(name)));
        }
        properties.setProperty("PGDBNAME", database);
        // Given at login, the mark of a router's connection survives RESET ALL.
        properties.setProperty("options", "-c shoal.router=on");
    }

    static boolean hasTransactionTimeout(int majorVersion) {
        return majorVersion >= 17;
    }

    public String user() {
        return properties.getProperty("user", "");
    }

    /** The same login to another database. */
    public Connector forDatabase(String database) {
        return new Connector(database, properties, new Properties());
    }

    /** The same login with another password. */
    public Connector withPassword(String password) {
        Properties credentials = new Properties();
        credentials.setProperty("password", password);
        return new Connector(properties.getProperty("PGDBNAME"), properties, credentials);
    }

    /** Opens a connection outside any pool, which closes when it is released. */
    public Backend open(Node node) {
        return createBackend(node, connect(node));
    }

    /** As {@link #open}, but only if the server checks the password: behind {@code trust}, any would do. */
    public Backend openWithPassword(Node node) {
        return createBackend(node, connectToPrimary(node, true, Map.of()));
    }

    /** As {@link #open}, at exactly the address of {@code node}, which may be a standby's. */
    public Backend openAtAddress(Node node) {
        return createBackend(node, logIn(node, AuthenticationPolicy.forServer(node, properties, false), Map.of()));
    }

    private static Backend createBackend(Node node, PgConnection connection) {
        try {
            Backend backend = new Backend(node, connection);
            backend.onRelease(() -> connection.getQueryExecutor().close());
            return backend;
        } catch (IOException e) {
            throw failure(node, e);
        }
    }

    /** Logs in without overriding any setting, and returns the parameters that {@code node} reports, by lower-case name. */
    public Map<String, String> readServerDefaults(Node node) {
        Properties effective = new Properties();
        effective.putAll(properties);
        AuthenticationPolicy.forServer(node, properties, false).applyTo(effective);
        try {
            return ServerDefaults.read(node, effective);
        } catch (SQLException | IOException e) {
            throw failure(node, e);
        }
    }

    /** A connection for logical replication, which the caller closes. */
    public PgConnection openReplication(Node node) {
        PgConnection connection =
                connectToPrimary(node, false, Map.of("replication", "database", "preferQueryMode", "simple"));
        try {
            if (hasTransactionTimeout(connection.getServerMajorVersion())) {
                connection.execSQLUpdate(DISABLE_TRANSACTION_TIMEOUT);
            }
            return connection;
        } catch (SQLException e) {
            connection.getQueryExecutor().close();
            throw failure(node, e);
        }
    }

    public PgConnection connect(Node node) {
        return connectToPrimary(node, false, Map.of());
    }

    private PgConnection connectToPrimary(Node node, boolean requiresPassword, Map<String, String> overrides) {
        return new PrimaryLocator(
                        NodeAddresses.getAddresses(node, properties),
                        address -> logIn(
                                address,
                                AuthenticationPolicy.forServer(address, properties, requiresPassword),
                                overrides))
                .connect();
    }

    PgConnection logIn(Node node, AuthenticationPolicy policy, Map<String, String> overrides) {
        Properties effective = new Properties();
        effective.putAll(properties);
        effective.putAll(overrides);
        effective.setProperty("socketTimeout", LOGIN_READ_TIMEOUT_SECONDS);
        policy.applyTo(effective);
        try {
            PgConnection connection = new PgConnection(
                    new HostSpec[] {new HostSpec(node.host(), node.port())},
                    effective,
                    "jdbc:postgresql://" + node.address());
            connection.setNetworkTimeout(Runnable::run, 0);
            return connection;
        } catch (SQLException e) {
            throw policy.explainRejection(node, user(), e).orElseGet(() -> failure(node, e));
        }
    }

    /** The coordinator's rejection of a login is passed to the client unchanged; any other error names the node. */
    public static ShoalException failure(Node node, Exception cause) {
        ServerErrorMessage serverError = cause instanceof PSQLException e ? e.getServerErrorMessage() : null;
        if (serverError != null && node.isCoordinator()) {
            return ShoalException.of(
                            SqlState.ofNullable(serverError.getSQLState(), SqlState.CONNECTION_REJECTED),
                            String.valueOf(serverError.getMessage()))
                    .causedBy(cause);
        }
        boolean rejected = cause instanceof SQLException e
                && SqlState.CONNECTION_REJECTED.code().equals(e.getSQLState());
        String reason = serverError != null ? serverError.getMessage() : cause.getMessage();
        return ShoalException.of(
                        rejected ? SqlState.CONNECTION_REJECTED : SqlState.CONNECTION_FAILURE,
                        "could not connect to " + node + ": " + reason)
                .causedBy(cause)
                .withReason(getUnreachableReason(node));
    }

    /** Whether {@code failure} is a login that the server rejected with {@code sqlState}. */
    public static boolean isCausedBy(ShoalException failure, SqlState sqlState) {
        return failure.getCause() instanceof SQLException cause
                && sqlState.code().equals(cause.getSQLState());
    }

    public static ShoalException.Reason getUnreachableReason(Node node) {
        return node.isCoordinator() ? ShoalException.Reason.OTHER : ShoalException.Reason.WORKER_UNREACHABLE;
    }

    /** pgjdbc's own buffers are empty while it is idle, so both can use the socket. */
    static Socket socketOf(PgConnection connection) {
        try {
            Field stream = QueryExecutorBase.class.getDeclaredField("pgStream");
            stream.setAccessible(true);
            return ((PGStream) stream.get(connection.getQueryExecutor())).getSocket();
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("this version of pgjdbc is not the one that Shoal is built for", e);
        }
    }
}
