package dev.shoal.it;

import static dev.shoal.it.fixture.Moves.formatAddress;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.Moves;
import dev.shoal.it.fixture.Pause;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.LocalCluster;
import dev.shoal.local.Server;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Single moves and splits, with writes, DDL and cancellation at chosen steps. */
class MoveTest {
    private static final String MOVER = "shard_mover";

    @AutoClose
    private final TestDatabase db = TestDatabase.create();

    private final DifferentialSession owner = db.session();
    private final DifferentialSession mover =
            db.newSession(db.login(Frontend.DRIVER).as(MOVER, Cluster.PASSWORD));

    @AutoClose
    private final Pause pause = new Pause();

    @BeforeAll
    static void createMover() {
        Cluster.shared()
                .executeOnEveryServer(
                        LocalCluster.DATABASE,
                        "CREATE ROLE %s LOGIN REPLICATION PASSWORD '%s' IN ROLE %s"
                                .formatted(MOVER, Cluster.PASSWORD, Cluster.OWNER));
    }

    private void createItems() {
        db.run("""
                SET citus.shard_count = 2;
                CREATE TABLE items (id int PRIMARY KEY, n int);
                SELECT create_distributed_table('items', 'id');
                INSERT INTO items SELECT g, g FROM generate_series(1, 100) g""");
    }

