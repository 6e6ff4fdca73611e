package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.transaction.Participant.Scope;
import dev.shoal.router.transaction.barrier.ShardGroupMask;
import dev.shoal.sql.ShoalException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One transaction, from its first statement to its commit or rollback. A node joins when it is first used, and then
 * catches up on BEGIN, savepoints and settings in the same round trip as the statement.
 */
public final class Transaction {
    private final Participants participants;
    private final SnapshotManager snapshots;
    private final TransactionTime time;
    private final SequenceDurability sequences;
    private TransactionMode mode;
    private int savepoints;

    /** The savepoint inside which the transaction became read-only, and with which that ends; else 0. */
    private int readOnlyFrom;

    private @Nullable Node serializedOn;
    private boolean isProtectedByLocks;
    private boolean hasCoordinatorEffects;

    public Transaction(Participants participants) {
        this.participants = participants;
        this.snapshots = new SnapshotManager(participants, this);
        this.time = new TransactionTime(this, participants);
        this.sequences = new SequenceDurability(participants.cluster());
        this.mode = TransactionMode.defaultOf(participants.settings());
    }

    public TransactionMode mode() {
        return mode;
    }

    public SnapshotManager snapshots() {
        return snapshots;
    }

    public Participants participants() {
        return participants;
    }

    /** Changes the characteristics here and on the workers. The coordinator, if it is open, has been told. */
    public void setMode(TransactionMode changed) {
        if (!changed.equals(mode)) {
            broadcast(changed.changeFrom(mode));
            readOnlyFrom = savepoints;
            mode = changed;
        }
    }

    /** Precedes a change of mode on the open coordinator, which must stay able to insert the decision of a commit. */
    public void prepareForModeChange() {
        if (savepoints == 0
                && !mode.readOnly()
                && participants.all().stream()
                        .anyMatch(participant -> participant.hasWritten()
                                && !participant.backend.node().isCoordinator())) {
            participants.get(participants.cluster().coordinator()).setReadWriteSavepoint();
        }
    }

    /** The node's connection as it is: inside the transaction if it has joined, else committing at each sync. */
    public Backend bare(Node node) {
        Participant participant = participants.get(node);
        if (participant.scope() == Scope.TRANSACTION) {
            participant.queueMissingSavepoints(savepoints);
        }
        if (participants.applySettings(participant) && participant.scope() == Scope.NONE) {
            // The statement must begin under the new default_transaction_ settings, yet not run if one was refused.
            participant.backend.queue("BEGIN");
            participant.backend.queue("COMMIT");
        }
        return participant.backend;
    }

    /** The node's connection, with nothing queued on it. */
    public Backend held(Node node) {
        return participants.get(node).backend;
    }

    public boolean isOpenAnywhere() {
        for (Participant participant : participants.all()) {
            if (participant.scope() != Scope.NONE) {
                return true;
            }
        }
        return false;
    }

    public boolean isOpenOnlyOn(Node node) {
        for (Participant participant : participants.all()) {
            if (participant.scope() != Scope.NONE && !participant.backend.node().equals(node)) {
                return false;
            }
        }
        return isOpen(node);
    }

    public boolean isOpen(Node node) {
        Participant participant = participants.find(node);
        return participant != null && participant.scope() != Scope.NONE;
    }

    /** The node's connection inside the transaction, such that {@link #undoStatement} can take its work back. */
    public Backend join(Node node, AccessMode access) {
        return noteAccess(enlist(node, access, true), access, ShardGroupMask.ALL, true);
    }

    /** As {@link #join}, without the savepoint that lets the statement be tried again. */
    public Backend joinUnmarked(Node node, AccessMode access) {
        return noteAccess(enlist(node, access, false), access, ShardGroupMask.ALL, true);
    }

    /**
     * As {@link #join}, for tasks that use only the shard groups of {@code groupMask}.
     *
     * @param mayDeferChecks whether a write may leave constraints to check at commit
     */
    public Backend joinShardGroups(
            Node worker, AccessMode access, int groupMask, boolean mayDeferChecks, boolean undoable) {
        return noteAccess(enlist(worker, access, undoable), access, groupMask, mayDeferChecks);
    }

    /** A worker of a READ ONLY transaction can take locks, but has nothing to commit. */
    private Backend noteAccess(Participant participant, AccessMode access, int groupMask, boolean mayDeferChecks) {
        if (access == AccessMode.WRITE
                && (!mode.readOnly() || participant.backend.node().isCoordinator())) {
            participant.noteWrite(groupMask, mayDeferChecks);
        }
        return participant.backend;
    }

