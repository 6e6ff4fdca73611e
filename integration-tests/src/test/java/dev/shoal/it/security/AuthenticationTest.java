package dev.shoal.it.security;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.shoal.it.clients.Messages;
import dev.shoal.it.clients.ProtocolClient;
import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.ShoalCommand;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.Ports;
import dev.shoal.local.Server;
import dev.shoal.local.client.Login;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** PostgreSQL's roles and passwords are the only list of users. */
class AuthenticationTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @BeforeAll
    static void createTable() {
        db.run("""
                CREATE TABLE t (id int);
                SELECT create_distributed_table('t', 'id', shard_count => 2);
                INSERT INTO t SELECT generate_series(1, 10);
                GRANT SELECT ON t TO PUBLIC""");
    }

    private static void assertWorks(Login login) {
        try (DifferentialSession session = db.newSession(login)) {
            session.assertSameAsPostgres("SELECT count(*), current_user FROM t");
        }
    }

    private static void assertRefused(String sqlState, Login login) {
        SQLException refusal = catchThrowableOfType(SQLException.class, login::connect);
        assertThat(refusal.getSQLState()).as(refusal.getMessage()).isEqualTo(sqlState);
    }

    @ParameterizedTest
    @EnumSource(names = {"PROXY", "DRIVER"})
    void warmPoolDoesNotBypassAuthentication(Frontend frontend) {
        String role = "warm_" + frontend.name().toLowerCase(Locale.ROOT);
        Login first = db.login(frontend).as(role, "first");
        Login second = first.as(role, "sécond 'one'");
        db.run("CREATE ROLE " + role + " LOGIN PASSWORD 'first'");
        try (DifferentialSession warm = db.newSession(first)) {
            warm.assertSameAsPostgres("SELECT count(*) FROM t");
            assertRefused("28P01", second);
            assertRefused("28P01", first.as("nobody_at_all", "first"));

            db.run("ALTER ROLE " + role + " PASSWORD 'sécond ''one'''");
            assertRefused("28P01", first);
            assertWorks(second);

            db.run("ALTER ROLE " + role + " VALID UNTIL '2000-01-01'");
            assertRefused("28P01", second);
            db.run("ALTER ROLE " + role + " VALID UNTIL 'infinity' NOLOGIN");
            assertRefused("28000", second);
            db.run("ALTER ROLE " + role + " LOGIN; REVOKE CONNECT ON DATABASE " + db.name() + " FROM PUBLIC");
            assertRefused("42501", second);
            db.run("GRANT CONNECT ON DATABASE " + db.name() + " TO PUBLIC");
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"PROXY", "DRIVER"})
    void recreatedRoleInheritsNoConnection(Frontend frontend) {
        String role = "again_" + frontend.name().toLowerCase(Locale.ROOT);
        for (int round = 0; round < 2; round++) {
            db.run("CREATE ROLE " + role + " LOGIN PASSWORD 'same'");
            assertWorks(db.login(frontend).as(role, "same"));
            db.run("DROP ROLE " + role);
            assertRefused("28P01", db.login(frontend).as(role, "same"));
        }
    }

    @Test
    void anEmptyPasswordIsRefused() throws Exception {
        Login login = db.login(Frontend.PROXY).as(Cluster.OWNER, "");
        try (ProtocolClient protocolClient = ProtocolClient.open(login)) {
            assertThat(protocolClient.logIn(login, ProtocolClient.PROTOCOL_3_0))
                    .endsWith("E FATAL 28P01", ProtocolClient.CLOSED);
        }
    }

    @Test
    void queryInPlaceOfPasswordIsRejected() throws Exception {
        try (ProtocolClient protocolClient = ProtocolClient.open(db.login(Frontend.PROXY))) {
            protocolClient.send(new Messages()
                    .packet(ProtocolClient.PROTOCOL_3_0, "user", Cluster.OWNER, "")
                    .query("SELECT 1"));

            assertThat(protocolClient.readUntil('Z')).endsWith("E FATAL 08P01", ProtocolClient.CLOSED);
        }
    }

    @Test
    void trustAuthenticationOnTheCoordinatorRejectsLogins() throws Exception {
        Server coordinator = db.cluster().coordinator();
        db.run("CREATE ROLE trusted LOGIN PASSWORD 'right'");
        assertWorks(db.login(Frontend.PROXY).as("trusted", "right"));
        String rules = Files.readString(ServerFiles.path(coordinator, "pg_hba.conf"));
        ServerFiles.write(coordinator, "pg_hba.conf", "host all trusted 127.0.0.1/32 trust\n" + rules);
        db.queryColumnOn(coordinator, "SELECT pg_reload_conf()");
        Await.waitUntil(
                "the coordinator trusts",
                () -> ProtocolClient.connects(db.getDirectLogin(coordinator).as("trusted", "wrong")));

        SQLException refusal = catchThrowableOfType(
                SQLException.class, db.login(Frontend.PROXY).as("trusted", "wrong")::connect);
        assertThat(refusal.getSQLState()).isEqualTo("28000");
        assertThat(refusal.getMessage()).contains("pg_hba.conf");
    }

    @Test
    void noPasswordReachesTheLogOrAnError(@TempDir Path directory) throws Exception {
        Path log = directory.resolve("log");
        Login login = db.login(Frontend.PROXY).atPort(Ports.freeRun(1));
        ProcessBuilder serve = ShoalCommand.of(
                "serve",
                "--listen=127.0.0.1:" + login.port(),
                "--coordinator=postgresql://%s:%s@127.0.0.1:%d/%s"
                        .formatted(
                                Cluster.OWNER,
                                Cluster.PASSWORD,
                                db.cluster().coordinator().port(),
                                db.name()));
        serve.environment().put("JAVA_TOOL_OPTIONS", "-Dorg.slf4j.simpleLogger.defaultLogLevel=trace");
        Process router =
                serve.redirectErrorStream(true).redirectOutput(log.toFile()).start();
        StringWriter errors = new StringWriter();
        try {
            Await.waitUntil("the router listens", () -> ProtocolClient.connects(login));
            for (Login wrong : List.of(
                    login.as(Cluster.OWNER, "secret-1"),
                    db.login(Frontend.DRIVER).as(Cluster.OWNER, "secret-2"),
                    db.login(Frontend.DRIVER).with("shoalPoolSize", "none"))) {
                catchThrowableOfType(SQLException.class, wrong::connect).printStackTrace(new PrintWriter(errors));
            }
            try (DifferentialSession session = db.newSession(login)) {
                session.execute("CREATE ROLE quiet PASSWORD 'secret-3'", "SELECT count(*) FROM t");
                errors.append(session.assertFails("42710", "CREATE ROLE quiet PASSWORD 'secret-4'")
                        .toString());
            }
        } finally {
            router.destroy();
            router.waitFor();
        }
        assertThat(Files.readString(log) + errors)
                .contains("refused a login")
                .doesNotContain("secret-", Cluster.PASSWORD);
    }
}
