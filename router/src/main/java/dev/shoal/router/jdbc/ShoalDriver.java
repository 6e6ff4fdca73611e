package dev.shoal.router.jdbc;

import dev.shoal.sql.SqlState;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.DriverManager;
import java.sql.DriverPropertyInfo;
import java.sql.SQLException;
import java.util.Properties;
import java.util.logging.Logger;
import org.jspecify.annotations.Nullable;

/**
 * Connects to {@code jdbc:shoal://coordinator-host:port/database}. It takes pgjdbc's properties, of which those for TLS
 * and login apply to every server, and {@code shoalPoolSize}.
 */
public final class ShoalDriver implements Driver {
    static final String PREFIX = "jdbc:shoal:";
    static final String POSTGRESQL = "jdbc:postgresql:";

    static {
        try {
            DriverManager.registerDriver(new ShoalDriver());
        } catch (SQLException e) {
            throw new ExceptionInInitializerError(e);
        }
    }

    private final Driver pgjdbc = new org.postgresql.Driver();

    @Override
    public @Nullable Connection connect(String url, @Nullable Properties info) throws SQLException {
        if (!acceptsURL(url)) {
            return null;
        }
        Properties given = org.postgresql.Driver.parseURL(asPostgresql(url), info);
        if (given == null) {
            throw new SQLException(
                    "the URL is not of the form jdbc:shoal://host:port/database?name=value",
                    SqlState.UNABLE_TO_CONNECT.code());
        }
        return ConnectionTarget.of(given).connect(url.replaceFirst("\\?.*", ""));
    }

    static String asPostgresql(String url) {
        return url.startsWith(PREFIX) ? POSTGRESQL + url.substring(PREFIX.length()) : url;
    }

    @Override
    public boolean acceptsURL(String url) {
        return url.startsWith(PREFIX);
    }

    @Override
    public DriverPropertyInfo[] getPropertyInfo(String url, Properties info) throws SQLException {
        return pgjdbc.getPropertyInfo(asPostgresql(url), info);
    }

    @Override
    public int getMajorVersion() {
        return 0;
    }

    @Override
    public int getMinorVersion() {
        return 1;
    }

    @Override
    public boolean jdbcCompliant() {
        return false;
    }

    @Override
    public Logger getParentLogger() {
        return Logger.getLogger("dev.shoal");
    }
}
