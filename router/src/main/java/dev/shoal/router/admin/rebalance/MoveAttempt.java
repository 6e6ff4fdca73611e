package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One attempt at a move. The pieces are built where no router looks, and one distributed transaction, the switch, then
 * locks the source, completes them, places them in the catalog and bumps the epoch. Until it commits the source is the
 * truth, and afterwards the pieces are; either way {@link MoveCleanup} removes the other.
 */
final class MoveAttempt {
    private static final Logger LOG = LoggerFactory.getLogger(MoveAttempt.class);

    /** Left in place, these would let the old shards veto changes to reference tables until they are dropped. */
    private static final String DROP_FOREIGN_KEYS = """
            SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname) FROM pg_constraint
            WHERE contype = 'f' AND conparentid = 0 AND conrelid::regclass = ANY ($1::regclass[])
                AND confrelid::regclass <> ALL ($1::regclass[])""";

    /** For the locks that are needed while clients are held: on reference tables, and at the gate. */
    private static final String WAIT_BRIEFLY = "SET LOCAL lock_timeout = '100ms'";

    private final MoveConnections site;
    private final ShardMove move;
    private int attempt;
    private long seizedNanos;

    MoveAttempt(MoveConnections site, ShardMove move) {
        this.site = site;
        this.move = move;
    }

    void run() {
        MoveLayout layout = readLayout().orElse(null);
        if (layout == null) {
            move.skip(site.coordinator());
            return;
        }
        List<Node> nodes =
                Stream.of(layout.source().node(), layout.target()).distinct().toList();
        nodes.forEach(site::worker);
        attempt = move.claim(site.coordinator());
        if (move.isDone(site.coordinator())) {
            return;
        }
        move.begin(site.coordinator());
        FaultPoint.reach("move.begun");
        nodes.forEach(node -> new MoveCleanup(site, move, node).remove());
        try (ShardTransfer transfer = chooseTransfer(layout)) {
            transfer.prepare();
            LockRetryPolicy.retry(site, LockRetryPolicy.UNTIL_CANCELLED, timeout -> {
                transfer.approach();
                site.inTransaction(clusterConnections -> switchOver(clusterConnections, layout, transfer, timeout));
            });
            LOG.info(
                    "shard group {} of {} is now {} on {}; the switch took {} ms",
                    move.group(),
                    layout.source().node(),
                    layout.pieces().stream().map(ShardGroup::id).toList(),
                    layout.target(),
                    TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - seizedNanos));
        } catch (ShoalException e) {
            site.checkCancelled();
            throw e.isInClassOf(SqlState.CONNECTION_EXCEPTION)
                            || readLayout().filter(layout::isLike).isPresent()
                    ? e
                    : MoveLayout.changed();
        }
        FaultPoint.reach("move.switched");
    }

    private Optional<MoveLayout> readLayout() {
        List<MoveLayout> found = new ArrayList<>();
        LockRetryPolicy.retry(
                site,
                LockRetryPolicy.UNTIL_CANCELLED,
                timeout -> site.inTransaction(clusterConnections ->
                        MoveLayout.read(clusterConnections, move).ifPresent(found::add)));
        return found.stream().findFirst();
    }

    private ShardTransfer chooseTransfer(MoveLayout layout) {
        if (site.job().mode() == RebalanceJob.TransferMode.BLOCK_WRITES) {
            return new BlockingTransfer(site, move, layout);
        }
        try {
            return LogicalTransfer.open(site, move, layout);
        } catch (ShoalException obstacle) {
            if (site.job().mode() == RebalanceJob.TransferMode.FORCE_LOGICAL
                    || !obstacle.is(SqlState.FEATURE_NOT_SUPPORTED)) {
                throw obstacle;
            }
            LOG.warn("writes to shard group {} wait while it is copied: {}", move.group(), obstacle.message());
            move.noteBlocking(site.coordinator(), obstacle.message());
            return new BlockingTransfer(site, move, layout);
        }
    }

    /** All that can be done before clients are held is done before. */
    private void switchOver(
            ClusterConnections clusterConnections, MoveLayout layout, ShardTransfer transfer, long timeout) {
        if (MoveLayout.read(clusterConnections, move).filter(layout::isLike).isEmpty()) {
            throw MoveLayout.changed();
        }
        SqlConnection coordinator = clusterConnections.coordinator();
        SqlConnection source = clusterConnections.worker(layout.source().node());
        SqlConnection target = clusterConnections.worker(layout.target());
        Catalog.bumpEpoch(clusterConnections);
        Stream.of(coordinator, target).forEach(server -> server.execute(WAIT_BRIEFLY));
        LockRetryPolicy.oustVacuum(source, layout.shards());

        // Readers too must leave: a transaction does not check the epoch again for a shard that it has locked.
        List<String> seize = new ArrayList<>(List.of(LockRetryPolicy.lock(layout.shards(), "ACCESS EXCLUSIVE")));
        source.query(DROP_FOREIGN_KEYS, layout.shards()).forEach(row -> seize.add(row.text(0)));
        transfer.finish(source, timeout, () -> {
            seizedNanos = System.nanoTime();
            LockRetryPolicy.run(source, seize, timeout);
            FaultPoint.reach("move.locked");
        });
        layout.activate(target);
        if (!coordinator
                .queryRow("SELECT shoal.switch_move($1, $2)", move.id(), attempt)
                .bool(0)) {
            throw ShoalException.of(SqlState.SERIALIZATION_FAILURE, "another router has taken over the move");
        }
        FaultPoint.reach("move.before-commit");
    }
}
