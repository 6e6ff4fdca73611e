package dev.shoal.router.backend;

import dev.shoal.catalog.Node;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.Optional;
import java.util.Properties;
import org.postgresql.jdbc.SslMode;
import org.postgresql.ssl.NonValidatingFactory;
import org.postgresql.util.PSQLException;

/**
 * The authentication methods that a server may request from the router.
 *
 * @param allowsCleartext whether the password may be sent as it is
 * @param requiresPassword whether a server that requests no password is rejected
 */
record AuthenticationPolicy(boolean allowsCleartext, boolean requiresPassword) {
    private static final String REQUIRE_AUTH = "requireAuth";

    static AuthenticationPolicy forServer(Node node, Properties properties, boolean requiresPassword) {
        return forServer(isLoopback(node.host()), properties, requiresPassword);
    }

    /** Cleartext needs loopback, a verified server, or the operator's own {@code requireAuth} that permits it. */
    static AuthenticationPolicy forServer(boolean isLoopback, Properties properties, boolean requiresPassword) {
        String methods = properties.getProperty(REQUIRE_AUTH, "");
        boolean isListed =
                Arrays.stream(methods.split(",", -1)).map(String::strip).anyMatch("password"::equals);
        boolean allowsCleartext = methods.isBlank() || methods.contains("!")
                ? !methods.contains("!password") && (isLoopback || verifiesServer(properties))
                : isListed;
        return new AuthenticationPolicy(allowsCleartext, requiresPassword);
    }

    private static boolean verifiesServer(Properties properties) {
        try {
            return "require".equalsIgnoreCase(properties.getProperty("gssEncMode"))
                    || (SslMode.of(properties).verifyCertificate()
                            && !NonValidatingFactory.class.getName().equals(properties.getProperty("sslfactory")));
        } catch (PSQLException invalidMode) {
            // The connection attempt reports it.
            return false;
        }
    }

    private static boolean isLoopback(String host) {
        try {
            return Arrays.stream(InetAddress.getAllByName(host)).allMatch(InetAddress::isLoopbackAddress);
        } catch (UnknownHostException e) {
            return false;
        }
    }

    void applyTo(Properties properties) {
        String methods = properties.getProperty(REQUIRE_AUTH, "");
        if (requiresPassword) {
            properties.setProperty(REQUIRE_AUTH, (allowsCleartext ? "password," : "") + "md5,scram-sha-256");
        } else if (!allowsCleartext && methods.isBlank()) {
            properties.setProperty(REQUIRE_AUTH, "!password");
        } else if (!allowsCleartext && methods.contains("!") && !methods.contains("!password")) {
            properties.setProperty(REQUIRE_AUTH, methods + ",!password");
        }
    }

    /** The error for a login that pgjdbc ended because of this policy. Only its message identifies that case. */
    Optional<ShoalException> explainRejection(Node node, String user, Exception failure) {
        if ((allowsCleartext && !requiresPassword)
                || !(failure instanceof SQLException error)
                || !SqlState.CONNECTION_REJECTED.code().equals(error.getSQLState())
                || !String.valueOf(error.getMessage()).contains(REQUIRE_AUTH)) {
            return Optional.empty();
        }
        String unchecked = "does not check the password of \"" + user + "\"";
        String cleartext = "requests the password of \"" + user + "\" in cleartext without being verified";
        String cause = allowsCleartext ? unchecked : requiresPassword ? unchecked + ", or " + cleartext : cleartext;
        return Optional.of(ShoalException.of(SqlState.INVALID_AUTHORIZATION_SPECIFICATION, "the " + node + " " + cause)
                .with(
                        ShoalException.HINT,
                        "In its pg_hba.conf, use scram-sha-256 for connections from the router."
                                + (allowsCleartext ? "" : " For LDAP or PAM, give the router sslmode=verify-full."))
                .with(ShoalException.DETAIL, error.getMessage()));
    }
}
