package dev.shoal.it.limits;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.shoal.it.clients.Messages;
import dev.shoal.it.clients.ProtocolClient;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.RouterProcess;
import dev.shoal.local.client.Login;
import java.io.StringReader;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;

/** A router with a 256 MB heap serves large statements, refuses larger ones, and keeps the session usable. */
class SizeLimitsTest {
    private static final int MEGABYTE = 1 << 20;

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private static Login router;

    @AutoClose
    private final DifferentialSession session = db.newSession(router);

    @BeforeAll
    static void startRouter() {
        db.run("""
                CREATE TABLE t (id int, n int, body text);
                ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
                SELECT create_distributed_table('t', 'id', shard_count => 4);
                INSERT INTO t SELECT g, g FROM generate_series(1, 100) g""");
        router = db.startRouter().login();
    }

    @AfterEach
    void assertSessionIsUsable() {
        session.assertSameAsPostgres("ROLLBACK; SELECT count(*) FROM t");
    }

    private static String buildList(int size, String separator, String format) {
        return IntStream.range(0, size).mapToObj(i -> format.formatted(2 * i)).collect(Collectors.joining(separator));
    }

    @Test
    void longListsWork() {
        session.assertSameAsPostgres("SELECT count(*) FROM t WHERE id IN (" + buildList(100_000, ", ", "%d") + ")");
        session.assertSameAsPostgres("SELECT count(*) FROM t WHERE " + buildList(5000, " OR ", "id = %d"));
        session.assertSameAsPostgres(
                "BEGIN; INSERT INTO t VALUES " + buildList(50_000, ", ", "(%1$d, %1$d, 'row %1$d')"));
        session.assertSameAsPostgres(
                "SELECT count(*) FROM t JOIN (VALUES " + buildList(50_000, ", ", "(%d)") + ") v (n) USING (n)");
    }

    @Test
    void valueOf100MegabytesIsWrittenAndRead() throws Exception {
        String value = "x".repeat(100 * MEGABYTE);
        session.execute("BEGIN");
        try (PreparedStatement insert = session.shoal().prepareStatement("INSERT INTO t VALUES (-1, 0, ?)")) {
            insert.setString(1, value);
            insert.execute();
        }
        CopyManager copy = session.shoal().unwrap(PGConnection.class).getCopyAPI();
        copy.copyIn("COPY t FROM STDIN", new StringReader("-2\t0\t" + value + "\n"));

        for (String rows : List.of("id = -1", "n = 0 AND id < -1", "n = 0 ORDER BY id LIMIT 1")) {
            assertThat(session.queryValue("SELECT body FROM t WHERE " + rows).equals(value))
                    .as(rows)
                    .isTrue();
        }
    }

    @Test
    void aMessagePastTheLimitIsRefused() throws SQLException {
        try (PreparedStatement select = session.shoal().prepareStatement("SELECT length(?) FROM t")) {
            select.setBytes(1, new byte[140 * MEGABYTE]);

            assertThat(catchThrowableOfType(SQLException.class, select::execute).getSQLState())
                    .isEqualTo("54000");
        }
    }

    @Test
    void aStatementPastTheLimitIsRefused() throws Exception {
        try (ProtocolClient protocolClient = ProtocolClient.loggedIn(router)) {
            for (String sql : List.of(
                    "SELECT '" + "x".repeat(20 * MEGABYTE) + "' FROM t",
                    "SELECT " + "1,".repeat(6 * MEGABYTE) + "1 FROM t")) {
                assertThat(protocolClient.exchange(new Messages().query(sql).query("SELECT")))
                        .startsWith("E ERROR 54000", "Z I", "T ");
            }
        }
    }

    @Test
    void nestingWorksUpToTheLimitAndIsRefusedPastIt() {
        session.assertSameAsPostgres("SELECT count(*) FROM t WHERE " + "(".repeat(900) + "id = 1" + ")".repeat(900));
        session.assertSameAsPostgres("SELECT * FROM (".repeat(100) + "SELECT id FROM t" + ") s".repeat(100));
        session.assertFails("54001", "SELECT " + "(".repeat(100_000) + "id" + ")".repeat(100_000) + " FROM t");
        session.assertFails("54001", "SELECT " + "id + ".repeat(100_000) + "1 FROM t");
    }

    @Test
    void stalledLargeMessagesReserveNoHeap() throws Exception {
        try (ProtocolClient first = ProtocolClient.loggedIn(router);
                ProtocolClient second = ProtocolClient.loggedIn(router)) {
            for (ProtocolClient protocolClient : List.of(first, second)) {
                protocolClient.send(new Messages().raw('B', 120 * MEGABYTE, new byte[8 * MEGABYTE]));
            }
            session.assertSameAsPostgres("SELECT length(?) FROM t WHERE id = 1", "x".repeat(30 * MEGABYTE));
            first.drop();
            second.drop();
        }
    }

    @Test
    void preparedStatementsCannotFillTheHeap() throws Exception {
        try (ProtocolClient protocolClient = ProtocolClient.loggedIn(router)) {
            String sql = "SELECT '" + "x".repeat(MEGABYTE / 2) + "'";
            Messages many = new Messages();
            IntStream.range(0, 80).forEach(i -> many.parse("s" + i, sql));

            assertThat(protocolClient.exchange(many.sync())).endsWith("1 ", "E ERROR 54000", "Z I");
            assertThat(protocolClient.exchange(new Messages()
                            .query("DEALLOCATE ALL")
                            .parse("s", sql)
                            .sync()))
                    .endsWith("1 ", "Z I");
        }
    }

    @Test
    void anIntermediateResultPastItsLimitIsRefused() {
        session.execute("SET citus.max_intermediate_result_size = '1kB'");

        assertThatThrownBy(() -> session.execute(
                        "SELECT * FROM t JOIN (SELECT n, repeat('x', n) FROM t ORDER BY id LIMIT 90) s USING (n)"))
                .hasMessageContaining("max_intermediate_result_size");
    }

    @Test
    void spillSpaceIsLimitedAndReleased() throws Exception {
        List<String> jvm = List.of("-Xmx256m", "-Dshoal.maxSpillMegabytes=8", RouterProcess.SHOAL_MAIN);
        try (RouterProcess small =
                        RouterProcess.start(db.getDirectLogin(db.cluster().coordinator()), jvm, List.of());
                ProtocolClient protocolClient = ProtocolClient.loggedIn(small.login())) {
            IntFunction<Messages> suspend = kilobytes -> new Messages()
                    .parse("", "SELECT repeat('x', 1000 * " + kilobytes + " + 0 * id) FROM t")
                    .bind("", "", List.of())
                    .execute("", 1)
                    .sync();

            assertThat(protocolClient.exchange(suspend.apply(200)).stream().skip(3))
                    .containsExactly("E ERROR 53400", "Z I");
            assertThat(protocolClient.exchange(suspend.apply(70)).stream().skip(3))
                    .containsExactly("s ", "Z I");
        }
    }
}
