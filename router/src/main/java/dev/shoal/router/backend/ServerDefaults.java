package dev.shoal.router.backend;

import dev.shoal.catalog.Node;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGProperty;
import org.postgresql.core.PGStream;
import org.postgresql.core.SocketFactoryFactory;
import org.postgresql.core.v3.ConnectionFactoryImpl;
import org.postgresql.jdbc.GSSEncMode;
import org.postgresql.jdbc.SslMode;
import org.postgresql.util.HostSpec;

/**
 * Reads the {@code TimeZone}, {@code DateStyle} and {@code client_encoding} that a login gets by default. pgjdbc overrides all
 * three in its startup packet, after which only a superuser can find the server's values. So this class sends its own startup
 * packet, and calls pgjdbc's private methods for encryption and authentication.
 */
final class ServerDefaults {
    private static final int PROTOCOL_3_0 = 3 << 16;

    private ServerDefaults() {}

    /** Returns the parameters that {@code node} reports at login, by lower-case name. */
    static Map<String, String> read(Node node, Properties properties) throws IOException, SQLException {
        try {
            return read(node, properties, SslMode.of(properties));
        } catch (SQLException e) {
            // The modes that permit both repeat a rejected login in the other way.
            return switch (SslMode.of(properties)) {
                case PREFER -> read(node, properties, SslMode.DISABLE);
                case ALLOW -> read(node, properties, SslMode.REQUIRE);
                default -> throw e;
            };
        }
    }

    private static Map<String, String> read(Node node, Properties properties, SslMode sslMode)
            throws IOException, SQLException {
        int timeoutMillis = PGProperty.CONNECT_TIMEOUT.getInt(properties) * 1000;
        PGStream stream = new PGStream(
                SocketFactoryFactory.getSocketFactory(properties),
                new HostSpec(node.host(), node.port()),
                timeoutMillis,
                8192);
        try {
            stream.setNetworkTimeout(timeoutMillis);
            stream = (PGStream) Objects.requireNonNull(invoke(
                    "enableGSSEncrypted", stream, GSSEncMode.of(properties), node.host(), properties, timeoutMillis));
            if (!stream.isGssEncrypted()) {
                stream = (PGStream)
                        Objects.requireNonNull(invoke("enableSSL", stream, sslMode, properties, timeoutMillis));
            }
            stream.setNetworkTimeout(timeoutMillis);
            String user = properties.getProperty("user", "");
            List<String> fields = List.of(
                    "user",
                    user,
                    "database",
                    properties.getProperty("PGDBNAME"),
                    "options",
                    properties.getProperty("options"),
                    "",
                    "");
            byte[] body = String.join("\0", fields).getBytes(StandardCharsets.UTF_8);
            stream.sendInteger4(2 * Integer.BYTES + body.length);
            stream.sendInteger4(PROTOCOL_3_0);
            stream.send(body);
            stream.flush();
            invoke("doAuthentication", stream, node.host(), user, properties);
            return readParameterStatuses(stream);
        } finally {
            stream.close();
        }
    }

    private static Map<String, String> readParameterStatuses(PGStream stream) throws IOException {
        Map<String, String> parameters = new HashMap<>();
        for (int type = stream.receiveChar(); type != 'Z'; type = stream.receiveChar()) {
            String[] fields = new String(
                            stream.receive(stream.receiveInteger4() - Integer.BYTES), StandardCharsets.ISO_8859_1)
                    .split("\0", -1);
            if (type == 'S') {
                parameters.put(Settings.normalize(fields[0]), fields[1]);
            } else if (type == 'E') {
                throw new IOException(String.join(" ", fields));
            }
        }
        stream.sendChar('X');
        stream.sendInteger4(Integer.BYTES);
        stream.flush();
        return parameters;
    }

    private static @Nullable Object invoke(String methodName, Object... arguments) throws SQLException {
        try {
            Method method = Arrays.stream(ConnectionFactoryImpl.class.getDeclaredMethods())
                    .filter(candidate -> candidate.getName().equals(methodName))
                    .findFirst()
                    .orElseThrow(() -> new NoSuchMethodException(methodName));
            method.setAccessible(true);
            return method.invoke(null, arguments);
        } catch (InvocationTargetException e) {
            throw e.getCause() instanceof SQLException cause
                    ? cause
                    : new SQLException(String.valueOf(e.getCause()), e.getCause());
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("this version of pgjdbc is not the one that Shoal is built for", e);
        }
    }
}
