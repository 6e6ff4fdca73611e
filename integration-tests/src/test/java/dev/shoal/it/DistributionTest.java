package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.Server;
import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The admin functions, the catalog's views and the guards. */
class DistributionTest {
    @AutoClose
    static final TestDatabase db = TestDatabase.create();

    private final DifferentialSession session = db.session();

    @BeforeAll
    static void distribute() {
        db.run("""
                SET citus.shard_count = 4;
                CREATE TABLE account (id int PRIMARY KEY, name text);
                INSERT INTO account SELECT g, 'a' || g FROM generate_series(1, 100) g;
                CREATE TABLE plan (id int PRIMARY KEY);
                SELECT create_distributed_table('account', 'id'), create_reference_table('plan')""");
    }

    @Test
    void viewsSayWhereEachRowIs() {
        assertThat(session.queryRows("""
                SELECT table_name, citus_table_type, distribution_column, shard_count FROM citus_tables
                WHERE table_name IN ('account'::regclass, 'plan'::regclass)"""))
                .containsExactly(
                        List.of("account", "distributed", "id", "4"), List.of("plan", "reference", "<none>", "1"));
        for (int id : List.of(1, 2, 3, 50)) {
            List<String> shard = session.queryRows("SELECT shard_name, nodeport, shard_size > 0 FROM citus_shards WHERE"
                            + " shardid = get_shard_id_for_distribution_column('account', " + id + ")")
                    .getFirst();
            Server worker = db.cluster().workers().stream()
                    .filter(server -> server.port() == Integer.parseInt(shard.get(1)))
                    .findFirst()
                    .orElseThrow();
            assertThat(db.queryColumnOn(worker, "SELECT name FROM " + shard.get(0) + " WHERE id = " + id))
                    .containsExactly("a" + id);
            assertThat(shard.get(2)).isEqualTo("t");
        }
    }

    @Test
    void tablesAreColocatedByKeyFamilyAndShardCount() {
        session.execute("""
                CREATE TABLE c_big (k bigint); CREATE TABLE c_text (k text); CREATE TABLE c_none (k int);
                CREATE TABLE c_with (k int); CREATE TABLE c_count (k int);
                SELECT create_distributed_table(t::regclass, 'k') FROM unnest('{c_big,c_text}'::text[]) t;
                SELECT create_distributed_table('c_none', 'k', colocate_with => 'none');
                SELECT create_distributed_table('c_with', 'k', colocate_with => 'c_none');
                SELECT create_distributed_table('c_count', 'k', shard_count => 3)""");

        assertThat(session.queryColumn("""
                SELECT string_agg(table_name::text, ' ' ORDER BY table_name::text) FROM citus_tables
                WHERE table_name::text ~ '^(c_|account)' GROUP BY colocation_id"""))
                .containsExactlyInAnyOrder("account c_big", "c_text", "c_none c_with", "c_count");
    }

    @Test
    void aBadCallChangesNothing() {
        db.run("CREATE TABLE bad (k int, name text, doc json, EXCLUDE (name WITH =)); INSERT INTO bad VALUES (1, 'a')");

        session.assertFails("42703", "SELECT create_distributed_table('bad', 'missing')");
        session.assertFails("42P01", "SELECT create_distributed_table('missing', 'k')");
        session.assertFails("42P16", "SELECT create_distributed_table('account', 'id')");
        session.assertFails("22023", "SELECT create_distributed_table('bad', 'name', shard_count => 0)");
        session.assertFails("42804", "SELECT create_distributed_table('bad', 'name', colocate_with => 'account')");
        assertThat(session.assertRefused("SELECT create_distributed_table('bad', 'k')"))
                .contains("bad_name_excl");
        assertThat(session.assertRefused("SELECT create_distributed_table('bad', 'doc')"))
                .contains("json");

        assertThat(db.queryColumnOn(db.cluster().coordinator(), "SELECT name FROM bad"))
                .containsExactly("a");
    }

    @Test
    void aDroppedTableLeavesNothingOnTheWorkers() {
        String count =
                "SELECT (SELECT count(*) FROM pg_namespace WHERE nspname !~ '^pg_') || ' ' || count(*) FROM pg_class";
        List<String> before = db.queryColumnOn(db.cluster().worker(1), count);

        session.execute("""
                CREATE SCHEMA "a ""long"" schema name that leaves no room for any prefix {it}"
                    CREATE TABLE "it's" ("k;" text PRIMARY KEY);
                SELECT create_distributed_table(oid, 'k;') FROM pg_class WHERE relname = 'it''s';
                INSERT INTO "a ""long"" schema name that leaves no room for any prefix {it}"."it's" VALUES ('x');
                DROP SCHEMA "a ""long"" schema name that leaves no room for any prefix {it}" CASCADE""");

        assertThat(db.queryColumnOn(db.cluster().worker(1), count)).isEqualTo(before);
    }

