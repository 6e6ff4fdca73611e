package dev.shoal.router.session.command;

import dev.shoal.router.session.state.SessionState;
import dev.shoal.router.session.state.StatementState;
import dev.shoal.router.session.state.TransactionState;
import dev.shoal.router.transaction.TransactionMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.ast.statement.TransactionStatement;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** BEGIN, COMMIT, ROLLBACK and savepoints. Each is sent to a server only when that server is next used. */
public final class TransactionCommands {
    private final StatementState state;
    private final SessionState session;
    private final TransactionState transaction;

    TransactionCommands(StatementState state) {
        this.state = state;
        this.session = state.session;
        this.transaction = session.transaction;
    }

    /** Returns whether a failed transaction block processes the statement. A syntax error takes precedence over 25P02. */
    public static boolean isAllowedInFailedBlock(@Nullable ParsedStatement parsed) {
        return parsed == null
                || parsed instanceof TransactionStatement.Commit
                || parsed instanceof TransactionStatement.Rollback
                || parsed instanceof TransactionStatement.RollbackToSavepoint
                || parsed instanceof ParsedStatement.Malformed;
    }

    String execute(TransactionStatement statement) {
        if (state.isNested()) {
            throw ShoalException.refuse(
                    "EXECUTE of transaction commands is not implemented",
                    "Use the COMMIT and ROLLBACK statements of a procedure, or an EXCEPTION block.");
        }
        return switch (statement) {
            case TransactionStatement.Begin begin -> beginBlock(begin);
            case TransactionStatement.Commit(boolean chain) -> endBlock(true, chain);
            case TransactionStatement.Rollback(boolean chain) -> endBlock(false, chain);
            case TransactionStatement.Savepoint(String name) -> {
                transaction.requireExplicit("SAVEPOINT");
                transaction.createSavepoint(name);
                yield "SAVEPOINT";
            }
            case TransactionStatement.ReleaseSavepoint(String name) -> {
                transaction.requireExplicit("RELEASE SAVEPOINT");
                transaction.releaseSavepoint(transaction.findSavepointLevel(name));
                yield "RELEASE";
            }
            case TransactionStatement.RollbackToSavepoint(String name) -> {
                transaction.requireExplicit("ROLLBACK TO SAVEPOINT");
                transaction.rollbackToSavepoint(transaction.findSavepointLevel(name));
                yield "ROLLBACK";
            }
            case TransactionStatement.TwoPhaseCommand(String commandName) ->
                throw ShoalException.refuse(
                        commandName
                                + " is not supported, because Shoal itself uses two-phase commit between the servers",
                        "Use COMMIT, which is atomic across all shards.");
        };
    }

    private String beginBlock(TransactionStatement.Begin begin) {
        TransactionMode current = transaction.getMode();
        TransactionMode requested = new TransactionMode(
                Objects.requireNonNullElse(begin.isolationLevel(), current.isolation()),
                Objects.requireNonNullElse(begin.readOnly(), current.readOnly()),
                Objects.requireNonNullElse(begin.deferrable(), current.deferrable()));
        if (transaction.isExplicit()) {
            session.output.sendWarning(SqlState.ACTIVE_SQL_TRANSACTION, "there is already a transaction in progress");
        }
        if (transaction.isEmpty()) {
            // A transaction that a Parse message began has done no work, and may have another isolation level.
            transaction.rollback();
            transaction.getOrBegin().setMode(requested);
        } else if (!requested.equals(current)) {
            new SetCommands(state).setTransactionMode(requested.changeFrom(current));
        }
        transaction.beginBlock();
        return begin.commandTag();
    }

    private String endBlock(boolean commitRequested, boolean chain) {
        if (chain) {
            transaction.requireExplicit(commitRequested ? "COMMIT AND CHAIN" : "ROLLBACK AND CHAIN");
        } else if (!transaction.isExplicit()) {
            session.output.sendWarning(SqlState.NO_ACTIVE_SQL_TRANSACTION, "there is no transaction in progress");
        }
        boolean commits = commitRequested && !transaction.hasFailed();
        if (chain
                && transaction.hasSavepoints()
                && (!commits || session.serverRelease.chainsTopLevelCharacteristics())) {
            // The next transaction does not inherit a READ ONLY that was set under a savepoint.
            transaction.releaseSavepoint(1);
        }
        TransactionMode mode = transaction.getMode();
        if (commits) {
            transaction.commit(state);
        } else {
            transaction.rollback();
        }
        if (chain) {
            transaction.beginChainedBlock(mode);
        }
        return commits ? "COMMIT" : "ROLLBACK";
    }
}
