package dev.shoal.router.transaction;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.barrier.BarrierLocks;
import dev.shoal.router.transaction.barrier.ShardGroupMask;
import java.nio.charset.StandardCharsets;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Set;

/** One node's part in a transaction. Its methods only queue commands, which travel with the next statement. */
final class Participant {
    /** The order in which barriers are acquired. */
    static final Comparator<Participant> NODE_ORDER =
            Comparator.comparingInt(participant -> participant.backend.node().id());

    private static final int MAX_REMEMBERED_STATEMENT_COUNT = 1024;

    enum Scope {
        /** No transaction block is open on the node. */
        NONE,
        /** A block that holds one statement's snapshot, and ends with the statement. */
        STATEMENT,
        TRANSACTION
    }

    /** How the running statement's work here can be taken back. */
    private enum Undo {
        NOT_USED,
        ROLLBACK,
        TO_SAVEPOINT,
        IMPOSSIBLE
    }

    final Backend backend;
    private Scope scope = Scope.NONE;
    private int writtenGroupMask = ShardGroupMask.NONE;
    private boolean mayHaveDeferredChecks;
    private boolean mayHaveNotified;
    private boolean followsEarlierStatement;
    private boolean commitsAsynchronously;

    /** Whether an error may have left a session-level barrier lock, which no rollback releases. */
    private boolean usedBarriers;

    private int savepoints;
    private boolean hasStatementSavepoint;
    private boolean hasReadWriteSavepoint;
    private Undo undo = Undo.NOT_USED;

    /** Statements that have run in the open block. It holds their locks, so what they name cannot change. */
    private final Set<String> executedStatements = new HashSet<>();

    Participant(Backend backend) {
        this.backend = backend;
    }

    Scope scope() {
        return scope;
    }

    boolean hasWritten() {
        return writtenGroupMask != ShardGroupMask.NONE;
    }

    void noteWrite(int groupMask, boolean mayDeferChecks) {
        writtenGroupMask |= groupMask;
        mayHaveDeferredChecks |= mayDeferChecks;
    }

    boolean holdsEarlierWork() {
        return followsEarlierStatement || hasWritten();
    }

    boolean mayHaveDeferredChecks() {
        return mayHaveDeferredChecks;
    }

    void noteNotification() {
        mayHaveNotified = true;
    }

    boolean mayHaveNotified() {
        return mayHaveNotified;
    }

    void noteBarrierUse() {
        usedBarriers = true;
    }

    void queueAwaitInDoubt(int groupMask) {
        if (groupMask == ShardGroupMask.NONE) {
            return;
        }
        usedBarriers = true;
        BarrierLocks.queueAwaitInDoubt(backend, groupMask);
    }

    void queueLockForCommit() {
        usedBarriers = true;
        BarrierLocks.queueLockForCommit(
                backend,
                mustAwaitEarlierCommits() ? writtenGroupMask : ShardGroupMask.NONE,
                this::readSynchronousCommit);
    }

    /** @param mayWait false if the locks are held already */
    void queueLockForPrepare(boolean mayWait) {
        usedBarriers = true;
        BarrierLocks.queueLockForPrepare(
                backend, writtenGroupMask, mayWait && mustAwaitEarlierCommits(), this::readSynchronousCommit);
    }

    void queueTryLockForPrepare(RowSink result) {
        usedBarriers = true;
        BarrierLocks.queueTryLockForPrepare(backend, writtenGroupMask, followsEarlierStatement, result);
    }

    /**
     * A transaction of several statements may have seen, on another node, a commit that is still prepared here. It must
     * not overtake that commit, or a reader between its in-doubt wait and its snapshot could see only the later one.
     */
    private boolean mustAwaitEarlierCommits() {
        return followsEarlierStatement && hasWritten();
    }

    private void readSynchronousCommit(byte[] row, int offset, int length) {
        int valueLength = Bytes.int32(row, offset + Short.BYTES);
        commitsAsynchronously = new String(
                        row, offset + Short.BYTES + Integer.BYTES, valueLength, StandardCharsets.US_ASCII)
                .equals("off");
    }

    /** Known once the response to the commit's lock has been read. */
    boolean commitsAsynchronously() {
        return commitsAsynchronously;
    }

    boolean hasRun(String sql) {
        return executedStatements.contains(sql);
    }

