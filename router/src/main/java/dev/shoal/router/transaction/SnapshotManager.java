package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.transaction.barrier.BarrierLocks;
import dev.shoal.router.transaction.barrier.SnapshotBarrier;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Gives a transaction or a statement one view of several nodes, by taking their snapshots under a {@link SnapshotBarrier}.
 *
 * <p>At READ COMMITTED, a query that is a whole transaction reads each node in a REPEATABLE READ block. Any other
 * statement starts the tasks of its first round under the barrier, and runs later reads through a {@link SnapshotCursor}.
 */
public final class SnapshotManager {
    private static final String TAKE_SNAPSHOT = "SELECT";
    private static final String EXPORT_SNAPSHOT = "SELECT pg_catalog.pg_export_snapshot()";

    private final Participants participants;
    private final Transaction transaction;
    private final ExtraConnections extraConnections;
    private final List<Participant> cursorHolders = new ArrayList<>(0);
    private final Map<Node, List<Row>> exportedNames = new HashMap<>(0);
    private boolean takenForTransaction;
    private boolean takenForStatement;
    private boolean coversLaterRounds;
    private boolean hidesOwnWrites;
    private @Nullable RetainedSnapshot inherited;

    SnapshotManager(Participants participants, Transaction transaction) {
        this.participants = participants;
        this.transaction = transaction;
        this.extraConnections = new ExtraConnections(participants);
    }

    /** Takes the snapshots of a REPEATABLE READ transaction, at its first query. A worker that is down is left out. */
    public void takeForTransaction(List<Node> workers) {
        if (!isPendingForTransaction()) {
            return;
        } else if (workers.isEmpty()) {
            takenForTransaction = true;
            return;
        }
        SnapshotWorkers members = new SnapshotWorkers(participants, List.of(), true);
        List<Participant> readers = members.connect(workers);
        Backend coordinator = transaction.joinUnmarked(getCoordinatorNode(), AccessMode.READ);
        // Acquiring the barrier is a query, so it must not run in a block that has no snapshot yet.
        Map<Participant, Participant> lockHolders = new HashMap<>();
        for (Participant reader : readers) {
            Participant lockHolder =
                    reader.scope() == Participant.Scope.NONE ? reader : extraConnections.add(reader.backend.node());
            lockHolders.put(reader, lockHolder);
            beginLockingBlock(lockHolder);
        }
        members.acquireBarrier(new ArrayList<>(lockHolders.values()));
        takenForTransaction = true;
        readers.retainAll(participants.all());
        coordinator.queue(TAKE_SNAPSHOT);
        coordinator.pipeline().finish();
        ScatterGather.run(readers, reader -> {
            if (reader.scope() == Participant.Scope.STATEMENT) {
                reader.commit();
                transaction.open(reader);
                BarrierLocks.queueRelease(reader.backend);
            } else {
                reader.backend.queue(TAKE_SNAPSHOT);
            }
        });
        ScatterGather.run(extraConnections.all, extra -> BarrierLocks.queueRelease(extra.backend));
        extraConnections.release();
        participants.all().forEach(Participant::endStatement);
    }

    /** Whether {@link #takeForTransaction} is still to come. Until then any query would take a node's snapshot too early. */
    public boolean isPendingForTransaction() {
        TransactionMode mode = transaction.mode();
        return !takenForTransaction && mode.keepsSnapshot() && !mode.isSerializable();
    }

    /** Whether the running statement has taken its snapshot. */
    public boolean isTakenForStatement() {
        return takenForStatement || inherited != null;
    }

    /** Makes the running statement, a plain query, read under {@code snapshot} in all its attempts. Null lets it take its own. */
    public void setInherited(@Nullable RetainedSnapshot snapshot) {
        inherited = snapshot;
    }

    public boolean isInherited() {
        return inherited != null;
    }

    /** Whether the running statement's snapshot is kept on every worker that is up. */
    public boolean coversLaterRounds() {
        return coversLaterRounds || inherited != null;
    }

    /** Whether queries on {@code node} must use {@link SnapshotCursor} to see the running statement's snapshot. */
    public boolean usesCursor(Node node) {
        if (inherited != null && !cursorHolders.contains(participants.find(node))) {
            cursorHolders.add(inherited.queueRestore(node));
            takenForStatement = true;
        }
        return !cursorHolders.isEmpty() && cursorHolders.contains(participants.find(node));
    }

    /** At REPEATABLE READ and above, keeps the running statement's own writes from its later reads. */
    public void hideOwnWrites() {
        takenForStatement = true;
        hidesOwnWrites = true;
    }

    void beforeWrite(Participant participant) {
        if (hidesOwnWrites && !cursorHolders.contains(participant)) {
            openCursor(participant);
        }
    }

    /** Notes that the statement's only read needed no barrier. */
    public void noteTakenForStatement() {
        takenForStatement = true;
    }

