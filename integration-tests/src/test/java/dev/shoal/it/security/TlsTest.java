package dev.shoal.it.security;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.clients.Messages;
import dev.shoal.it.clients.Program;
import dev.shoal.it.clients.ProtocolClient;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.StatementResult;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.LocalProxy;
import dev.shoal.local.Ports;
import dev.shoal.local.Server;
import dev.shoal.local.Subprocesses;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import dev.shoal.router.proxy.ProxyConfig;
import dev.shoal.router.proxy.ProxyServer;
import dev.shoal.router.proxy.Tls;
import java.io.IOException;
import java.io.StringReader;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.PGConnection;

class TlsTest {
    private static final String ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";

    @TempDir
    static Path files;

    @AutoClose
    static final Cluster cluster = Cluster.start(1, Map.of("timezone", "Asia/Tokyo", "datestyle", "German"));

    @AutoClose
    static final TestDatabase db = cluster.newDatabase();

    private static Identity trusted;
    private static Identity untrusted;
    private static Identity wrongHostName;

    /** A self-signed certificate, which is its own authority. */
    private record Identity(Path certificate, Path key) {
        static Identity create(String name, String algorithm, String host) throws IOException {
            Identity made = new Identity(files.resolve(name + ".crt"), files.resolve(name + ".key"));
            Subprocesses.run(new ProcessBuilder(Stream.concat(
                            Stream.of(
                                    Cluster.findClientProgram("openssl"),
                                    "req",
                                    "-out",
                                    made.certificate.toString(),
                                    "-keyout",
                                    made.key.toString()),
                            Stream.of("-x509 -nodes -subj /CN=%s -addext subjectAltName=%s -newkey %s"
                                    .formatted(name, host, algorithm)
                                    .split(" ")))
                    .toList()));
            return made;
        }

        void install(Server server) throws IOException {
            server.stop();
            ServerFiles.write(server, "server.crt", Files.readString(certificate));
            ServerFiles.write(server, "server.key", Files.readString(key));
            ServerFiles.write(server, "postgresql.auto.conf", "ssl = on\n");
            ServerFiles.write(server, "pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256\n");
            server.start();
        }

        Login verifiedBy(Login login) {
            return login.with("sslmode", "verify-full").with("sslrootcert", certificate.toString());
        }
    }

    @BeforeAll
    static void requireTlsOnTheServers() throws IOException {
        String curve = "ec -pkeyopt ec_paramgen_curve:P-256";
        trusted = Identity.create("trusted", "rsa:2048", "IP:127.0.0.1");
        untrusted = Identity.create("untrusted", curve, "IP:127.0.0.1");
        wrongHostName = Identity.create("wrong-host", curve, "DNS:other.invalid");
        trusted.install(cluster.coordinator());
        trusted.install(cluster.worker(1));
        db.run("""
                CREATE TABLE t (id int);
                SELECT create_distributed_table('t', 'id', shard_count => 2);
                INSERT INTO t SELECT generate_series(1, 1000)""");
    }

    /** A proxy that shows a certificate to its clients, and verifies the servers'. */
    private static ProxyServer startProxy(Identity shown) throws IOException {
        return ProxyServer.start(createConfig(Ports.LOOPBACK, Tls.context(shown.certificate, shown.key)));
    }

    private static ProxyConfig createConfig(String host, SSLContext tls) {
        Duration timeout = Duration.ofSeconds(StatementResult.TIMEOUT_SECONDS);
        Login servers = trusted.verifiedBy(db.getDirectLogin(cluster.coordinator()));
        return new ProxyConfig(
                LocalProxy.routerConfig(servers, 2), new InetSocketAddress(host, 0), tls, 10, timeout, timeout);
    }

    private static Login createLogin(ProxyServer proxy) {
        return db.login(Frontend.PROXY).atPort(proxy.port());
    }

    private static String queryValue(Login login, String sql) throws SQLException {
        try (Connection connection = login.connect()) {
            return Jdbc.value(connection, sql);
        }
    }

    /** The router reads them by a login of its own, which must also work over TLS. */
    @Test
    void aRoleWithoutPrivilegesGetsTheServersTimeZoneAndDateStyle() throws IOException {
        Program query = Program.psql("-c", "SELECT to_timestamp(id) FROM t WHERE id = 1");

        assertThat(query.run(db.login(Frontend.PROXY))).isEqualTo("01.01.1970 09:00:01 JST\n");
    }

