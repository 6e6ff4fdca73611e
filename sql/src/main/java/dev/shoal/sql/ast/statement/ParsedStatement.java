package dev.shoal.sql.ast.statement;

import dev.shoal.sql.lexer.Span;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The root of a statement's syntax tree. The coordinator validates everything that the tree leaves as a span. */
public sealed interface ParsedStatement
        permits CopyStatement,
                CursorStatement,
                PreparedStatementCommand,
                SettingStatement,
                TransactionStatement,
                ParsedStatement.QueryStatement,
                ParsedStatement.Explain,
                ParsedStatement.CreateTableAs,
                ParsedStatement.Call,
                ParsedStatement.Do,
                ParsedStatement.Listen,
                ParsedStatement.Unlisten,
                ParsedStatement.Notify,
                ParsedStatement.Discard,
                ParsedStatement.Checkpoint,
                ParsedStatement.Load,
                ParsedStatement.AlterSystem,
                SchemaStatement,
                ParsedStatement.Malformed {

    /** SELECT, VALUES, TABLE, INSERT, UPDATE, DELETE or MERGE. Its clauses are parsed on demand, so a cached plan needs no parse. */
    record QueryStatement(Span span) implements ParsedStatement {}

    /** @param options by lower-case name, in order; an option without an argument has the value {@code true} */
    record Explain(Map<String, String> options, ParsedStatement body, Span bodySpan) implements ParsedStatement {}

    /** @param query a {@link QueryStatement} or a {@link PreparedStatementCommand.Execute} */
    record CreateTableAs(boolean temporary, List<String> name, ParsedStatement query, Span querySpan, boolean withData)
            implements ParsedStatement {}

    /** @param arguments each with its parameter name, if it is in named notation */
    record Call(List<String> name, List<Span> arguments) implements ParsedStatement {}

    /** @param bodySpan the string literal that holds {@code body} */
    record Do(String language, String body, Span bodySpan) implements ParsedStatement {}

    record Listen(String channel) implements ParsedStatement {}

    /** @param channel null for {@code *} */
    record Unlisten(@Nullable String channel) implements ParsedStatement {}

    record Notify(String channel) implements ParsedStatement {}

    record Discard(Target target) implements ParsedStatement {
        public enum Target {
            ALL,
            PLANS,
            SEQUENCES,
            TEMPORARY
        }
    }

    record Checkpoint() implements ParsedStatement {}

    record Load(String library) implements ParsedStatement {}

    record AlterSystem() implements ParsedStatement {}

    /** A statement that starts as one of the other types does, but does not follow its grammar. */
    record Malformed() implements ParsedStatement {}
}
