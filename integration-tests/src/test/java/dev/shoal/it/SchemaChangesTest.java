package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assumptions.assumeThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.Server;
import dev.shoal.local.client.Jdbc;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** DDL beyond {@code cases/ddl.sql}. It runs through one frontend only, since all of them share this path. */
class SchemaChangesTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @ParameterizedTest(name = "{0}")
    @CsvSource({
        "migrations, false, 15",
        "effects, false, 15",
        "superuser, true, 15",
        "version17, true, 17",
        "version18, true, 18"
    })
    void scriptAnswersAsPostgres(String name, boolean needsSuperuser, int minMajorVersion) throws IOException {
        try (TestDatabase database = TestDatabase.create()) {
            DifferentialSession session = database.withSchemaVerification(
                    needsSuperuser ? database.newSuperuserSession() : database.session());
            assumeThat(Integer.parseInt(session.queryValue("SHOW server_version_num")) / 10000)
                    .isGreaterThanOrEqualTo(minMajorVersion);
            session.assertSameAsPostgres("CREATE SCHEMA case_%1$s; SET search_path TO case_%1$s".formatted(name));

            List<String> differences =
                    session.differences(Files.readString(Path.of("src/test/resources/schema", name + ".sql")));

            assertThat(differences)
                    .withFailMessage(String.join("\n", differences))
                    .isEmpty();
        }
    }

    @Test
    void configurationRowsOfAnExtensionReachTheWorkers() throws IOException {
        db.cluster().requireExtension("postgis");
        db.newSuperuserSession()
                .assertSameAsPostgres(Files.readString(Path.of("src/test/resources/schema/configuration.sql")));

        assertThat(db.queryColumnOn(db.cluster().worker(1), "SELECT srid FROM spatial_ref_sys WHERE srid > 990000"))
                .isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ALTER TABLE %s ADD c int",
                "CREATE INDEX ON %s (id)",
                "GRANT SELECT ON %s TO PUBLIC",
                "DROP TABLE %s"
            })
    void ddlOnADirectConnectionIsRefused(String statement) throws SQLException {
        String table = "direct_" + statement.substring(0, statement.indexOf(' '));
        db.newSuperuserSession().execute("CREATE SCHEMA IF NOT EXISTS guarded");
        db.run("CREATE TABLE %1$s (id int); SELECT create_distributed_table('%1$s', 'id', shard_count => 2)"
                .formatted(table));

        try (Connection direct = db.getDirectLogin(db.cluster().coordinator()).connect()) {
            Jdbc.execute(
                    direct, "CREATE TABLE %1$s_local (id int)".formatted(table), statement.formatted(table + "_local"));
            assertThatThrownBy(() -> Jdbc.execute(direct, statement.formatted(table)))
                    .isInstanceOfSatisfying(
                            SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("0A000"));
        }
    }

    @Test
    void withoutEventTriggersRoutersStopUsingATableThatADirectConnectionChanged() throws SQLException {
        try (TestDatabase database = TestDatabase.create()) {
            DifferentialSession session = database.session();
            session.execute(
                    "CREATE TABLE changed (id int PRIMARY KEY)",
                    "CREATE TABLE maintained (id int PRIMARY KEY, code int UNIQUE DEFAULT 1)",
                    "CREATE VIEW changed_view AS TABLE changed",
                    "SELECT create_distributed_table(name, 'id', shard_count => 2) FROM unnest('{changed,maintained}'::regclass[]) name",
                    "INSERT INTO changed VALUES (1)",
                    "REINDEX TABLE CONCURRENTLY maintained",
                    "CLUSTER maintained USING maintained_pkey");
            Server coordinator = database.cluster().coordinator();
            try (Connection direct = database.cluster()
                    .superuser(coordinator)
                    .inDatabase(database.name())
                    .connect()) {
                Jdbc.execute(
                        direct,
                        "DROP EVENT TRIGGER IF EXISTS shoal_direct_ddl, shoal_direct_drop",
                        "ALTER TABLE changed ADD note text DEFAULT 'direct'");
            }

            Await.waitUntil("the router refuses the table", () -> {
                try {
                    Jdbc.execute(session.shoal(), "SELECT id FROM changed_view");
                    return false;
                } catch (SQLException e) {
                    return "0A000".equals(e.getSQLState());
                }
            });

            assertThat(session.queryValue("SELECT count(*) FROM maintained")).isEqualTo("0");
            session.execute("SELECT synchronize_table('changed')");
            assertThat(session.queryValue("SELECT note FROM changed")).isEqualTo("direct");
        }
    }

    @Test
    void fromVersion17PgDumpCannotLogInToTheCoordinator() {
        assumeThat(Integer.parseInt(db.session().queryValue("SHOW server_version_num")))
                .isGreaterThanOrEqualTo(170000);
        db.run("CREATE TABLE backed_up (id int); SELECT create_distributed_table('backed_up', 'id', shard_count => 1)");
        db.newSuperuserSession().execute("ALTER TABLE backed_up ADD note text");

        assertThatThrownBy(() -> db.getDirectLogin(db.cluster().coordinator())
                        .with("ApplicationName", "pg_dump")
                        .with("assumeMinServerVersion", "15")
                        .connect())
                .hasMessageContaining("would lack the rows");
        assertThat(db.newSession(db.login(Frontend.PROXY)
                                .with("ApplicationName", "pg_dump")
                                .with("assumeMinServerVersion", "15"))
                        .queryValue("SELECT count(*) FROM backed_up"))
                .isEqualTo("0");
    }

    @Test
    void guardTriggerFromADumpOfTheCoordinatorIsRefused() {
        db.run(
                "CREATE TABLE dumped (id int); SELECT create_distributed_table('dumped', 'id'); CREATE TABLE restored (id int)");
        String trigger = db.queryColumnOn(
                        db.cluster().coordinator(),
                        "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'dumped'::regclass")
                .getFirst();

        assertThat(db.session().assertRefused(trigger.replace("dumped", "restored")))
                .contains("lacks the rows of public.restored");
    }

    @Test
    void transactionSeesDdlThatAnotherCommitsAfterItsOwn() {
        db.run("""
                CREATE TABLE first_altered (id int); SELECT create_distributed_table('first_altered', 'id', shard_count => 2);
                CREATE TABLE second_altered (id int, v int DEFAULT 1);
                SELECT create_distributed_table('second_altered', 'id', shard_count => 2)""");
        DifferentialSession migration = db.newSession(Frontend.PROXY);
        migration.assertSameAsPostgres("BEGIN; ALTER TABLE first_altered ADD v int; SELECT * FROM first_altered");

        db.run(
                "ALTER TABLE second_altered ALTER v SET DEFAULT 2; SELECT alter_distributed_table('second_altered', shard_count => 3)");

        migration.assertSameAsPostgres("INSERT INTO second_altered (id) VALUES (1), (2) RETURNING v; COMMIT");
    }

    @Test
    void concurrentWritersKeepTheCopiesOfAReferenceTableEqual() {
        db.run("""
                CREATE TABLE counter (id serial PRIMARY KEY, n int, salt float8 DEFAULT random());
                SELECT create_reference_table('counter')""");

        IntStream.range(0, 3)
                .mapToObj(writer -> db.newSession(Frontend.PROXY))
                .map(writer -> CompletableFuture.runAsync(
                        () -> IntStream.range(0, 10)
                                .forEach(round -> writer.execute(
                                        "INSERT INTO counter (n) VALUES (0)",
                                        "UPDATE counter SET n = n + 1, salt = random()",
                                        "DELETE FROM counter WHERE n > 20")),
                        task -> new Thread(task).start()))
                .toList()
                .forEach(CompletableFuture::join);

        String rows = "SELECT counter::text FROM counter ORDER BY id";
        List<String> original = db.queryColumnOn(db.cluster().coordinator(), rows);
        assertThat(original).isNotEmpty();
        db.cluster()
                .workers()
                .forEach(worker -> assertThat(db.queryColumnOn(worker, rows)).isEqualTo(original));
    }

    @Test
    void aLargeLoadOfAReferenceTableArrivesInBatches() {
        db.run("""
                CREATE TABLE word (n int, text text);
                SELECT create_reference_table('word');
                INSERT INTO word SELECT g % 1000, repeat('w', 100) FROM generate_series(1, 30000) g;
                DELETE FROM word WHERE n < 100""");

        assertThat(db.queryColumnOn(db.cluster().worker(2), "SELECT count(*) || ' ' || min(n) FROM word"))
                .containsExactly("27000 100");
    }
}
