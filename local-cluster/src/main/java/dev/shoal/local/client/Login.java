package dev.shoal.local.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.NodeAddresses;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * What it takes to connect to a database.
 *
 * @param embedsRouter whether the address is a coordinator's, to be reached through {@code jdbc:shoal:}
 * @param properties pgjdbc's, with the user and the password
 */
public record Login(boolean embedsRouter, String host, int port, String database, Map<String, String> properties) {
    private static final int DEFAULT_PORT = 5432;
    private static final Pattern URL = Pattern.compile("(?:jdbc:)?(?<scheme>postgres(?:ql)?|shoal)://"
            + "(?:(?<user>[^:@/?]+)(?::(?<password>[^@/]*))?@)?"
            + "(?<host>\\[[^]]+]|[^:/?@,]+)(?::(?<port>\\d{1,5}))?"
            + "(?<secondaries>(?:,(?:\\[[^]]+]|[^:/?@,]+)(?::\\d{1,5})?)*)/(?<database>[^?@]+)(?:\\?(?<query>.*))?");

    /** Reads a libpq or a JDBC URL. PGPASSWORD stands in for a password that it lacks. */
    public static Login parse(String url) {
        Matcher parts = URL.matcher(url);
        if (!parts.matches()) {
            // The URL is not repeated, since it may hold a password.
            throw new IllegalArgumentException(
                    "a URL must look like postgresql://[user@]host[:port][,host[:port]...]/database[?name=value&...]");
        }
        Map<String, String> properties = new HashMap<>();
        for (String part : List.of("user", "password")) {
            if (parts.group(part) != null) {
                properties.put(part, decode(parts.group(part).replace("+", "%2B")));
            }
        }
        if (parts.group("query") != null) {
            for (String pair : parts.group("query").split("&", -1)) {
                String[] sides = pair.split("=", 2);
                properties.put(sides[0], sides.length == 1 ? "" : decode(sides[1]));
            }
        }
        if (!parts.group("secondaries").isEmpty()) {
            properties.put(
                    NodeAddresses.COORDINATOR_SECONDARIES,
                    Arrays.stream(parts.group("secondaries").substring(1).split(",", -1))
                            .map(address -> address.matches(".*:\\d+") ? address : address + ":" + DEFAULT_PORT)
                            .collect(Collectors.joining(",")));
        }
        properties.computeIfAbsent("password", name -> System.getenv("PGPASSWORD"));
        return new Login(
                parts.group("scheme").equals("shoal"),
                parts.group("host").replaceAll("[\\[\\]]", ""),
                parts.group("port") == null ? DEFAULT_PORT : Integer.parseInt(parts.group("port")),
                decode(parts.group("database").replace("+", "%2B")),
                Map.copyOf(properties));
    }

    private static String decode(String text) {
        try {
            return URLDecoder.decode(text, UTF_8);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("a % in a URL must be written as %25");
        }
    }

    public static Login of(String host, int port, String database, String user, String password) {
        return new Login(false, host, port, database, Map.of("user", user, "password", password));
    }

    public Login atPort(int otherPort) {
        return new Login(false, host, otherPort, database, properties);
    }

    public Login inDatabase(String otherDatabase) {
        return new Login(embedsRouter, host, port, otherDatabase, properties);
    }

    public Login throughDriver() {
        return new Login(true, host, port, database, properties);
    }

    public Login with(String property, String value) {
        Map<String, String> changed = new HashMap<>(properties);
        changed.put(property, value);
        return new Login(embedsRouter, host, port, database, Map.copyOf(changed));
    }

    public Login as(String user, String password) {
        return with("user", user).with("password", password);
    }

    /** The JDBC URL, without the properties. */
    public String url() {
        return (embedsRouter ? "jdbc:shoal://" : "jdbc:postgresql://")
                + (embedsRouter
                        ? formatAddresses()
                        : Node.coordinator(host, port).address()) + "/" + URLEncoder.encode(database, UTF_8);
    }

    /** The addresses as a URL lists them, with those of the coordinator's standbys. */
    public String formatAddresses() {
        String secondaries = properties.get(NodeAddresses.COORDINATOR_SECONDARIES);
        return Node.coordinator(host, port).address() + (secondaries == null ? "" : "," + secondaries);
    }

    public Connection connect() throws SQLException {
        Properties info = new Properties();
        info.putAll(properties);
        return DriverManager.getConnection(url(), info);
    }

    /** The environment that points psql, pgbench or any other libpq program here. */
    public Map<String, String> environment() {
        Map<String, String> environment =
                new HashMap<>(Map.of("PGHOST", host, "PGPORT", Integer.toString(port), "PGDATABASE", database));
        Map.of("user", "PGUSER", "password", "PGPASSWORD", "sslmode", "PGSSLMODE", "options", "PGOPTIONS")
                .forEach(
                        (property, variable) -> environment.compute(variable, (key, none) -> properties.get(property)));
        return environment;
    }

    /** Leaves out the password. */
    @Override
    public String toString() {
        return url();
    }
}
