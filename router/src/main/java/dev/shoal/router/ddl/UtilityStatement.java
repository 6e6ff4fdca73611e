package dev.shoal.router.ddl;

import dev.shoal.router.admin.WorkerQueries;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.lexer.Token;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** A statement with all that it takes to run it on the coordinator. */
record UtilityStatement(
        Statement statement, List<ParameterValue> parameters, short[] formats, Execution execution, RowSink sink) {

    /** Runs it inside the transaction, and returns its command tag. */
    String run() {
        return names().stream().anyMatch(execution.statement().getCatalog()::isAdminName)
                ? runWithWorkerQueries()
                : runInto(sink);
    }

    /** As {@link #run}, for a statement whose admin functions and views may need what only the workers know. */
    String runWithWorkerQueries() {
        return WorkerQueries.answering(execution, sink, this::runInto);
    }

    private String runInto(RowSink rows) {
        return execution.coordinator().join(AccessMode.WRITE).run(statement.text(), parameters, formats, rows);
    }

    /** Runs it with no transaction of the router's around it. */
    String runOutsideTransaction() {
        return execution
                .nodes()
                .outsideTransaction(execution.nodes().getCoordinatorNode())
                .run(statement.text(), parameters, formats, sink);
    }

    /** Runs the workers' part. Only its errors are restated, so the coordinator's reach the client untouched. */
    static <T> T callOnWorkers(Supplier<T> part) {
        try {
            return part.get();
        } catch (ShoalException e) {
            throw WorkerErrors.translate(e);
        }
    }

    static void runOnWorkers(Runnable part) {
        callOnWorkers(() -> {
            part.run();
            return true;
        });
    }

    UtilityStatement withText(String text) {
        return new UtilityStatement(lex(text), parameters, formats, execution, sink);
    }

    UtilityStatement withSpanReplaced(Span span, String replacement) {
        return withText(statement.text().substring(0, span.start())
                + replacement
                + statement.text().substring(span.end()));
    }

    Statement lex(String text) {
        return StatementSplitter.single(
                text, execution.statement().planContext().standardConformingStrings());
    }

    Set<String> names() {
        return statement.tokens().stream()
                .filter(Token::isName)
                .map(Token::value)
                .collect(Collectors.toSet());
    }
}
