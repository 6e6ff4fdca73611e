package dev.shoal.it.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.it.fixture.TestRouter;
import dev.shoal.local.EmbeddedPostgres;
import dev.shoal.local.client.Login;
import java.io.IOException;
import java.util.HexFormat;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The first packets of a connection, and the settings that a session starts with. */
class StartupTest {
    private static final int GSS_REQUEST = 80877104;

    @AutoClose
    static final TestDatabase db = ShopSchema.create();

    private final Login login = db.login(Frontend.PROXY);

    @AutoClose
    private final ProtocolClient protocolClient = ProtocolClient.open(login);

    StartupTest() throws IOException {}

    @Test
    void aNewerProtocolAndItsOptionsAreNegotiatedDown() throws IOException {
        assertThat(protocolClient.logIn(login, ProtocolClient.PROTOCOL_3_0 + 2, "_pq_.a", "on"))
                .startsWith("v 0003000000000001" + HexFormat.of().formatHex(Messages.encode("_pq_.a")))
                .endsWith("Z I");
    }

    @Test
    void libpq18AsksForProtocol32AndConnects() throws IOException {
        assumeTrue(System.getProperty("os.name").equals("Linux"), "the library is swapped by LD_LIBRARY_PATH");
        Program psql = Program.psql("-c", "SELECT count(*) FROM customers")
                .with("LD_LIBRARY_PATH", EmbeddedPostgres.unpack().resolveSibling("lib"));

        assertThat(psql.and("max_protocol_version=3.2").run(login)).endsWith("20\n");
        assertThatThrownBy(() -> psql.and("min_protocol_version=3.2").run(login))
                .hasMessageContaining("server only supports protocol version 3.0");
    }

    @Test
    void unavailableEncryptionIsDeclined() throws IOException {
        for (int request : new int[] {GSS_REQUEST, ProtocolClient.TLS_REQUEST}) {
            protocolClient.send(new Messages().packet(request));
            assertThat(protocolClient.readByte()).isEqualTo('N');
        }
        assertThat(protocolClient.logIn(login, ProtocolClient.PROTOCOL_3_0)).endsWith("Z I");
    }

    @ParameterizedTest
    @CsvSource({
        "131072, application_name, old, 0A000",
        "196608, replication, database, 0A000",
        "196608, no_such_setting, 1, 42704",
        "196608, work_mem, lots, 22023",
        "196608, options, -c log_statement=all, 42501",
        "196608, database, absent, 3D000"
    })
    void aBadStartupPacketIsFatal(int version, String name, String value, String sqlState) throws IOException {
        assertThat(protocolClient.logIn(login, version, name, value))
                .endsWith("E FATAL " + sqlState, ProtocolClient.CLOSED);
    }

    @Test
    void startupParametersHoldOnTheShardsAndSurviveReset() throws IOException {
        Program.psql("-c", "SELECT joined, current_setting('app.colour'), name FROM customers WHERE id = 1")
                .and("-c", "SET datestyle = iso", "-c", "RESET ALL", "-c", "SELECT max(joined) FROM customers")
                .with("PGTZ", "Asia/Tokyo")
                .with("PGOPTIONS", "-c datestyle=german --app.colour=dark\\ red")
                .assertSameAsPostgres(db);
    }

    @Test
    void aSessionStartsWithTheServersSettingsAndNotTheRouters() throws IOException {
        Program.psql(
                        "-c",
                        "SELECT name, setting FROM pg_settings WHERE context = 'user' AND name !~ '^plpgsql' ORDER BY 1")
                .assertSameAsPostgres(db);
    }

    @Test
    void defaultsOfTheDatabaseAndTheRoleApplyToNewSessions() throws IOException {
        String database = "ALTER DATABASE " + db.name();
        String role = "ALTER ROLE " + Cluster.OWNER + " IN DATABASE " + db.name();
        Program show = Program.psql(
                "-c",
                "SELECT joined, current_setting(CASE WHEN id = 1 THEN 'work_mem' END) FROM customers WHERE id = 1",
                "-c",
                "SHOW work_mem");

        db.run("%1$s SET timezone = 'Asia/Tokyo'; %1$s SET work_mem = '5MB'; %2$s SET work_mem = '6MB'"
                .formatted(database, role));
        try (TestRouter router = db.startRouter()) {
            assertThat(show.assertSameAsPostgres(db)).contains("+09|6MB").isEqualTo(show.run(router.login()));

            db.run(database + " RESET ALL; " + role + " RESET ALL");
            assertThat(show.assertSameAsPostgres(db)).contains("4MB").isEqualTo(show.run(router.login()));
        }
    }
}
