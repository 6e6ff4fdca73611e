package dev.shoal.router.session.state;

import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.router.ddl.ImplicitDdl;
import dev.shoal.router.session.settings.SessionSettings;
import dev.shoal.router.session.settings.SessionTimeout;
import dev.shoal.router.statement.CatalogVersion;
import dev.shoal.router.statement.StatementProperties;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.router.transaction.TransactionMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The transaction as the client sees it: implicit, a block, or a failed block, with its savepoints. */
public final class TransactionState {
    /** @param name null for the subtransaction of a routine */
    private record Savepoint(@Nullable String name, SessionSettings.State settings, Set<Portal> portals) {}

    private final SessionState session;
    private final List<Savepoint> savepoints = new ArrayList<>();

    private @Nullable Transaction transaction;
    private SessionSettings.State settingsAtStart;
    private TransactionMode modeAtStart = TransactionMode.PLAIN;
    private TransactionMode failedMode = TransactionMode.PLAIN;
    private boolean explicit;
    private boolean failed;
    private boolean queried;
    private int statementCount;
    private boolean workerWritesSerialized;
    private boolean catalogVerified;
    private boolean mayRunDeferredDdl;
    private boolean hasDeadline;
    private long deadlineNanos;

    TransactionState(SessionState session) {
        this.session = session;
        this.settingsAtStart = session.settings.save();
    }

    /** Returns the open transaction, which begins now if there is none. */
    public Transaction getOrBegin() {
        if (transaction == null) {
            settingsAtStart = session.settings.save();
            transaction = new Transaction(session.participants);
            modeAtStart = transaction.mode();
        }
        return transaction;
    }

    /** Returns the status byte of ReadyForQuery. */
    public char getStatus() {
        return failed ? 'E' : explicit ? 'T' : 'I';
    }

    public boolean isExplicit() {
        return explicit;
    }

    /** Returns whether a transaction is open that the next Sync commits. */
    public boolean isImplicit() {
        return transaction != null && !explicit;
    }

    public boolean hasFailed() {
        return failed;
    }

    /** Returns whether no statement has run since the last transaction ended. */
    public boolean isEmpty() {
        return !explicit && statementCount == 0;
    }

    public boolean hasQueried() {
        return queried;
    }

    /** Must precede everything that takes the transaction's snapshot on one PostgreSQL. */
    public void beginQuery() {
        Transaction current = getOrBegin();
        if (!queried) {
            queried = true;
            if (current.mode().keepsSnapshot()) {
                try {
                    CatalogVersion version = session.catalog.refreshForSnapshot();
                    current.snapshots().takeForTransaction(version.snapshot().nodes());
                } catch (ShoalException e) {
                    // The first query after ROLLBACK TO SAVEPOINT tries again.
                    queried = false;
                    throw e;
                }
            }
        }
    }

    public void endStatement() {
        if (transaction != null) {
            statementCount++;
            transaction.endStatement();
        }
    }

    /**
     * Returns true at most once in a transaction: when a shell table guard's error, the symptom of a stale catalog, would first
     * abort earlier work on the coordinator.
     */
    public boolean claimCatalogVerification() {
        if (catalogVerified || !session.isCoordinatorInTransaction()) {
            return false;
        }
        catalogVerified = true;
        return true;
    }

    /** Makes the transaction's writes finish on each worker before they start on the next. */
    public void serializeWorkerWrites() {
        workerWritesSerialized = true;
    }

    boolean areWorkerWritesSerialized() {
        return workerWritesSerialized;
    }

    /** Returns the time until {@code transaction_timeout} expires, or 0 if it is disabled; throws once it has. The first call starts it. */
    public long getRemainingMillis() {
        long timeoutMillis = session.settings.getTimeoutMillis(SessionTimeout.TRANSACTION);
        if (timeoutMillis == 0) {
            hasDeadline = false;
            return 0;
        }
        if (!hasDeadline) {
            // The deadline belongs to a transaction, whose end clears it.
            getOrBegin();
            hasDeadline = true;
            deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(timeoutMillis);
        }
        long remainingNanos = deadlineNanos - System.nanoTime();
        if (remainingNanos <= 0) {
            throw SessionTimeout.TRANSACTION.createError();
        }
        return Math.ceilDiv(remainingNanos, 1_000_000);
    }

    public void checkNotFailed() {
        if (failed) {
            throw ShoalException.of(
                    SqlState.IN_FAILED_SQL_TRANSACTION,
                    "current transaction is aborted, commands ignored until end of transaction block");
        }
    }

    public void requireExplicit(String commandName) {
        if (!explicit) {
            throw ShoalException.of(
                    SqlState.NO_ACTIVE_SQL_TRANSACTION, commandName + " can only be used in transaction blocks");
        }
    }

