package dev.shoal.router.ddl;

import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Settings;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Token;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A statement that needs the privileges of a view's owner, and cannot get them from copies of the view on the shards. The coordinator
 * checks the caller's privileges. A query then runs under the owner's role, if the session may take that role and nothing in the
 * query can tell the difference.
 *
 * @param relationNames the unqualified names of the relations in the statement
 */
public record ViewOwnerQuery(StatementInvocation invocation, Set<String> relationNames, boolean isReadOnly) {
    /** The shell table guard lets this through. PostgreSQL checks all privileges, and runs nothing. */
    private static final String CHECK_PRIVILEGES = "EXPLAIN (COSTS OFF, SUMMARY OFF) /* privileges */ ";

    /** Returns the command tag, or throws the error of the privilege check or else {@code refusal}. */
    public String execute(ShoalException refusal) {
        NestedStatementRunner runner = invocation.getNestedStatementRunner();
        runner.disableAutocommit();
        Execution execution = invocation.newExecution();
        execution
                .coordinator()
                .run(
                        CHECK_PRIVILEGES + invocation.getStatement().text(),
                        invocation.getParameters(),
                        FormatCodes.TEXT,
                        RowSink.DISCARD,
                        AccessMode.READ);
        ShoalException finalRefusal = refusal.withReason(ShoalException.Reason.OTHER);
        // Any name may be that of a function, since t.f means f(t).
        List<String> functionNames = invocation.getStatement().tokens().stream()
                .filter(Token::isName)
                .map(Token::value)
                .distinct()
                .toList();
        Row owner = execution
                .coordinator()
                .join(AccessMode.READ)
                .queryRow(
                        "SELECT * FROM shoal.find_view_owner_role($1, $2, pg_catalog.current_schemas(false))",
                        relationNames,
                        functionNames);
        if (!isReadOnly || owner.nullable(0) == null) {
            throw finalRefusal;
        }
        RowSink sink = invocation.openResult();
        try (NestedResult result = runner.runWithSettings(
                Map.of(Settings.ROLE, owner.text(0), "search_path", owner.text(1)),
                () -> runner.execute(
                        invocation.getStatement().text(), invocation.getParameters(), invocation.getResultFormats()))) {
            result.readAllRows(sink);
            return result.getCommandTag();
        } catch (ShoalException e) {
            // The query also uses a relation that only the caller may read.
            throw e.is(SqlState.INSUFFICIENT_PRIVILEGE) ? finalRefusal : e;
        }
    }
}
