package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.SqlConnection;
import java.util.ArrayList;
import java.util.List;

/** Copies inside the switch, while writers wait. It needs nothing of the servers, and only ownership of the tables. */
final class BlockingTransfer implements ShardTransfer {
    private static final String LIFT_ROW_SECURITY = """
            SELECT format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY', name) FROM unnest($1::text[]) name
            WHERE row_security_active(name)""";

    private final MoveConnections site;
    private final ShardMove move;
    private final MoveLayout layout;
    private boolean copiedInVain;

    BlockingTransfer(MoveConnections site, ShardMove move, MoveLayout layout) {
        this.site = site;
        this.move = move;
        this.layout = layout;
    }

    /**
     * A transaction that reads during the copy and then waits to write makes the mover give way, and the copy is lost.
     * So after the first copy, readers wait too.
     */
    @Override
    public void finish(SqlConnection source, long timeout, Runnable seize) {
        List<String> hold = new ArrayList<>();
        hold.add(LockRetryPolicy.lock(layout.shards(), copiedInVain ? "ACCESS EXCLUSIVE" : "EXCLUSIVE"));
        source.query(LIFT_ROW_SECURITY, layout.shards()).forEach(row -> hold.add(row.text(0)));
        LockRetryPolicy.run(source, hold, timeout);
        copiedInVain = true;
        SqlConnection target = site.worker(layout.target());
        layout.copy(source, target);
        layout.index(target);
        seize.run();
    }

    @Override
    public void approach() {
        if (copiedInVain) {
            new MoveCleanup(site, move, layout.target()).remove();
        }
    }
}
