package dev.shoal.router.executor.handler;

import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.sql.lexer.Statement;
import java.util.List;

/** One attempt to execute a matched statement. */
public interface StatementInvocation {
    /** The compiled text, in which literals may have been replaced by parameters. */
    Statement getStatement();

    List<ParameterValue> getParameters();

    short[] getResultFormats();

    /** Returns the sink for rows of the shape that the coordinator describes for the statement. */
    RowSink openResult();

    RowSink openResult(StatementDescription description);

    /** Returns an execution in the session's current transaction. */
    Execution newExecution();

    /** As {@link #newExecution}, for tasks that are known to leave no session state, whatever the statement's text suggests. */
    Execution newPlainExecution();

    NestedStatementRunner getNestedStatementRunner();

    /** Executes the statement as if no handler had matched it, and returns the command tag. */
    String executeDefault();
}
