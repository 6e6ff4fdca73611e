package dev.shoal.sql.ast.statement;

import dev.shoal.sql.lexer.Span;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** PREPARE, EXECUTE and DEALLOCATE. */
public sealed interface PreparedStatementCommand extends ParsedStatement {
    record Prepare(String name, List<Span> parameterTypes, Span query) implements PreparedStatementCommand {}

    /** @param span from the key word to the end of the arguments */
    record Execute(String name, List<Span> arguments, Span span) implements PreparedStatementCommand {}

    /** @param name null for ALL */
    record Deallocate(@Nullable String name) implements PreparedStatementCommand {}
}
