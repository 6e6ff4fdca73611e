package dev.shoal.router.executor.nested;

import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.StatementDescription;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Runs SQL on behalf of an outer statement, through the same path as a client's statement. Errors are thrown as {@link
 * dev.shoal.sql.ShoalException}. The top-level statement's cancellation and {@code statement_timeout} apply. No method may be
 * called from the row sink of a running task, because its connections are in use.
 */
public interface NestedStatementRunner {
    /** Nesting beyond this many levels fails with 54001. */
    int MAX_DEPTH = 200;

    /** Tokenizes exactly one statement. A parameter type of 0 is inferred. */
    NestedStatement prepare(String sql, int[] parameterTypes);

    StatementDescription describe(NestedStatement statement);

    /**
     * Runs a statement with its own snapshot and its own retries, as a volatile function does. This ends the outer statement's
     * snapshot, and prevents its retry.
     */
    default NestedResult execute(NestedStatement statement, List<ParameterValue> parameters, short[] formats) {
        return execute(statement, parameters, formats, () -> {});
    }

    /** As above. {@code chooseSnapshot} runs when the outer statement's snapshot has ended, and may make this one inherit another. */
    NestedResult execute(
            NestedStatement statement, List<ParameterValue> parameters, short[] formats, Runnable chooseSnapshot);

    default NestedResult execute(String sql, List<ParameterValue> parameters, short[] formats) {
        int[] types = parameters.stream().mapToInt(ParameterValue::type).toArray();
        return execute(prepare(sql, types), parameters, formats);
    }

    /**
     * Runs a statement as a part of the outer one, under its undo savepoint and its snapshot. A retryable error repeats the whole
     * outer statement.
     */
    NestedResult executeInOuterStatement(NestedStatement statement, List<ParameterValue> parameters, short[] formats);

    /**
     * Prevents the outer statement's tasks from committing in their own round trip. Required before its first task if nested
     * statements may follow that task.
     */
    void disableAutocommit();

    /**
     * Makes the nested statements of a read-only autocommit statement share one snapshot, as those of a STABLE function do. It has
     * no effect in a transaction block.
     */
    void shareSnapshot();

    /** Runs {@code body} under a savepoint. On an error it rolls back to the savepoint, and rethrows. */
    <T> T runInSubtransaction(Supplier<T> body);

    /** Runs {@code body} one level deeper, in a context in which {@link #commit} and {@link #rollback} fail with 2D000. */
    <T> T runAtomically(Supplier<T> body);

    /** Applies a routine's SET clauses for the duration of {@code body}, which runs atomically. */
    <T> T runWithSettings(Map<String, String> settings, Supplier<T> body);

    /** Returns whether the router has a service login of this role. */
    boolean isServiceRole(String role);

    /**
     * Calls a SECURITY DEFINER routine of the service login's role in a session of that login, and commits.
     *
     * @param arguments the text of each input parameter
     * @param isWholeTransaction whether the caller's transaction consists of this call; otherwise a write is refused
     * @return the output parameters of a procedure, or one column with the results of a function
     */
    NestedResult callAsServiceRole(long routineOid, List<ParameterValue> arguments, boolean isWholeTransaction);

    /** COMMIT in a procedure or a DO block. Every {@code Execution} of the ended transaction becomes invalid. */
    void commit(boolean chain);

    /** ROLLBACK in a procedure or a DO block. Every {@code Execution} of the ended transaction becomes invalid. */
    void rollback(boolean chain);

    /** Sends a NoticeResponse, regardless of {@code client_min_messages}. */
    void sendNotice(Map<Character, String> fields);

    /** Passes the notices of all nodes through {@code filter} while {@code body} runs. An empty result drops the notice. */
    <T> T runWithNoticeFilter(
            Function<Map<Character, String>, Optional<Map<Character, String>>> filter, Supplier<T> body);

    /** Returns whether {@link #commit} and {@link #rollback} are disallowed in the current context. */
    boolean isAtomic();

    /** Throws if the top-level statement was cancelled or has timed out. */
    void checkCancelled();
}