    public void beginBlock() {
        getOrBegin();
        explicit = true;
    }

    /** Begins the block that follows COMMIT AND CHAIN or ROLLBACK AND CHAIN. */
    public void beginChainedBlock(TransactionMode mode) {
        getOrBegin().setMode(mode);
        modeAtStart = mode;
        explicit = true;
    }

    public TransactionMode getMode() {
        return transaction == null && failed ? failedMode : getOrBegin().mode();
    }

    public boolean hasSavepoints() {
        return !savepoints.isEmpty();
    }

    /** Returns the level of the new savepoint; the first is 1. {@code name} is null for a routine's subtransaction. */
    public int createSavepoint(@Nullable String name) {
        getOrBegin().savepoint();
        savepoints.add(new Savepoint(name, session.settings.save(), session.portals.getNamedPortals()));
        return savepoints.size();
    }

    public int findSavepointLevel(String name) {
        for (int level = savepoints.size(); level > 0; level--) {
            if (name.equals(savepoints.get(level - 1).name)) {
                return level;
            }
        }
        throw ShoalException.of(SqlState.INVALID_SAVEPOINT_SPECIFICATION, "savepoint \"" + name + "\" does not exist");
    }

    public void releaseSavepoint(int level) {
        getOrBegin().releaseSavepoint(level);
        savepoints.subList(level - 1, savepoints.size()).clear();
    }

    public void rollbackToSavepoint(int level) {
        Savepoint savepoint = savepoints.get(level - 1);
        savepoints.subList(level, savepoints.size()).clear();
        session.settings.restore(savepoint.settings);
        session.portals.closeAllExcept(savepoint.portals);
        session.catalog.discardUncommittedVersion();
        getOrBegin().rollbackToSavepoint(level);
        if (session.isCoordinatorInTransaction()) {
            session.getCoordinator().settings().assume(session.settings.current());
        }
        failed = false;
    }

    /** Commits, or rolls back and throws. */
    public void commit(StatementState statement) {
        Transaction committing = transaction;
        if (committing == null) {
            return;
        }
        boolean catalogChanged;
        try {
            CapturedChangeHooks.processBeforeCommit(statement);
            if (mayRunDeferredDdl) {
                ImplicitDdl.runDeferredTriggers(statement.newExecution(StatementProperties.UTILITY));
            }
            catalogChanged = session.catalog.isChangedInTransaction();
            if (catalogChanged) {
                Catalog.bumpEpoch(
                        statement.newExecution(StatementProperties.UTILITY).nodes());
                FaultPoint.reach("commit.after-epoch");
            }
            boolean hasLocalSettings = session.settings.hasLocalValues() && session.isCoordinatorInTransaction();
            committing.commit();
            settingsAtStart = session.settings.save();
            if (hasLocalSettings) {
                session.settings.discardLocalValues(committing.held(session.cluster.coordinator()));
            }
        } catch (RuntimeException e) {
            rollback();
            throw e;
        }
        committing.release();
        reset();
        if (catalogChanged) {
            session.catalog.refreshIgnoringErrors();
        }
    }

    public void rollback() {
        abort();
        reset();
    }

    private void abort() {
        if (transaction != null) {
            failedMode = session.serverRelease.chainsTopLevelCharacteristics() ? transaction.mode() : modeAtStart;
            transaction.rollback();
            transaction = null;
            session.settings.restore(settingsAtStart);
        }
        savepoints.clear();
    }

    /** Handles a top-level statement's error. As in PostgreSQL, the work that can no longer commit releases its locks at once. */
    public void fail() {
        if (!explicit) {
            rollback();
        } else if (!failed) {
            // Only an error that no routine can handle leaves a routine's subtransactions open.
            int level = savepoints.size();
            while (level > 0 && savepoints.get(level - 1).name == null) {
                level--;
            }
            try {
                if (level == 0) {
                    abort();
                } else {
                    rollbackToSavepoint(level);
                }
            } catch (ShoalException connectionLost) {
                abort();
            } finally {
                failed = true;
            }
        }
    }

    void expectDeferredDdl() {
        mayRunDeferredDdl = true;
    }

    private void reset() {
        transaction = null;
        savepoints.clear();
        session.output.getPendingChanges().clear();
        explicit = false;
        failed = false;
        queried = false;
        statementCount = 0;
        workerWritesSerialized = false;
        catalogVerified = false;
        mayRunDeferredDdl = false;
        hasDeadline = false;
        session.catalog.endTransaction();
        session.portals.closeAll();
        session.eagerCursors.endTransaction();
    }
}
