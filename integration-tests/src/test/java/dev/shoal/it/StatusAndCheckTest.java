package dev.shoal.it;

import static org.assertj.core.api.Assertions.assertThat;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.Moves;
import dev.shoal.it.fixture.Pause;
import dev.shoal.it.fixture.ShoalCommand;
import dev.shoal.it.fixture.ShoalCommand.Exit;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.LocalCluster;
import dev.shoal.local.Server;
import dev.shoal.local.client.Jdbc;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class StatusAndCheckTest {
    @AutoClose
    private final TestDatabase db = TestDatabase.create();

    @BeforeEach
    void createTables() {
        db.run("""
                SET citus.shard_count = 4;
                CREATE TABLE colors (id int PRIMARY KEY CHECK (id > 0), shade float8, seen timestamptz);
                CREATE TABLE items (id int PRIMARY KEY, color int REFERENCES colors, name varchar COLLATE "C" CHECK (name IN ('a', 'b')));
                CREATE TABLE events (id int, day serial, UNIQUE (id, day)) PARTITION BY RANGE (day);
                CREATE TABLE early PARTITION OF events DEFAULT;
                GRANT SELECT ON items TO PUBLIC;
                SELECT create_reference_table('colors');
                SELECT create_distributed_table('items', 'id');
                SELECT create_distributed_table('events', 'id');
                INSERT INTO colors VALUES (1, 0.1, '2020-01-01');
                INSERT INTO items SELECT g, 1, 'a' FROM generate_series(1, 100) g""");
    }

    private void runOn(Server worker, String script) throws SQLException {
        try (Connection connection = db.getDirectLogin(worker).connect()) {
            Jdbc.execute(connection, script);
        }
    }

    @Test
    void checkPassesAndThenNamesEachKindOfDamage() throws Exception {
        Exit sound = ShoalCommand.inspect("check", db);
        assertThat(sound.output())
                .contains(
                        "Checked 2 workers, 12 shards and 1 reference tables. Faults: 0.",
                        "Set fsync = on.",
                        "REPLICATION");
        assertThat(sound.status()).isZero();

        String shard = db.session()
                .queryValue(
                        "SELECT shard_name FROM citus_shards WHERE shardid = get_shard_id_for_distribution_column('items', 1)");
        runOn(Moves.findWorkerWithKey(db, "items", 1), """
                SET shoal.moving_rows = on; SET shoal.capture = on;
                INSERT INTO %1$s SELECT g, 1, 'a' FROM generate_series(101, 120) g;
                UPDATE colors SET shade = 0.10000000000000002;
                ALTER TABLE %1$s ADD extra text, DROP CONSTRAINT items_pkey;
                CREATE SCHEMA shoal_999_public CREATE TABLE stray ()""".formatted(shard));
        Exit damaged = ShoalCommand.inspect("check", db);
        assertThat(damaged.output())
                .contains(
                        "holds rows of other shards",
                        "differs from the reference table",
                        "has an extra column extra text",
                        "lacks unique index items_pkey USING btree (id) for PRIMARY KEY (id)",
                        "DROP TABLE \"shoal_999_public\".\"stray\"",
                        "Faults: 5.")
                .doesNotContain(Cluster.PASSWORD);
        assertThat(damaged.status()).isOne();
    }

    @Test
    void statusShowsWorkersTablesMovesAndTransactionsInDoubt() throws Exception {
        Server source = Moves.findWorkerWithKey(db, "items", 1);
        String sql = Moves.buildMoveSql("items", 1, Moves.findWorkerWithoutKey(db, "items", 1), "block_writes");
        // No router is logged in as the superuser, so none finishes its transaction.
        String gid = "shoal_" + "0".repeat(32) + "_" + LocalCluster.USER;
        try (Pause pause = new Pause();
                Connection superuser =
                        db.cluster().superuser(source).inDatabase(db.name()).connect()) {
            Jdbc.execute(superuser, "BEGIN", "PREPARE TRANSACTION '" + gid + "'");
            Future<?> move = pause.runUntilFaultPoint("move.copied", db.newSession(Frontend.PROXY), sql);
            Await.waitUntil(
                    "it is a second old",
                    () -> !Jdbc.rows(superuser, "SELECT FROM pg_prepared_xacts WHERE prepared < now() - interval '1 s'")
                            .isEmpty());
            Exit status = ShoalCommand.inspect("status", db);
            Jdbc.execute(superuser, "ROLLBACK PREPARED '" + gid + "'");
            pause.finish(move);

            assertThat(status.output().replaceAll(" +", " "))
                    .contains(
                            ":" + source.port() + " | up | 6 |",
                            "| public.items | distributed | 4 | 128 kB | 32 kB | 1.00 |")
                    .containsPattern("\\| copying \\| \\d+ kB \\| [1-9]\\d%")
                    .containsPattern(gid + " \\| postgres \\| \\d+ \\| none yet");
            assertThat(status.status()).isZero();
        }
    }
}