    /** Makes the next statement on {@code worker} see all commits on those shard groups that are visible anywhere. */
    public void awaitInDoubtCommits(Node worker, int groupMask) {
        Participant participant = participants.get(worker);
        if (!mode.keepsSnapshot()) {
            participant.queueAwaitInDoubt(groupMask);
        } else if (participant.scope() == Scope.NONE) {
            // The wait is a query, and would take the transaction's snapshot.
            participant.begin(TransactionMode.PLAIN, Scope.STATEMENT);
            participant.queueAwaitInDoubt(groupMask);
            participant.commit();
        }
    }

    /** Sends and commits a write that was queued on {@code worker}, outside a transaction block or in the only open one. */
    public void commitAutocommitWrite(Node worker, boolean mayDeferChecks) {
        Participant participant = participants.get(worker);
        try {
            if (mayDeferChecks) {
                participant.backend.queue("SELECT shoal.run_deferred_checks()");
            }
            participant.queueLockForCommit();
            participants.flushSequences();
            if (participant.scope() == Scope.NONE) {
                participant.backend.pipeline().finish();
            } else {
                participant.backend.queue("COMMIT");
                participant.backend.pipeline().finish();
                participant.markEnded();
            }
        } catch (ShoalException e) {
            throw participant.backend.pipeline().isBroken() ? TwoPhaseCommit.newUnknownOutcomeError(e) : e;
        }
        participants.completeOnePhaseCommit(participant);
    }

    /** Notes that the block of a statement on {@code worker} has ended with a COMMIT that followed its tasks. */
    public void noteStatementBlockEnded(Node worker) {
        participants.get(worker).markEnded();
    }

    /** Releases the barrier on a worker whose task failed, without waiting for the statement's other tasks. */
    public void undoStatementOn(Node worker) {
        Participant participant = participants.find(worker);
        if (participant != null && participant.canUndo()) {
            ScatterGather.attempt(List.of(participant), Participant::undoStatement);
        }
    }

    /**
     * Notes a client's statement on the coordinator that may write or advance a sequence.
     *
     * @param mayNotify whether it may send a notification, which no query can detect before the commit
     */
    public void noteCoordinatorEffects(boolean mayNotify) {
        noteSequenceUse();
        time.noteCoordinatorUse();
        if (mayNotify) {
            participants.get(participants.cluster().coordinator()).noteNotification();
        }
    }

    /** Notes that the transaction's block on the coordinator has drawn sequence values, and done nothing else there. */
    public void noteSequenceUse() {
        hasCoordinatorEffects = true;
        sequences.notePossibleDraw();
    }

    /** Makes the sequence values that the running statement drew durable, before its client receives them. */
    public void flushSequenceValues() {
        sequences.flushDraws();
    }

    private Participant enlist(Node node, AccessMode access, boolean undoable) {
        Participant participant = participants.get(node);
        if (node.isCoordinator()) {
            time.noteCoordinatorUse();
        }
        if (participant.scope() == Scope.STATEMENT) {
            if (access == AccessMode.READ) {
                return participant;
            }
            ScatterGather.run(List.of(participant), Participant::commit);
        }
        if (participant.scope() == Scope.NONE) {
            if (mode.isSerializable() && !node.isCoordinator()) {
                awaitInDoubtCommits(node, ShardGroupMask.ALL);
                participant.backend.pipeline().finish();
            }
            open(participant);
        }
        participant.queueMissingSavepoints(savepoints);
        boolean isSideEffectFree = node.isCoordinator() && access == AccessMode.READ;
        if (!undoable) {
            participant.disableStatementUndo();
        } else if (!isSideEffectFree) {
            participant.setStatementSavepoint();
        }
        if (!node.isCoordinator() && snapshots.isPendingForTransaction()) {
            participant.backend.settings().applyForLockTable(participants.settings());
        } else {
            participants.applySettings(participant);
        }
        if (access == AccessMode.WRITE) {
            snapshots.beforeWrite(participant);
        }
        return participant;
    }

    /** Makes a read that fails on the coordinator possible to undo. Most reads there go without that savepoint. */
    public void markCoordinator() {
        Participant coordinator = participants.find(participants.cluster().coordinator());
        if (coordinator != null && coordinator.scope() == Scope.TRANSACTION) {
            coordinator.queueMissingSavepoints(savepoints);
            coordinator.setStatementSavepoint();
        }
    }

    void open(Participant participant) {
        if (mode.keepsSnapshot() || participant.backend.node().isCoordinator()) {
            // Replaying settings is a query, which would take the snapshot, and fix the isolation level.
            participants.applySettingsNow(participant);
        }
        participant.begin(readOnlyFrom == 0 ? mode : mode.readWrite(), Scope.TRANSACTION);
        if (readOnlyFrom > 0) {
            participant.queueMissingSavepoints(readOnlyFrom);
            participant.backend.queue("SET TRANSACTION READ ONLY");
        }
    }

