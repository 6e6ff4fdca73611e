package dev.shoal.it;

import static dev.shoal.it.fixture.Moves.formatAddress;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.shoal.it.fixture.Await;
import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.Moves;
import dev.shoal.it.fixture.Pause;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.local.LocalCluster;
import dev.shoal.local.Ports;
import dev.shoal.local.PostgresServer;
import dev.shoal.local.ReplicatedServer;
import dev.shoal.local.RouterProcess;
import dev.shoal.local.Server;
import dev.shoal.local.client.Jdbc;
import dev.shoal.local.client.Login;
import dev.shoal.router.backend.NodeAddresses;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A worker dies: its streaming replica takes its place, or it comes back. */
@Tag("slow")
class FailoverTest {
    @AutoClose
    private final Cluster cluster = Cluster.start(3);

    @AutoClose
    private final TestDatabase db = cluster.newDatabase(2);

    private final Server primary = cluster.worker(1);
    private final Server replica = cluster.worker(3);

    @Test
    void aPromotedReplicaTakesOverWithItsTransactionsInDoubt() throws Exception {
        startReplica();
        createItems();
        db.assertSameAsPostgres("SELECT sum(n) FROM items");
        DifferentialSession admin = db.session();
        String update = "SELECT citus_update_node(1, " + formatAddress(replica) + ")";
        assertThat(admin.assertFails("55000", update).getMessage()).contains("standby");

        DifferentialSession writer = db.newSession(Frontend.DRIVER);
        try (Pause pause = new Pause()) {
            Future<?> write = pause.runUntilFaultPoint("commit.after-decision", writer, "UPDATE items SET n = n + 1");
            String written =
                    db.queryColumnOn(primary, "SELECT pg_current_wal_lsn()").getFirst();
            Await.waitUntil(
                    "the replica has caught up",
                    () -> db.queryColumnOn(replica, "SELECT pg_last_wal_replay_lsn() >= '" + written + "'")
                            .contains("t"));
            primary.kill();
            pause.finish(write);
        }
        Jdbc.execute(writer.oracle(), "UPDATE items SET n = n + 1");
        assertThat(admin.queryColumn("SELECT result FROM citus_check_cluster_node_health()"))
                .containsExactly("f", "f", "f", "t");
        assertThat(admin.queryValue("SELECT count(shard_size) FROM citus_shards"))
                .isEqualTo("2");
        admin.assertFails("08006", "SELECT citus_table_size('items')");

        db.queryColumnOn(replica, "SELECT pg_promote()");
        admin.assertFails("55000", "SELECT citus_update_node(2, " + formatAddress(replica) + ")");
        admin.execute(update);
        db.assertSameAsPostgres("SELECT * FROM items");
        db.run("UPDATE items SET n = 0; ALTER TABLE items ADD note text; SELECT * FROM items");
    }

    @Test
    void routersFindThePromotedStandbysOfAWorkerAndTheCoordinator() throws Exception {
        assumeTrue(primary instanceof PostgresServer, "the servers' files are not accessible");
        createItems();
        try (ReplicatedServer worker = new ReplicatedServer((PostgresServer) primary, cluster.superuser(primary));
                ReplicatedServer coordinator =
                        new ReplicatedServer((PostgresServer) cluster.coordinator(), cluster.superuser(primary))) {
            worker.rebuildStandby();
            coordinator.rebuildStandby();
            String register = "SELECT citus_add_secondary_node(" + formatAddress(worker.getStandby()) + ", %s)";
            db.session().assertFails("55000", register.formatted(formatAddress(cluster.worker(2))));
            db.session().execute(register.formatted(formatAddress(primary)));
            // The standby comes first, so a router has to skip it.
            Login login = db.getDirectLogin(coordinator.getStandby())
                    .with(
                            NodeAddresses.COORDINATOR_SECONDARIES,
                            Ports.LOOPBACK + ":" + cluster.coordinator().port())
                    .throughDriver();
            db.newSession(login).assertSameAsPostgres("UPDATE items SET n = n + 1");

            for (ReplicatedServer server : List.of(worker, coordinator)) {
                server.failOver();
            }
            coordinator.rebuildStandby();
            Await.waitUntil("the router has found both", () -> canRead(login));
            // The former primary runs again, with data that the new one overtakes.
            primary.start();
            try (Connection promoted = cluster.superuser(worker.getPrimary()).connect()) {
                Jdbc.execute(promoted, "ALTER SYSTEM RESET synchronous_standby_names", "SELECT pg_reload_conf()");
            }
            db.newSession(login).assertSameAsPostgres("UPDATE items SET n = n + 1");

            try (RouterProcess newRouter = RouterProcess.start(
                            login, List.of("-XX:TieredStopAtLevel=1", RouterProcess.SHOAL_MAIN), List.of());
                    DifferentialSession session = db.newSession(newRouter.login())) {
                session.assertSameAsPostgres("SELECT * FROM items");
            }
        }
    }

    private static boolean canRead(Login login) {
        try (Connection connection = login.connect()) {
            return Jdbc.value(connection, "SELECT count(*) FROM items").equals("100");
        } catch (SQLException e) {
            return false;
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aMoveWhoseWorkerDiesIsTakenBack(boolean sourceDies) throws Exception {
        createItems();
        Server source = Moves.findWorkerWithKey(db, "items", 1);
        Server target = Moves.findWorkerWithoutKey(db, "items", 1);
        Server victim = sourceDies ? source : target;
        try (Pause pause = new Pause()) {
            Future<?> move = pause.runUntilFaultPoint(
                    "move.before-commit",
                    db.newSuperuserSession(),
                    Moves.buildMoveSql("items", 1, target, "force_logical"));
            victim.kill();
            pause.resume();
            assertThatThrownBy(move::get).hasMessageContaining("lost the connection");
        }
        victim.start();
        Moves.assertNoOrphanedObjects(db);
        assertThat(Moves.findWorkerWithKey(db, "items", 1)).isSameAs(source);
        db.run("SELECT * FROM items");
    }

    private void createItems() {
        db.run("""
                SET citus.shard_count = 4;
                CREATE TABLE items (id int PRIMARY KEY, n int);
                SELECT create_distributed_table('items', 'id');
                INSERT INTO items SELECT g, g FROM generate_series(1, 100) g""");
    }

    /** Replaces the spare server's data by a cold copy of the primary's. It keeps its own port. */
    private void startReplica() throws Exception {
        assumeTrue(primary instanceof PostgresServer, "the servers' files are out of reach");
        primary.stop();
        replica.stop();
        String script = """
                mv "$2" "$2.old" && cp -Rp "$1" "$2" && cp "$2.old/shoal.conf" "$2" && touch "$2/standby.signal" &&
                echo "primary_conninfo = '$3'" >> "$2/postgresql.conf"
                """;
        Process copy = new ProcessBuilder(
                        "sh",
                        "-c",
                        script,
                        "sh",
                        ((PostgresServer) primary).dataDirectory().toString(),
                        ((PostgresServer) replica).dataDirectory().toString(),
                        "host=%s port=%d user=%s password=%s"
                                .formatted(Ports.LOOPBACK, primary.port(), LocalCluster.USER, Cluster.PASSWORD))
                .inheritIO()
                .start();
        assertThat(copy.waitFor()).isZero();
        primary.start();
        replica.start();
    }
}