    /**
     * Acquires the barrier for one statement. Unless {@link SnapshotRequest#usesOwnBlocks}, the caller must at once take
     * the snapshots of its tasks on each required worker and release the barrier there. Otherwise that is queued, and
     * the caller must at once send it.
     *
     * @param queueTableLocks queues whatever could wait on a required worker, so that nothing waits under the barrier
     */
    public void takeForStatement(SnapshotRequest request, Consumer<Backend> queueTableLocks) {
        if (takenForStatement) {
            endStatement();
        }
        takenForStatement = true;
        coversLaterRounds = !request.laterWorkers().isEmpty();
        Collection<Node> required = request.requiredWorkers();
        SnapshotWorkers members = new SnapshotWorkers(participants, required, false);
        List<Participant> workers =
                members.connect(request.laterWorkers().isEmpty() ? required : request.laterWorkers());
        Participant coordinator = request.includesCoordinator() ? joinCoordinator(request) : null;
        for (Participant worker : workers) {
            if (request.usesOwnBlocks() && worker.scope() == Participant.Scope.NONE) {
                beginLockingBlock(worker);
            } else {
                transaction.join(worker.backend.node(), AccessMode.READ);
            }
            request.queueLaterLocks().accept(worker.backend);
            if (required.contains(worker.backend.node())) {
                queueTableLocks.accept(worker.backend);
            }
        }
        members.acquireBarrier(workers);
        if (coordinator != null) {
            takeCoordinatorSnapshot(coordinator);
        }
        for (Participant worker : workers) {
            queueSnapshot(worker, request);
        }
        for (Participant worker : workers) {
            if (!required.contains(worker.backend.node())) {
                // The response is read with the worker's next one.
                worker.backend.pipeline().sync();
            }
        }
    }

    private Participant joinCoordinator(SnapshotRequest request) {
        Participant coordinator = participants.get(getCoordinatorNode());
        if (request.usesOwnBlocks() && coordinator.scope() == Participant.Scope.NONE) {
            participants.applySettingsNow(coordinator);
            coordinator.begin(transaction.mode().repeatable(), Participant.Scope.STATEMENT);
        } else {
            transaction.join(getCoordinatorNode(), AccessMode.READ);
        }
        return coordinator;
    }

    private void takeCoordinatorSnapshot(Participant coordinator) {
        if (coordinator.scope() == Participant.Scope.STATEMENT) {
            coordinator.backend.queue(TAKE_SNAPSHOT);
        } else {
            openCursor(coordinator);
        }
        coordinator.backend.pipeline().finish();
    }

    private void queueSnapshot(Participant worker, SnapshotRequest request) {
        Backend backend = worker.backend;
        if (worker.scope() == Participant.Scope.STATEMENT) {
            worker.commit();
            worker.begin(transaction.mode().repeatable(), Participant.Scope.STATEMENT);
            // As the block's first query, this takes the snapshot before it releases the barrier.
            BarrierLocks.queueRelease(backend);
            if (request.isExported()) {
                List<Row> name = new ArrayList<>(1);
                backend.queue(EXPORT_SNAPSHOT, DataRows.collect(name, backend.charset()));
                exportedNames.put(backend.node(), name);
            }
            return;
        }
        if (!request.laterWorkers().isEmpty()) {
            openCursor(worker);
        }
        if (!request.requiredWorkers().contains(backend.node())) {
            BarrierLocks.queueRelease(backend);
        }
    }

    private void openCursor(Participant participant) {
        SnapshotCursor.queueOpen(participant.backend);
        cursorHolders.add(participant);
    }

    /** Runs {@code work} while no worker commits a write or has a prepared transaction. */
    public void runWithCommitsPaused(List<Node> workers, Runnable work) {
        List<Participant> lockHolders = new ArrayList<>();
        for (Node worker : workers) {
            lockHolders.add(extraConnections.add(worker));
            beginLockingBlock(lockHolders.getLast());
        }
        try {
            new SnapshotWorkers(participants, workers, false).acquireBarrier(lockHolders);
            work.run();
            ScatterGather.run(lockHolders, lockHolder -> BarrierLocks.queueRelease(lockHolder.backend));
        } finally {
            extraConnections.release();
        }
    }

    /** The block only bounds the idle timeout, and keeps the table locks while the barrier is acquired. */
    private void beginLockingBlock(Participant worker) {
        participants.applySettingsNow(worker);
        worker.begin(TransactionMode.PLAIN, Participant.Scope.STATEMENT);
    }

    /** Up to {@code count} more connections that see what the statement sees on {@code worker}, if the pool has room. */
    public List<Backend> addConnections(Node worker, int count) {
        Participant first = participants.get(worker);
        List<Row> snapshotName = exportedNames.get(worker);
        if (first.scope() != Participant.Scope.STATEMENT || snapshotName == null || count < 1) {
            return List.of();
        }
        first.backend.pipeline().finish();
        return extraConnections.importSnapshot(
                worker,
                count,
                transaction.mode().repeatable(),
                snapshotName.getFirst().text(0));
    }

    /** Ends the blocks and cursors that the statement read through, all in one round trip. */
    void endStatement() {
        inherited = null;
        if (!takenForStatement) {
            return;
        }
        List<Participant> readers = new ArrayList<>(extraConnections.all);
        readers.addAll(participants.listInScope(Participant.Scope.STATEMENT));
        readers.addAll(cursorHolders);
        Map<Participant, ShoalException> failures = ScatterGather.attempt(readers, reader -> {
            if (reader.scope() == Participant.Scope.STATEMENT) {
                reader.commit();
            } else {
                SnapshotCursor.queueClose(reader.backend);
                reader.backend.pipeline().sync();
            }
        });
        release();
        failures.forEach((reader, failure) -> {
            if (!reader.backend.pipeline().isBroken()) {
                throw failure;
            }
        });
    }

    /** Forgets the statement's snapshot. The caller ends or rolls back the blocks and cursors of the participants. */
    void release() {
        if (takenForStatement) {
            takenForStatement = false;
            coversLaterRounds = false;
            hidesOwnWrites = false;
            if (!takenForTransaction) {
                participants.clearExclusions();
            }
            exportedNames.clear();
            cursorHolders.clear();
        }
        extraConnections.release();
    }

    private Node getCoordinatorNode() {
        return participants.cluster().coordinator();
    }
}
