package dev.shoal.it;

import static dev.shoal.it.fixture.Moves.formatAddress;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.shoal.it.fixture.Cluster;
import dev.shoal.it.fixture.DifferentialSession;
import dev.shoal.it.fixture.Frontend;
import dev.shoal.it.fixture.Moves;
import dev.shoal.it.fixture.TestDatabase;
import dev.shoal.it.fixture.TestRouter;
import dev.shoal.it.fixture.TransferLoad;
import dev.shoal.local.LocalCluster;
import dev.shoal.local.Server;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A cluster goes from two workers to three and back, while clients of two routers transfer money. */
@Tag("slow")
class GrowAndShrinkTest {
    private static final String SHARDS_PER_WORKER =
            "SELECT count(*) FROM citus_shards WHERE table_name = 'accounts'::regclass GROUP BY nodeport ORDER BY 1";

    private static final List<String> STEPS = List.of(
            "move.begun",
            "move.published",
            "move.slot-created",
            "move.created",
            "move.copied",
            "move.caught-up",
            "move.locked",
            "move.before-commit",
            "commit.after-prepare",
            "commit.after-decision",
            "commit.during-finish",
            "move.switched");

    @AutoClose
    private static final Cluster CLUSTER = Cluster.start(3);

    @AutoClose
    private final TestDatabase db = CLUSTER.newDatabase(2);

    private final DifferentialSession admin = db.session();
    private final Server third = CLUSTER.worker(3);

    @AutoClose
    private final TransferLoad load = new TransferLoad(List.of(db.login(Frontend.PROXY), db.login(Frontend.DRIVER)));

    @BeforeAll
    static void allowReplication() {
        CLUSTER.executeOnEveryServer(LocalCluster.DATABASE, "ALTER ROLE " + Cluster.OWNER + " REPLICATION");
    }

    @ParameterizedTest
    @ValueSource(strings = {"force_logical", "block_writes"})
    void noTransactionFailsOrIsLost(String mode) throws SQLException {
        load.awaitProgress();
        admin.execute("SELECT citus_add_node(" + formatAddress(third) + ")");
        admin.execute("SELECT rebalance_table_shards(rebalance_strategy => 'by_shard_count', shard_transfer_mode => '"
                + mode + "')");
        assertThat(admin.queryColumn(SHARDS_PER_WORKER)).containsExactly("2", "3", "3");
        load.awaitProgress();
        admin.execute("SELECT isolate_tenant_to_new_shard('accounts', 7, 'CASCADE', '" + mode + "')");
        shrink(mode);
    }

    @Test
    void norWhenTheMoverIsKilledAtEachStep() throws Exception {
        admin.execute("SELECT citus_add_node(" + formatAddress(third) + ")");
        for (String step : STEPS) {
            Server target = Moves.findWorkerWithKey(db, "accounts", 1) == third ? CLUSTER.worker(1) : third;
            killMoverAt(step, Moves.buildMoveSql("accounts", 1, target, "force_logical"));
            assertThat(Moves.findWorkerWithKey(db, "accounts", 1)).as(step).isSameAs(target);
        }
        killMoverAt("move.locked", "SELECT rebalance_table_shards(rebalance_strategy => 'by_shard_count')");
        assertThat(admin.queryColumn(SHARDS_PER_WORKER)).containsExactly("2", "3", "3");
        killMoverAt("move.copied", "SELECT citus_drain_node(" + formatAddress(third) + ", 'block_writes')");
        shrink("auto");
    }

    private void killMoverAt(String step, String sql) {
        TestRouter mover = db.startRouter();
        try (DifferentialSession caller = db.newSession(mover.login())) {
            mover.pauseAt(step);
            CompletableFuture<?> call =
                    CompletableFuture.runAsync(() -> caller.execute(sql), Thread.ofVirtual()::start);
            mover.awaitPause();
            mover.kill();
            assertThatThrownBy(call::join).hasMessageContaining("I/O error");
        }
        Moves.assertNoOrphanedObjects(db);
        load.awaitProgress();
    }

    private void shrink(String mode) throws SQLException {
        admin.execute("SELECT citus_drain_node(" + formatAddress(third) + ", '" + mode + "')");
        admin.execute("SELECT citus_remove_node(" + formatAddress(third) + ")");
        assertThat(admin.queryColumn(SHARDS_PER_WORKER)).hasSize(2);
        load.assertNothingFailedOrLost();
        Moves.assertNoOrphanedObjects(db);
    }
}