    private String moveAway(String table, String mode) {
        return Moves.buildMoveSql(table, 1, Moves.findWorkerWithoutKey(db, table, 1), mode);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void changesDuringTheCopyArriveOnce(boolean split) {
        db.run("""
                SET citus.shard_count = 1;
                CREATE TYPE mood AS ENUM ('sad', 'ok');
                CREATE SCHEMA "Odd ""one";
                CREATE TABLE colors (id int PRIMARY KEY);
                CREATE TABLE tenants (id int PRIMARY KEY, color int REFERENCES colors ON DELETE CASCADE, big text,
                    touched int DEFAULT 0, twice int GENERATED ALWAYS AS (id * 2) STORED);
                CREATE TABLE ranks (id int REFERENCES tenants ON DELETE CASCADE, rank int, UNIQUE (id, rank) DEFERRABLE);
                CREATE TABLE "Odd ""one"."key less" (id int, "a b" json, f float8, m mood[], i interval, b bytea, c char(3));
                CREATE TABLE events (id int REFERENCES tenants ON DELETE CASCADE, day int) PARTITION BY RANGE (day);
                CREATE TABLE early PARTITION OF events FOR VALUES FROM (0) TO (10);
                CREATE TABLE late PARTITION OF events DEFAULT;
                CREATE INDEX ON events (day);
                CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.touched := NEW.touched + 1; RETURN NEW; END';
                SELECT create_reference_table('colors');
                SELECT create_distributed_table('tenants', 'id');
                SELECT create_distributed_table('ranks', 'id');
                SELECT create_distributed_table('events', 'id');
                SELECT create_distributed_table('"Odd ""one"."key less"', 'id');
                CREATE TRIGGER touch BEFORE INSERT OR UPDATE ON tenants FOR EACH ROW EXECUTE FUNCTION touch();
                INSERT INTO colors VALUES (0), (1), (2);
                INSERT INTO tenants (id, color, big)
                    SELECT g, g % 3, (SELECT string_agg(md5(h::text), '') FROM generate_series(1, 300) h) FROM generate_series(1, 20) g;
                INSERT INTO ranks SELECT g, r FROM generate_series(1, 20) g, generate_series(1, 3) r;
                INSERT INTO events SELECT g, g FROM generate_series(1, 20) g;
                INSERT INTO "Odd ""one"."key less"
                    SELECT nullif(g % 4, 0), '{"a":  1}', 0.1::float8 + 0.2, '{ok,NULL}', '-1 day 2 s', '\\x00ff', 'x' FROM generate_series(1, 20) g""");
        Future<?> move = pause.runUntilFaultPoint(
                "move.copied",
                mover,
                split
                        ? "SELECT isolate_tenant_to_new_shard('tenants', 1, 'CASCADE', 'force_logical')"
                        : moveAway("tenants", "force_logical"));
        db.run("""
                UPDATE tenants SET color = 1 WHERE id < 5;
                UPDATE tenants SET color = 0 WHERE id < 3;
                DELETE FROM colors WHERE id = 2;
                UPDATE ranks SET rank = 4 - rank;
                INSERT INTO ranks SELECT 1, g FROM generate_series(10, 40000) g;
                UPDATE events SET day = day + 5;
                INSERT INTO "Odd ""one"."key less" (id, c) VALUES (1, E'\\t\\\\"'), (1, E'\\t\\\\"'), (9, NULL), (9, '');
                UPDATE "Odd ""one"."key less" SET f = f * 3 WHERE id IS NULL OR id = 2;
                DELETE FROM "Odd ""one"."key less" WHERE id = 3""");
        pause.finish(move);

        Moves.assertNoOrphanedObjects(db);
        db.run("""
                SELECT * FROM tenants; SELECT * FROM events; SELECT * FROM "Odd ""one"."key less";
                SELECT id, count(*), sum(rank) FROM ranks GROUP BY id;
                UPDATE tenants SET big = '' WHERE id = 1 RETURNING *;
                -- fails
                INSERT INTO ranks VALUES (999, 1);
                -- fails
                INSERT INTO events VALUES (999, 1);
                DELETE FROM colors WHERE id = 0;
                ALTER TABLE events DROP CONSTRAINT events_id_fkey;
                INSERT INTO events SELECT g, g FROM generate_series(1, 30) g;
                SELECT * FROM events""");
        assertThat(owner.queryValue("SELECT count(*) FROM pg_dist_shard WHERE logicalrelid = 'early'::regclass"))
                .isEqualTo(split ? "3" : "1");
        assertThat(db.queryColumnOn(Moves.findWorkerWithKey(db, "tenants", 1), """
                SELECT conname FROM pg_constraint WHERE NOT convalidated
                UNION ALL SELECT relname FROM pg_class WHERE relreplident = 'f'"""))
                .isEmpty();
    }

    @Test
    void anIsolatedTenantHasTheShardThatWasPromised() {
        createItems();
        String shard = owner.queryValue("SELECT isolate_tenant_to_new_shard('items', 7)");
        assertThat(owner.queryColumn(
                        "SELECT g FROM generate_series(1, 100) g WHERE get_shard_id_for_distribution_column('items', g) = "
                                + shard))
                .containsExactly("7");
        assertThat(owner.queryValue("SELECT isolate_tenant_to_new_shard('items', '7')"))
                .isEqualTo(shard);
        db.assertSameAsPostgres("SELECT * FROM items; SELECT * FROM items WHERE id = 7");
    }

    @Test
    void ddlDuringAMoveMakesItBeginAgain() {
        createItems();
        Server target = Moves.findWorkerWithoutKey(db, "items", 1);
        Future<?> move = pause.runUntilFaultPoint("move.copied", mover, moveAway("items", "force_logical"));
        db.run(
                "ALTER TABLE items ALTER n TYPE int USING n * 2; ALTER TABLE items DROP CONSTRAINT items_pkey; UPDATE items SET n = n + 1");
        pause.finish(move);
        assertThat(Moves.findWorkerWithKey(db, "items", 1)).isSameAs(target);
        db.assertSameAsPostgres("SELECT * FROM items");
        Moves.assertNoOrphanedObjects(db);
    }

    @ParameterizedTest
    @ValueSource(strings = {"force_logical", "block_writes"})
    void theMoverGivesWayToAnOpenTransaction(String mode) {
        createItems();
        DifferentialSession client = db.newSession(Frontend.PROXY);
        String sql = moveAway("items", mode);
        client.assertSameAsPostgres("BEGIN; SELECT * FROM items WHERE id = 1");
        Future<?> move = pause.runUntilFaultPoint("move.yielded", mover, sql);
        client.assertSameAsPostgres("UPDATE items SET n = -n; COMMIT");
        pause.finish(move);
        db.assertSameAsPostgres("SELECT * FROM items");
        Moves.assertNoOrphanedObjects(db);
    }

    @Test
    void aCancelledMoveIsTakenBack() throws SQLException {
        createItems();
        Server source = Moves.findWorkerWithKey(db, "items", 1);
        Future<?> move = pause.runUntilFaultPoint("move.caught-up", mover, moveAway("items", "force_logical"));
        DifferentialSession client = db.newSession(Frontend.PROXY);
        client.assertSameAsPostgres("BEGIN; SELECT * FROM items WHERE id = 1");
        assertThat(owner.queryColumn("SELECT status FROM get_rebalance_progress() WHERE target_shard_size > 0"))
                .containsExactly("catching up");
        owner.execute("SELECT citus_rebalance_stop()");
        pause.resume();
        Await.waitUntil(
                "the copy is dropped",
                () -> db.queryColumnOn(
                                        Moves.findWorkerWithoutKey(db, "items", 1),
                                        "SELECT 1 FROM pg_class WHERE (relname, relkind) = ('items', 'r')")
                                .size()
                        == 1);
        client.assertSameAsPostgres("COMMIT");
        assertThatThrownBy(move::get).hasMessageContaining("the move was cancelled");
        Moves.assertNoOrphanedObjects(db);
        assertThat(Moves.findWorkerWithKey(db, "items", 1)).isSameAs(source);
        assertThat(db.queryColumnOn(source, "SELECT relname FROM pg_class WHERE relreplident = 'f'"))
                .isEmpty();
    }

    @Test
    void withoutReplicationAMoveBlocksWritesOrIsRefused() {
        createItems();
        assertThat(owner.assertFails("0A000", moveAway("items", "force_logical"))
                        .getHint())
                .contains("REPLICATION");
        db.run("""
                ALTER TABLE items ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                CREATE POLICY few ON items USING (id < 5)""");
        assertThat(mover.assertFails("0A000", moveAway("items", "force_logical"))
                        .getMessage())
                .contains("forces row security");
        Server target = Moves.findWorkerWithoutKey(db, "items", 1);
        owner.execute(moveAway("items", "auto"));
        assertThat(Moves.findWorkerWithKey(db, "items", 1)).isSameAs(target);
        db.run("SELECT * FROM items; ALTER TABLE items NO FORCE ROW LEVEL SECURITY; SELECT * FROM items");
        Moves.assertNoOrphanedObjects(db);
    }

    @Test
    void aRebalanceEvensOutSizesInTheBackground() {
        db.run("""
                SET citus.shard_count = 6;
                CREATE TABLE blobs (id int, body text);
                SELECT create_distributed_table('blobs', 'id')""");
        assertThat(owner.queryRows("SELECT * FROM get_rebalance_table_shards_plan()"))
                .isEmpty();
        String keysOfFirstWorker = String.join(
                ",", owner.queryColumn("""
                SELECT min(g) FROM generate_series(1, 100) g JOIN citus_shards ON shardid = get_shard_id_for_distribution_column('blobs', g)
                WHERE nodeport = %d GROUP BY shardid LIMIT 2""".formatted(db.cluster().worker(1).port())));
        db.run("INSERT INTO blobs SELECT k, md5(g::text) FROM unnest(ARRAY[" + keysOfFirstWorker
                + "]) k, generate_series(1, 5000) g");
        assertThat(owner.queryRows(
                        "SELECT * FROM get_rebalance_table_shards_plan(rebalance_strategy => 'by_shard_count')"))
                .isEmpty();
        assertThat(owner.queryColumn("SELECT shard_size > 100000 FROM get_rebalance_table_shards_plan()"))
                .containsExactly("t");

        String job = mover.queryValue("SELECT citus_rebalance_start()");
        owner.execute("SELECT citus_rebalance_wait()");
        assertThat(owner.queryRows(
                        "SELECT job_id, state, details -> 'task_state_counts' FROM citus_rebalance_status()"))
                .containsExactly(List.of(job, "finished", "{\"done\": 1}"));
        assertThat(owner.queryColumn("SELECT count(*) FROM citus_shards WHERE shard_size > 100000 GROUP BY nodeport"))
                .containsExactly("1", "1");
        assertThat(mover.queryValue("SELECT citus_rebalance_start(drain_only => true) IS NULL"))
                .isEqualTo("t");
    }

    @Test
    void badCallsChangeNothing() {
        createItems();
        Server first = db.cluster().worker(1);
        owner.assertFails("22023", moveAway("items", "quickly"));
        owner.assertFails("42704", "SELECT citus_move_shard_placement(1, 1, 2)");
        owner.assertFails("42704", "SELECT citus_drain_node('127.0.0.1', 1)");
        owner.assertFails("55000", "SELECT citus_remove_node(" + formatAddress(first) + ")");
        owner.assertFails("22023", "SELECT rebalance_table_shards(threshold => 2)");
        owner.assertFails("22023", "SELECT isolate_tenant_to_new_shard('pg_class', 1)");
        owner.assertFails("55006", "SELECT citus_drain_node(nodename, nodeport) FROM pg_dist_node");
        owner.execute("BEGIN");
        owner.assertFails("0A000", moveAway("items", "auto"));
        owner.execute("ROLLBACK");
        assertThat(owner.queryValue("SELECT count(*) FROM shoal.job")).isEqualTo("0");
    }
}
