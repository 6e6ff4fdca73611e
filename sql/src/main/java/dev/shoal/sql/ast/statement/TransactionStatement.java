package dev.shoal.sql.ast.statement;

import org.jspecify.annotations.Nullable;

/** Transaction control. */
public sealed interface TransactionStatement extends ParsedStatement {
    /**
     * BEGIN or START TRANSACTION. A characteristic that the statement does not specify is null.
     *
     * @param isolationLevel as a value of {@code transaction_isolation}
     */
    record Begin(
            String commandTag,
            @Nullable String isolationLevel,
            @Nullable Boolean readOnly,
            @Nullable Boolean deferrable)
            implements TransactionStatement {}

    /** COMMIT or END. */
    record Commit(boolean chain) implements TransactionStatement {}

    /** ROLLBACK or ABORT. */
    record Rollback(boolean chain) implements TransactionStatement {}

    record Savepoint(String name) implements TransactionStatement {}

    record ReleaseSavepoint(String name) implements TransactionStatement {}

    record RollbackToSavepoint(String name) implements TransactionStatement {}

    /** PREPARE TRANSACTION, COMMIT PREPARED or ROLLBACK PREPARED. */
    record TwoPhaseCommand(String commandName) implements TransactionStatement {}
}