    @Test
    void clientsVerifyTheProxy() throws Exception {
        try (ProxyServer proxy = startProxy(untrusted)) {
            Program psql = Program.psql("-c", "\\conninfo", "-c", "SELECT count(*) FROM t")
                    .with("PGSSLROOTCERT", untrusted.certificate);

            assertThat(psql.run(untrusted.verifiedBy(createLogin(proxy))))
                    .contains("TLSv1.3")
                    .endsWith("1000\n");
            assertThat(queryValue(untrusted.verifiedBy(createLogin(proxy)), "SELECT count(*) FROM t"))
                    .isEqualTo("1000");
            assertThatThrownBy(trusted.verifiedBy(createLogin(proxy))::connect).hasMessageContaining("SSL error");
        }
    }

    @Test
    void aClientMayBeginWithTlsDirectly() throws Exception {
        try (ProxyServer proxy = startProxy(trusted)) {
            assertThat(queryValue(trusted.verifiedBy(createLogin(proxy)).with("sslNegotiation", "direct"), ENCRYPTED))
                    .isEqualTo("t");
        }
    }

    @Test
    void anEncryptedSessionCopiesListensAndCancels() throws Exception {
        try (ProxyServer proxy = startProxy(trusted);
                Connection connection = trusted.verifiedBy(createLogin(proxy)).connect();
                Statement statement = connection.createStatement()) {
            PGConnection driver = connection.unwrap(PGConnection.class);
            Jdbc.execute(connection, "LISTEN news", "BEGIN");
            assertThat(driver.getCopyAPI().copyIn("COPY t FROM STDIN", new StringReader("1\n".repeat(100_000))))
                    .isEqualTo(100_000);
            statement.setQueryTimeout(1);
            assertThatThrownBy(() -> statement.execute("SELECT pg_sleep(600)")).hasMessageContaining("user request");
            Jdbc.execute(connection, "ROLLBACK");
            queryValue(createLogin(proxy), "SELECT pg_notify('news', '')");
            assertThat(driver.getNotifications(StatementResult.TIMEOUT_SECONDS * 1000))
                    .hasSize(1);
        }
    }

    @Test
    void bytesSentAheadOfTheHandshakeAreRefused() throws Exception {
        try (ProxyServer proxy = startProxy(trusted);
                ProtocolClient protocolClient = ProtocolClient.open(createLogin(proxy))) {
            protocolClient.send(
                    new Messages().packet(ProtocolClient.TLS_REQUEST).query("SELECT 1"));

            assertThat(protocolClient.readUntil('Z')).containsExactly("E FATAL 08P01", ProtocolClient.CLOSED);
        }
    }

    @Test
    void theCoordinatorIsVerified() throws Exception {
        assertThat(queryValue(trusted.verifiedBy(db.login(Frontend.DRIVER)), ENCRYPTED))
                .isEqualTo("t");
        assertThatThrownBy(untrusted.verifiedBy(db.login(Frontend.DRIVER))::connect)
                .hasMessageContaining("SSL error");
    }

    @Test
    void everyWorkerIsVerified() throws Exception {
        Path authorities = Files.writeString(
                files.resolve("both.crt"),
                Files.readString(trusted.certificate) + Files.readString(wrongHostName.certificate));
        Login driver = trusted.verifiedBy(db.login(Frontend.DRIVER)).with("sslrootcert", authorities.toString());
        try {
            wrongHostName.install(cluster.worker(1));
            assertThatThrownBy(() -> queryValue(driver, "SELECT count(*) FROM t"))
                    .hasMessageContainingAll("worker", "could not be verified");
            try (ProxyServer proxy = startProxy(trusted)) {
                assertThatThrownBy(() -> queryValue(createLogin(proxy), "SELECT count(*) FROM t"))
                        .hasMessageContainingAll("worker", "SSL error");
            }
        } finally {
            trusted.install(cluster.worker(1));
        }
    }

    @Test
    void listeningBeyondLoopbackNeedsACertificate() {
        assertThatThrownBy(() -> createConfig("0.0.0.0", null)).hasMessageContaining("needs a TLS certificate");
    }

    @Test
    void mismatchedPrivateKeyIsRejectedAtStartup() {
        assertThatThrownBy(() -> Tls.context(untrusted.certificate, wrongHostName.key))
                .hasMessageContaining("does not belong");
        assertThatThrownBy(() -> Tls.context(untrusted.certificate, untrusted.certificate))
                .hasMessageContaining("PKCS #8");
    }
}
