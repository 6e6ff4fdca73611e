package dev.shoal.it.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.shoal.catalog.FaultPoint;
import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.RecordingProxy;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.it.fixture.TestRouter;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Races between a commit and its recovery, and servers that go away and come back. */
class RecoveryTest {
    private static final Cluster cluster = Cluster.start(2);

    @AutoClose
    private final TestDatabase db = cluster.newDatabase();

    @AfterAll
    static void stop() {
        cluster.close();
    }

    @AfterEach
    void stopObserving() {
        FaultPoint.observe(point -> {});
    }

    private CompletableFuture<SQLException> update(Login login) {
        return CompletableFuture.supplyAsync(
                () -> catchThrowableOfType(SQLException.class, () -> {
                    try (Connection client = login.connect()) {
                        CommitScenario.UPDATE.run(client, "t");
                    }
                }),
                Thread.ofVirtual()::start);
    }

    @Test
    void stalledRouterIsFenced() throws SQLException {
        CommitScenario.UPDATE.setUp(db.session().shoal(), "t");
        TestRouter stalled = db.startRouter();
        stalled.pauseAt("commit.after-prepare");
        var outcome = update(stalled.login());
        stalled.awaitPause();
        assertThat(RecoveryAssertions.prepared(db)).isEqualTo(1);

        Await.waitUntil("the other router has rolled it back", () -> RecoveryAssertions.prepared(db) == 0);
        stalled.resume();

        assertThat(outcome.join().getSQLState()).isEqualTo("40001");
        assertThat(RecoveryAssertions.isApplied(db, CommitScenario.UPDATE, "t")).isFalse();
    }

    @Test
    void routerThatStallsAfterItsDecisionSucceeds() throws SQLException {
        CommitScenario.UPDATE.setUp(db.session().shoal(), "t");
        TestRouter stalled = db.startRouter();
        stalled.pauseAt("commit.after-decision");
        var outcome = update(stalled.login());
        stalled.awaitPause();

        assertThat(RecoveryAssertions.isApplied(db, CommitScenario.UPDATE, "t")).isTrue();
        stalled.resume();

        assertThat((Throwable) outcome.join()).isNull();
    }

    @Test
    void routerThatStallsUnderTheSnapshotBarrierBlocksNoCommit() throws SQLException {
        CommitScenario.UPDATE.setUp(db.session().shoal(), "t");
        TestRouter stalled = db.startRouter();
        stalled.pauseAt("snapshot.barrier-acquired");
        var outcome = update(stalled.login());
        stalled.awaitPause();

        db.session().execute("UPDATE t SET v = 2");
        stalled.resume();

        assertThat(outcome.join().getSQLState()).isEqualTo("08006");
        assertThat(db.session().queryValue("SELECT sum(v) FROM t")).isEqualTo("80");
    }

    /** From PostgreSQL 16 on, the creator of a role is its member without the right to SET ROLE. */
    /** From PostgreSQL 16 on, the creator of a role is its member, and yet may not SET ROLE to it. */
    @Test
    void transactionOfAnotherRoleDoesNotStopRecovery() throws SQLException {
        db.session().execute("CREATE ROLE absent_role");
        String foreignGid = "shoal_n0000002" + "0".repeat(24) + "_absent_role";
        String ownGid = "shoal_n0000002" + "1".repeat(24) + "_" + Cluster.OWNER;
        try (Connection worker =
                cluster.superuser(cluster.worker(1)).inDatabase(db.name()).connect()) {
            Jdbc.execute(worker, "SET ROLE absent_role", "BEGIN", "PREPARE TRANSACTION '" + foreignGid + "'");
            Jdbc.execute(worker, "SET ROLE " + Cluster.OWNER, "BEGIN", "PREPARE TRANSACTION '" + ownGid + "'");

            String listGids = "SELECT gid FROM pg_prepared_xacts";
            Await.waitUntil(
                    "the owner's is recovered",
                    () -> !Jdbc.column(worker, listGids).contains(ownGid));

            assertThat(Jdbc.column(worker, listGids)).containsExactly(foreignGid);
            Jdbc.execute(worker, "RESET ROLE", "ROLLBACK PREPARED '" + foreignGid + "'");
        }
    }

