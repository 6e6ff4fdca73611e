package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** CREATE, ALTER and DROP DATABASE reach the workers. */
class DatabaseTest {
    private static final String CREATOR = "database_creator";

    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    @AutoClose
    private final DifferentialSession session = db.newSession(getLogin(db.name()));

    @BeforeAll
    static void createRole() {
        db.newSuperuserSession()
                .assertSameAsPostgres("CREATE ROLE " + CREATOR + " LOGIN CREATEDB PASSWORD '" + Cluster.PASSWORD + "'");
    }

    @AfterAll
    static void dropRole() {
        db.newSuperuserSession().assertSameAsPostgres("DROP ROLE " + CREATOR);
    }

    @Test
    void aDatabaseIsCreatedCopiedRenamedAndDropped() throws SQLException {
        session.execute("CREATE DATABASE \"Shop 1\" TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'");
        run(
                "Shop 1",
                "CREATE TABLE t (id int)",
                "SELECT create_distributed_table('t', 'id', shard_count => 4)",
                "INSERT INTO t SELECT generate_series(1, 100)",
                "SELECT 1");

        session.execute(
                "CREATE DATABASE shop_copy WITH TEMPLATE = \"Shop 1\"", "ALTER DATABASE shop_copy RENAME TO shop_two");

        assertThat(run("shop_two", "DELETE FROM t WHERE id > 60", "SELECT count(*) FROM t"))
                .containsExactly("60");
        assertThat(run("Shop 1", "SELECT count(*) FROM t")).containsExactly("100");
        assertThat(listDatabasesOnWorkers()).containsExactly("Shop 1", "shop_two", "Shop 1", "shop_two");

        session.execute(
                "DROP DATABASE \"Shop 1\"", "DROP DATABASE IF EXISTS shop_two", "DROP DATABASE IF EXISTS shop_two");
        assertThat(listDatabasesOnWorkers()).isEmpty();
    }

    @Test
    void aWriteToTheTemplateBetweenTwoServersFailsTheCopy() throws SQLException {
        session.execute("CREATE DATABASE shop_source");
        try (Connection blocker = db.cluster().superuser(db.cluster().worker(2)).connect()) {
            run("shop_source", "CREATE TABLE local_log (id int)", "SELECT 1");
            Jdbc.execute(blocker, "BEGIN; LOCK pg_database IN SHARE MODE");
            var copy = CompletableFuture.runAsync(
                    () -> session.assertFails("55006", "CREATE DATABASE shop_torn TEMPLATE shop_source"));
            Await.waitUntil(
                    "the first worker has the copy",
                    () -> listDatabasesOnWorkers().contains("shop_torn"));
            try (Connection writer = db.cluster()
                    .superuser(db.cluster().coordinator())
                    .inDatabase("shop_source")
                    .connect()) {
                Jdbc.execute(writer, "INSERT INTO local_log VALUES (1)");
            }
            Jdbc.execute(blocker, "COMMIT");
            copy.join();
            assertThat(listDatabasesOnWorkers()).doesNotContain("shop_torn");
        } finally {
            session.execute("DROP DATABASE shop_source");
        }
    }

    @Test
    void aNewOwnerAdministersTheCluster() throws SQLException {
        DifferentialSession superuser = db.newSuperuserSession();
        superuser.execute(
                "CREATE DATABASE shop_given OWNER " + Cluster.OWNER, "ALTER DATABASE shop_given OWNER TO " + CREATOR);

        assertThat(run(
                        "shop_given",
                        "CREATE TABLE t (id int)",
                        "SELECT create_distributed_table('t', 'id', shard_count => 2)",
                        "SELECT citus_drain_node(nodename, nodeport) FROM pg_dist_node WHERE nodeid = 1",
                        "SELECT count(DISTINCT nodeport) FROM citus_shards"))
                .containsExactly("1");
        session.execute("DROP DATABASE shop_given");
    }

    @Test
    void aFailureOnAWorkerLeavesNothing() throws SQLException {
        alterRoleOnWorker("NOCREATEDB");
        try {
            session.assertFails("42501", "CREATE DATABASE shop_failed");
        } finally {
            alterRoleOnWorker("CREATEDB");
        }
        assertThat(listDatabasesOnWorkers()).isEmpty();
        assertThat(session.queryColumn("SELECT datname FROM pg_database")).doesNotContain("shop_failed");
    }

    @Test
    void errorsAreThoseOfOnePostgres() {
        session.assertFailsAsPostgres("CREATE DATABASE shop_bad TEMPLATE missing");
        session.assertFailsAsPostgres("DROP DATABASE shop_missing");
        session.assertFailsAsPostgres("DROP DATABASE postgres");
        session.assertSameAsPostgres("BEGIN;\n-- fails\nCREATE DATABASE shop_bad;\nROLLBACK");
    }

    private static void alterRoleOnWorker(String attribute) throws SQLException {
        try (Connection worker = db.cluster().superuser(db.cluster().worker(2)).connect()) {
            Jdbc.execute(worker, "ALTER ROLE " + CREATOR + " " + attribute);
        }
    }

    private static Login getLogin(String database) {
        return db.login(Frontend.PROXY).as(CREATOR, Cluster.PASSWORD).inDatabase(database);
    }

    /** Returns the first column of the last statement. */
    private static List<String> run(String database, String... statements) throws SQLException {
        try (Connection connection = getLogin(database).connect()) {
            for (int i = 0; i < statements.length - 1; i++) {
                Jdbc.execute(connection, statements[i]);
            }
            return Jdbc.column(connection, statements[statements.length - 1]);
        }
    }

    private static List<String> listDatabasesOnWorkers() {
        return db.cluster().workers().stream()
                .flatMap(worker -> db
                        .queryColumnOn(worker, "SELECT datname FROM pg_database WHERE datname ILIKE 'shop%' ORDER BY 1")
                        .stream())
                .toList();
    }
}