    /** Whether this very statement has succeeded on a node since the transaction began. */
    public boolean hasRun(Node node, String sql) {
        Participant participant = participants.find(node);
        return participant != null && participant.hasRun(sql);
    }

    public void noteRun(Node node, String sql) {
        participants.get(node).noteRun(sql);
    }

    /** Notes that the user's data on a node is read or written. No server can see a conflict that spans two. */
    public void touch(Node node) {
        if (mode.isSerializable() && !isProtectedByLocks) {
            if (serializedOn != null && !serializedOn.equals(node)) {
                throw ShoalException.refuse(
                        "a SERIALIZABLE transaction cannot use both " + serializedOn + " and " + node,
                        "Keep it to one value of the distribution column, or use REPEATABLE READ with row locks.");
            }
            serializedOn = node;
        }
    }

    /** Runs checks that locks protect until the transaction ends, and that a SERIALIZABLE transaction may so make on any node. */
    public void runProtectedByLocks(Runnable checks) {
        isProtectedByLocks = true;
        try {
            checks.run();
        } finally {
            isProtectedByLocks = false;
        }
    }

    public TransactionTime time() {
        return time;
    }

    /** Runs a statement on every worker that has joined. */
    private void broadcast(String sql) {
        List<Participant> workers = participants.listInScope(Scope.TRANSACTION);
        workers.removeIf(participant -> participant.backend.node().isCoordinator());
        ScatterGather.run(workers, participant -> {
            participant.queueMissingSavepoints(savepoints);
            participant.disableStatementUndo();
            participant.backend.queueOnce(sql);
        });
    }

    /** Ends what lasted for one statement, when more statements follow. */
    public void endStatement() {
        sequences.reportDraws();
        snapshots.endStatement();
        time.fix();
        participants.all().forEach(Participant::endStatement);
    }

    /** Takes back the failed statement so that it can be tried again, if that is possible. */
    public boolean undoStatement() {
        participants.drain();
        if (!participants.all().stream().allMatch(Participant::canUndo)) {
            return false;
        }
        snapshots.release();
        ScatterGather.run(participants.all(), Participant::undoStatement);
        if (!isOpen(participants.cluster().coordinator())) {
            time.forgetCoordinatorTime();
        }
        return true;
    }

    public void savepoint() {
        savepoints++;
    }

    /** Releases the savepoint at a level, the first being 1, and those after it. */
    public void releaseSavepoint(int level) {
        participants.all().forEach(participant -> participant.releaseSavepoint(level));
        savepoints = level - 1;
        endReadOnlyFrom(level);
    }

    private void endReadOnlyFrom(int level) {
        if (readOnlyFrom >= level) {
            readOnlyFrom = 0;
            mode = mode.readWrite();
        }
    }

    public void rollbackToSavepoint(int level) {
        participants.drain();
        snapshots.release();
        savepoints = level;
        endReadOnlyFrom(level);
        ScatterGather.run(participants.all(), participant -> {
            if (participant.scope() == Scope.STATEMENT) {
                participant.rollback();
            } else {
                participant.rollbackToSavepoint(level);
            }
            participant.endStatement();
        });
    }

    /** Commits everywhere. The caller rolls back if this throws, and else calls {@link #release}. */
    public void commit() {
        snapshots.endStatement();
        CommitProtocol protocol = new CommitProtocol(participants, mode.readOnly(), hasCoordinatorEffects);
        boolean hasWorkerWrites = protocol.hasWorkerWrites();
        boolean commitsOnCoordinator = isOpen(participants.cluster().coordinator());
        protocol.run();
        if (hasWorkerWrites) {
            sequences.endFlushedTransaction();
        } else if (hasCoordinatorEffects) {
            boolean isSynchronous = !"off".equals(participants.settings().get("synchronous_commit"));
            if (commitsOnCoordinator && !isSynchronous) {
                sequences.notePossibleDraw();
            }
            sequences.endTransaction(isSynchronous);
            if (isSynchronous) {
                participants.flushAsynchronousCommits();
            }
        }
    }

    public void release() {
        time.endTransaction();
        participants.release();
    }

    /** Never throws: a connection that cannot roll back is closed, which has the same effect. */
    public void rollback() {
        sequences.endTransaction(false);
        participants.drain();
        snapshots.release();
        ScatterGather.attemptUnlessSilent(participants.all(), Participant::rollback);
        release();
    }
}
