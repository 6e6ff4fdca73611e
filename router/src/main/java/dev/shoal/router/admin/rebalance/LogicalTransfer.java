package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/**
 * Copies a snapshot, and follows the changes after it by logical replication, so clients wait only for the last few.
 * The router is the subscriber: no worker gets a password or connects to another, and no superuser is needed.
 */
final class LogicalTransfer implements ShardTransfer {
    static final String PUBLICATION = "shoal_move";

    /** With the wait for the lock, this keeps the hold on clients under a second. */
    private static final Duration LAST_CHANGES = Duration.ofMillis(300);

    private static final Duration CLOSE_ENOUGH = Duration.ofMillis(100);
    private static final Duration UNLIMITED = Duration.ofDays(365);

    /** A cause and its hint. PostgreSQL 18 rejects updates of a published table whose identity has a virtual column. */
    private static final String OBSTACLES = """
            SELECT 'its wal_level is ' || current_setting('wal_level'), 'Set wal_level to logical and restart it'
            WHERE current_setting('wal_level') <> 'logical'
            UNION ALL
            SELECT 'it has no free replication slot', 'Raise max_replication_slots'
            WHERE (SELECT count(*) FROM pg_replication_slots) >= current_setting('max_replication_slots')::int
            UNION ALL
            SELECT format('table "%s" %s', relname, cause), remedy FROM pg_class c, LATERAL (
                SELECT 'is unlogged', 'Make it logged' WHERE relpersistence = 'u'
                UNION ALL
                SELECT 'forces row security on its owner', 'Use a role with BYPASSRLS' WHERE row_security_active(c.oid)
                UNION ALL
                SELECT 'has a virtual generated column', 'Make the column stored'
                FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v' AND NOT attisdropped) o (cause, remedy)
            WHERE c.oid::regclass = ANY ($1::regclass[])""";

    private final MoveConnections site;
    private final ShardMove move;
    private final MoveLayout layout;
    private final ChangeStream stream;
    private final ChangeApplier replica;

    private LogicalTransfer(MoveConnections site, ShardMove move, MoveLayout layout, ChangeStream stream) {
        this.site = site;
        this.move = move;
        this.layout = layout;
        this.stream = stream;
        this.replica = new ChangeApplier(layout, site.worker(layout.target()));
        site.onCancel(stream::cancel);
    }

    /** Refuses, having changed nothing, where the source or the role cannot replicate. */
    static LogicalTransfer open(MoveConnections site, ShardMove move, MoveLayout layout) {
        Node source = layout.source().node();
        List<Row> obstacles = site.worker(source).query(OBSTACLES, layout.shards());
        if (!obstacles.isEmpty()) {
            throw refuse(
                    source, obstacles.getFirst().text(0), obstacles.getFirst().text(1));
        }
        try {
            return new LogicalTransfer(
                    site, move, layout, new ChangeStream(site.cluster().pools().connector(), source));
        } catch (ShoalException e) {
            throw refuse(
                    source, e.message(), "Give the role the REPLICATION attribute, and the server a free WAL sender");
        }
    }

    private static ShoalException refuse(Node source, String cause, String remedy) {
        return ShoalException.refuse(
                "cannot use logical replication from " + source + ": " + cause,
                remedy + ", or give shard_transfer_mode => 'block_writes'.");
    }

    @Override
    public void prepare() {
        publish();
        FaultPoint.reach("move.published");
        String snapshot = stream.createSlot();
        FaultPoint.reach("move.slot-created");
        SqlConnection reader = site.connect(layout.source().node());
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SET TRANSACTION SNAPSHOT " + Quote.literal(snapshot));
        layout.copy(reader, site.worker(layout.target()));
        reader.execute("COMMIT");
        layout.index(site.worker(layout.target()));
        stream.start(PUBLICATION);
        move.noteCatchingUp(site.coordinator());
    }

    /** With whole old rows in the log, a table needs no key, and DDL that drops its key breaks no update. */
    private void publish() {
        Node source = layout.source().node();
        List<String> leaves = layout.leaves().stream().map(layout::shard).toList();
        List<String> statements = new ArrayList<>();
        leaves.forEach(shard -> statements.add("ALTER TABLE " + shard + " REPLICA IDENTITY FULL"));
        statements.add("CREATE PUBLICATION " + PUBLICATION
                + (leaves.isEmpty() ? "" : " FOR TABLE " + String.join(", ", leaves))
                + (site.worker(source).majorVersion() >= 18 ? " WITH (publish_generated_columns = stored)" : ""));
        LockRetryPolicy.alter(site, source, layout.shards(), statements, LockRetryPolicy.UNTIL_CANCELLED);
    }

    /** Catches up again and again, for as long as that brings the replica closer. */
    @Override
    public void approach() {
        Duration previous = UNLIMITED;
        Duration round = catchUp(UNLIMITED);
        while (round.compareTo(CLOSE_ENOUGH) > 0 && round.compareTo(previous) < 0) {
            previous = round;
            round = catchUp(UNLIMITED);
        }
        FaultPoint.reach("move.caught-up");
    }

    @Override
    public void finish(SqlConnection source, long timeout, Runnable seize) {
        catchUp(UNLIMITED);
        seize.run();
        catchUp(LAST_CHANGES);
    }

    /** Applies all that the source has committed by now, which is what comes before a marker written to its log. */
    private Duration catchUp(Duration limit) {
        long start = System.nanoTime();
        String marker = UUID.randomUUID().toString();
        site.worker(layout.source().node())
                .query(
                        "SELECT set_config('synchronous_commit', 'local', true), pg_logical_emit_message(true, $1, '')",
                        marker);
        boolean marked = false;
        while (true) {
            site.checkCancelled();
            if (System.nanoTime() - start > limit.toNanos()) {
                throw LockRetryPolicy.giveWay("the last changes took too long");
            }
            switch (stream.poll()) {
                case ChangeStream.Nothing nothing -> {}
                case ChangeStream.RowChange change -> replica.add(change);
                case ChangeStream.Marker seen -> marked |= seen.prefix().equals(marker);
                case ChangeStream.Commit commit -> {
                    if (marked || replica.hasUncommitted()) {
                        replica.commit();
                        stream.confirm();
                    }
                    if (marked) {
                        return Duration.ofNanos(System.nanoTime() - start);
                    }
                }
            }
        }
    }

    @Override
    public void close() {
        stream.close();
    }
}
