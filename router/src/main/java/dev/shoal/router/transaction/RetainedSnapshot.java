package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Response;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import java.nio.charset.StandardCharsets;
import java.util.List;

/**
 * A READ COMMITTED statement's snapshot of every node, kept for the nested statements of its STABLE functions. On each node a cursor
 * holds it, and opens a {@link SnapshotCursor} for each statement that inherits it.
 */
public final class RetainedSnapshot implements AutoCloseable {
    private final Participants participants;
    private final String cursorName;
    private final List<Participant> holders;

    private RetainedSnapshot(Participants participants, String cursorName, List<Participant> holders) {
        this.participants = participants;
        this.cursorName = cursorName;
        this.holders = holders;
    }

    /**
     * Takes a snapshot, and ends the running statement. The transaction must be at READ COMMITTED.
     *
     * @param depth distinguishes the snapshots that are open at one time
     */
    public static RetainedSnapshot take(Transaction transaction, List<Node> workers, int depth) {
        SnapshotManager snapshots = transaction.snapshots();
        snapshots.takeForStatement(
                new SnapshotRequest(List.of(), workers, true, false, false, worker -> {}), worker -> {});
        List<Participant> holders = transaction.participants().all().stream()
                .filter(participant -> snapshots.usesCursor(participant.backend.node()))
                .toList();
        RetainedSnapshot snapshot =
                new RetainedSnapshot(transaction.participants(), "shoal_retained_" + depth, holders);
        Statement retain =
                StatementSplitter.single("SELECT shoal.retain_snapshot('" + snapshot.cursorName + "')", true);
        ScatterGather.run(holders, holder -> {
            snapshot.queueClose(holder);
            SnapshotCursor.queueQuery(
                    holder.backend, retain, List.of(), FormatCodes.TEXT, new Response(RowSink.DISCARD), () -> {});
        });
        transaction.endStatement();
        return snapshot;
    }

    /** Queues what opens a {@link SnapshotCursor} with this snapshot, and returns the participant that has it. */
    Participant queueRestore(Node node) {
        Participant holder = participants.find(node);
        if (holder == null || !holders.contains(holder)) {
            throw ShoalException.of(
                    SqlState.CONNECTION_FAILURE, node + " was unavailable when the statement took its snapshot");
        }
        SnapshotCursor.queueClose(holder.backend);
        holder.backend.queue("MOVE NEXT IN " + cursorName);
        return holder;
    }

    private void queueClose(Participant holder) {
        holder.backend.pipeline().closePortal(cursorName.getBytes(StandardCharsets.US_ASCII));
    }

    /** The messages travel with each node's next statement. */
    @Override
    public void close() {
        holders.stream()
                .filter(holder -> participants.all().contains(holder)
                        && !holder.backend.pipeline().isBroken())
                .forEach(this::queueClose);
    }
}