    @Test
    void twoRoutersRecoverOneTransaction() throws SQLException {
        CommitScenario.UPDATE.setUp(db.session().shoal(), "t");
        TestRouter dying = db.startRouter();
        TestRouter second = db.startRouter();
        second.login().connect().close();
        second.pauseAt("recovery.before-finish");
        Semaphore first = new Semaphore(0);
        FaultPoint.observe(point -> {
            if (point.equals("recovery.before-finish")) {
                first.acquireUninterruptibly();
            }
        });
        dying.pauseAt("commit.after-prepare");
        var outcome = update(dying.login());
        dying.awaitPause();
        dying.kill();

        second.awaitPause();
        Await.waitUntil("both are about to finish it", first::hasQueuedThreads);
        second.resume();
        first.release(100);

        assertThat((Throwable) outcome.join()).isNotNull();
        assertThat(RecoveryAssertions.isApplied(db, CommitScenario.UPDATE, "t")).isFalse();
    }

    @Test
    void lostResponseToTheDecisionIsResolved() throws Exception {
        CommitScenario.UPDATE.setUp(db.session().shoal(), "t");
        try (RecordingProxy relay = new RecordingProxy(cluster.coordinator().port())) {
            Login login = db.login(Frontend.DRIVER)
                    .atPort(relay.port())
                    .throughDriver()
                    .with("sslmode", "disable");
            try (Connection client = login.connect()) {
                relay.dropReplyTo("SELECT shoal.record_commit");
                // The advisory lock makes the coordinator the deciding node.
                Jdbc.execute(client, "BEGIN", "SELECT pg_advisory_xact_lock(1)", "UPDATE t SET v = 1", "COMMIT");
            }

            assertThat(relay.hasDropped()).isTrue();
        }
        assertThat(RecoveryAssertions.isApplied(db, CommitScenario.UPDATE, "t")).isTrue();
    }

    @Test
    void poolOfOneConnectionServesCommitsAndRecovery() throws SQLException {
        CommitScenario.UPDATE.setUp(db.session().shoal(), "t");
        Login small = db.login(Frontend.DRIVER).with("shoalPoolSize", "1");

        List<CompletableFuture<SQLException>> outcomes =
                List.of(update(small), update(small), update(small), update(small));

        assertThat(outcomes.stream().map(CompletableFuture::join)).containsOnlyNulls();
        try (Connection client = small.connect()) {
            assertThat(Jdbc.value(client, "SELECT count(*) FROM t a JOIN t b ON a.v = b.id"))
                    .isEqualTo("40");
        }
        Await.waitUntil(
                "the decisions are forgotten",
                () -> db.queryColumnOn(cluster.worker(2), "SELECT gid FROM shoal.decisions")
                        .isEmpty());
    }

    @Test
    void workerThatIsDownFailsOnlyWhatNeedsIt() throws Exception {
        DifferentialSession session = db.session();
        CommitScenario.UPDATE.setUp(session.shoal(), "t");
        String idOn = "SELECT min(g) FROM generate_series(1, 40) g"
                + " JOIN citus_shards ON shardid = get_shard_id_for_distribution_column('t', g) WHERE nodeport = ";
        String up = session.queryValue(idOn + cluster.worker(1).port());
        String down = session.queryValue(idOn + cluster.worker(2).port());

        cluster.worker(2).kill();
        try {
            session.execute("UPDATE t SET v = 5 WHERE id = " + up);
            assertThat(session.queryValue("SELECT 1")).isEqualTo("1");
            for (String sql :
                    List.of("SELECT v FROM t WHERE id = " + down, "SELECT sum(v) FROM t", "UPDATE t SET v = 9")) {
                assertThat(session.assertFails("08006", sql).getMessage())
                        .contains("worker", ":" + cluster.worker(2).port());
            }
        } finally {
            cluster.worker(2).start();
        }

        assertThat(session.queryValue("SELECT sum(v) FROM t")).isEqualTo("5");
    }
}