    void noteRun(String sql) {
        if (scope == Scope.TRANSACTION && executedStatements.size() < MAX_REMEMBERED_STATEMENT_COUNT) {
            executedStatements.add(sql);
        }
    }

    void begin(TransactionMode mode, Scope newScope) {
        backend.queue(mode.begin());
        scope = newScope;
        undo = Undo.ROLLBACK;
    }

    /** Makes what the running statement does from here on possible to undo. */
    void setStatementSavepoint() {
        if (undo == Undo.NOT_USED) {
            releaseStatementSavepoint();
            backend.queue("SAVEPOINT shoal_statement");
            hasStatementSavepoint = true;
            undo = Undo.TO_SAVEPOINT;
        }
    }

    /** Lets the running statement work outside any savepoint of the router's. */
    void disableStatementUndo() {
        if (undo == Undo.NOT_USED) {
            releaseStatementSavepoint();
            undo = Undo.IMPOSSIBLE;
        }
    }

    private void releaseStatementSavepoint() {
        if (hasStatementSavepoint) {
            backend.queue("RELEASE shoal_statement");
            hasStatementSavepoint = false;
        }
    }

    /** Releasing a savepoint is the only way back from READ ONLY to READ WRITE. Requires that the user has none. */
    void setReadWriteSavepoint() {
        if (!hasReadWriteSavepoint) {
            releaseStatementSavepoint();
            backend.queue("SAVEPOINT shoal_read_write");
            hasReadWriteSavepoint = true;
            undo = Undo.IMPOSSIBLE;
        }
    }

    /** Releases all savepoints, which ends a READ ONLY mode that began inside one. */
    void queueRestoreReadWrite() {
        releaseSavepoint(1);
        if (hasReadWriteSavepoint) {
            backend.queue("RELEASE shoal_read_write");
            hasReadWriteSavepoint = false;
            hasStatementSavepoint = false;
        }
    }

    void endStatement() {
        followsEarlierStatement = scope == Scope.TRANSACTION;
        undo = Undo.NOT_USED;
    }

    boolean canUndo() {
        return switch (undo) {
            case NOT_USED -> backend.pipeline().status() != 'E';
            case ROLLBACK, TO_SAVEPOINT -> !backend.pipeline().isBroken();
            case IMPOSSIBLE -> false;
        };
    }

    void undoStatement() {
        if (undo == Undo.ROLLBACK) {
            rollback();
        } else if (undo == Undo.TO_SAVEPOINT) {
            rollbackTo("shoal_statement");
        } else {
            queueBarrierCleanup();
        }
        undo = Undo.NOT_USED;
    }

    /** Sets the user's savepoints that came since this node was last used. */
    void queueMissingSavepoints(int depth) {
        while (savepoints < depth) {
            releaseStatementSavepoint();
            backend.queue("SAVEPOINT shoal_" + ++savepoints);
        }
    }

    void releaseSavepoint(int level) {
        if (savepoints >= level) {
            backend.queue("RELEASE shoal_" + level);
            savepoints = level - 1;
            hasStatementSavepoint = false;
        }
    }

    void rollbackToSavepoint(int level) {
        if (savepoints >= level) {
            rollbackTo("shoal_" + level);
            savepoints = level;
            hasStatementSavepoint = false;
        }
    }

    private void rollbackTo(String savepoint) {
        backend.queueOnce("ROLLBACK TO " + savepoint);
        queueBarrierCleanup();
        backend.settings().rolledBack();
        executedStatements.clear();
    }

    void rollback() {
        if (backend.pipeline().status() != 'I') {
            backend.queueOnce("ROLLBACK");
        }
        queueBarrierCleanup();
        backend.settings().rolledBack();
        markEnded();
    }

    private void queueBarrierCleanup() {
        if (usedBarriers) {
            usedBarriers = false;
            BarrierLocks.queueRelease(backend);
        }
    }

    void commit() {
        if (scope != Scope.NONE) {
            backend.queue("COMMIT");
        }
        markEnded();
    }

    void markEnded() {
        scope = Scope.NONE;
        writtenGroupMask = ShardGroupMask.NONE;
        mayHaveDeferredChecks = false;
        mayHaveNotified = false;
        followsEarlierStatement = false;
        savepoints = 0;
        hasReadWriteSavepoint = false;
        hasStatementSavepoint = false;
        undo = Undo.NOT_USED;
        executedStatements.clear();
    }
}