    @Test
    void aDirectConnectionNeverSeesAnEmptyTable() throws SQLException {
        try (Connection direct = db.cluster()
                .superuser(db.cluster().coordinator())
                .inDatabase(db.name())
                .connect()) {
            for (String sql : List.of(
                    "SELECT count(*) FROM account",
                    "INSERT INTO account VALUES (0)",
                    "UPDATE account SET name = ''",
                    "DELETE FROM account",
                    "TRUNCATE account",
                    "INSERT INTO plan VALUES (1)",
                    "TRUNCATE plan",
                    "SELECT shoal.undistribute_table('account')")) {
                assertThatThrownBy(() -> Jdbc.execute(direct, sql))
                        .as(sql)
                        .isInstanceOfSatisfying(
                                SQLException.class,
                                e -> assertThat(e.getSQLState()).isEqualTo("0A000"));
            }
            Jdbc.execute(direct, "VACUUM ANALYZE account");
        }
    }

    @Test
    void localDdlDoesNotWaitForTheSchemaLock() {
        DifferentialSession migrating = db.newSession(Frontend.PROXY);
        migrating.execute("BEGIN", "CREATE TYPE pending AS ENUM ()");

        db.run("""
                SET lock_timeout = '10s';
                CREATE TABLE scratch (n serial PRIMARY KEY, label text);
                CREATE INDEX ON scratch (label);
                ALTER TABLE scratch ADD more int;
                TRUNCATE scratch;
                DROP TABLE scratch;
                RESET lock_timeout""");
        migrating.execute("ROLLBACK");
    }

    @Test
    void rowsAreNotMovedUnderASnapshotThatMissesSome() {
        db.run("CREATE TABLE busy (k int)");
        DifferentialSession stale = db.newSession(Frontend.PROXY);
        stale.execute("BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1");
        db.run("INSERT INTO busy VALUES (1)");

        stale.assertRefused("SELECT create_distributed_table('busy', 'k')");
        stale.execute("ROLLBACK");
        db.assertSameAsPostgres("SELECT * FROM busy");
    }

    @Test
    void aNewWorkerGetsEverythingThatShardsNeed() {
        try (TestDatabase growing = Cluster.shared().newDatabase(1)) {
            growing.run("""
                    CREATE SCHEMA app;
                    CREATE EXTENSION citext SCHEMA app;
                    CREATE FUNCTION app.twice(n int) RETURNS int LANGUAGE sql IMMUTABLE RETURN n;
                    CREATE TYPE app.size AS ENUM ('s', 'l');
                    CREATE FUNCTION app.add(a int, b int) RETURNS int LANGUAGE sql IMMUTABLE RETURN a + b;
                    CREATE OR REPLACE FUNCTION app.twice(n int) RETURNS int LANGUAGE sql IMMUTABLE RETURN app.add(n, n);
                    CREATE DOMAIN app.sizes AS app.size[] CHECK (app.twice(cardinality(VALUE)) < 6);
                    CREATE TABLE app.kind (id int PRIMARY KEY, name app.citext, sizes app.sizes);
                    SELECT create_reference_table('app.kind');
                    INSERT INTO app.kind VALUES (1, 'Box', '{s,l}'), (2, 'Bag', NULL);
                    SELECT citus_add_node('127.0.0.1', %d);
                    UPDATE app.kind SET sizes = '{l}' WHERE id = 2;
                    CREATE TABLE app.thing (k int, kind int REFERENCES app.kind);
                    SELECT create_distributed_table('app.thing', 'k', shard_count => 2);
                    INSERT INTO app.thing SELECT g, g %% 2 + 1 FROM generate_series(1, 20) g;
                    SELECT app.twice(k), name, sizes::text FROM app.thing JOIN app.kind ON id = kind""".formatted(growing.cluster().worker(2).port()));

            assertThat(growing.session()
                            .queryColumn("SELECT DISTINCT nodeport FROM citus_shards WHERE shardid IS NOT NULL"))
                    .hasSize(2);
        }
    }

    @Test
    void anUnfitServerIsNotAdded() throws SQLException {
        Cluster cluster = Cluster.shared();
        try (TestDatabase growing = cluster.newDatabase(1);
                Connection second = cluster.superuser(cluster.worker(2)).connect()) {
            Jdbc.execute(
                    second,
                    "DROP DATABASE " + growing.name(),
                    "CREATE DATABASE " + growing.name() + " OWNER " + Cluster.OWNER
                            + " ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
            DifferentialSession admin = growing.session();
            String add = "SELECT citus_add_node('%s', %d)";

            assertThat(admin.assertRefused(
                            add.formatted("127.0.0.1", cluster.worker(2).port())))
                    .contains("LATIN1");
            assertThat(admin.assertRefused(
                            add.formatted("127.0.0.1", cluster.coordinator().port())))
                    .contains("is a coordinator");
            admin.assertFails(
                    "42710", add.formatted("localhost", cluster.worker(1).port()));
            assertThat(admin.queryValue(
                            add.formatted("127.0.0.1", cluster.worker(1).port())))
                    .isEqualTo("1");
            assertThat(admin.queryRows("SELECT * FROM citus_get_active_worker_nodes()"))
                    .hasSize(1);
        }
    }
}
