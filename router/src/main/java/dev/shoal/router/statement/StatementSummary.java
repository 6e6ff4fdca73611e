package dev.shoal.router.statement;

import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Operation;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.ast.statement.SchemaStatement;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import dev.shoal.sql.parser.WriteParser;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a statement names and does, as far as its text shows. It is derived from the syntax tree. For a statement without one,
 * every identifier counts as a relation, and every key word as its most consequential use.
 *
 * @param relationNames without schemas
 * @param functionNames without schemas; includes operators, and key words such as CURRENT_DATE
 * @param locksRows whether it locks existing rows, so that two such statements can deadlock
 * @param settingCalls the calls of {@code set_config} and {@code current_setting}
 */
public record StatementSummary(
        Set<String> relationNames,
        Set<String> functionNames,
        boolean writes,
        boolean locksRows,
        boolean createsTable,
        boolean createsTemporaryObject,
        List<SettingCall> settingCalls) {
    /** The tree of a longer statement, typically a bulk INSERT, would cost more time and memory than its precision is worth. */
    static final int MAX_PARSED_TOKEN_COUNT = 2000;

    private static final StatementSummary EMPTY = new Builder().build();

    public static StatementSummary of(Statement statement, ParsedStatement parsed) {
        Builder builder = new Builder();
        switch (parsed) {
            case ParsedStatement.QueryStatement query -> builder.addQuery(statement, query.span());
            case CursorStatement.Declare declare -> builder.addQuery(statement, declare.query());
            case ParsedStatement.Explain explain -> {
                return of(statement, explain.body());
            }
            case ParsedStatement.CreateTableAs create -> {
                builder.createsTable = true;
                builder.createsTemporaryObject = create.temporary();
                builder.relationNames.add(create.name().getLast());
                if (create.query() instanceof ParsedStatement.QueryStatement query) {
                    builder.addQuery(statement, query.span());
                }
            }
            case SchemaStatement schema -> {
                builder.createsTemporaryObject =
                        schema instanceof SchemaStatement.ObjectDefinition definition && definition.temporary();
                builder.addTokens(statement);
            }
            case ParsedStatement.Call call -> builder.addTokens(statement);
            case CopyStatement copy -> {
                builder.writes = copy.load();
                builder.addTokens(statement);
            }
            default -> {
                return EMPTY;
            }
        }
        return builder.build();
    }

    /** Returns null if the query is too long, or uses syntax that the parser does not support. */
    public static @Nullable SyntaxNode parseQuery(Statement query) {
        try {
            return query.tokens().size() > MAX_PARSED_TOKEN_COUNT ? null : WriteParser.parseWriteOrQuery(query);
        } catch (UnsupportedSyntaxException | StackOverflowError e) {
            return null;
        }
    }

    private static final class Builder {
        private static final Set<String> MODIFYING_KEYWORDS = Keywords.words("update delete merge conflict");

        final Set<String> relationNames = new HashSet<>();
        final Set<String> functionNames = new HashSet<>();
        final List<SettingCall> settingCalls = new ArrayList<>();
        boolean writes;
        boolean locksRows;
        boolean createsTable;
        boolean createsTemporaryObject;

        void addQuery(Statement statement, Span span) {
            Statement query =
                    span.start() == 0 && span.end() == statement.text().length() ? statement : statement.slice(span);
            SyntaxNode tree = parseQuery(query);
            if (tree == null) {
                addTokens(query);
                return;
            }
            List<Span> ctes = new ArrayList<>();
            tree.walk(node -> {
                addNode(node, ctes);
                return true;
            });
        }

        private void addNode(SyntaxNode node, List<Span> ctes) {
            switch (node) {
                case FromItem.Table table -> relationNames.add(table.name().getLast());
                case Query.Cte cte -> ctes.add(cte.span());
                case Query.Lock lock -> locksRows = true;
                case Operation operation -> functionNames.add(operation.operator());
                case FunctionCall call -> {
                    functionNames.add(call.getSimpleName());
                    SettingCall.of(call, ctes.stream().anyMatch(cte -> cte.contains(call.span())))
                            .ifPresent(settingCalls::add);
                }
                case Select.Into into -> {
                    createsTable = true;
                    createsTemporaryObject |= into.persistence().equalsIgnoreCase("temporary")
                            || into.name().contains("pg_temp");
                }
                case WriteStatement write -> {
                    writes = true;
                    locksRows |= !(write.body() instanceof WriteStatement.Insert insert) || insert.onConflict() != null;
                }
                default -> {}
            }
        }

        void addTokens(Statement statement) {
            List<Token> tokens = statement.tokens();
            for (int i = 0; i < tokens.size(); i++) {
                Token token = tokens.get(i);
                if (!token.isName()) {
                    continue;
                }
                relationNames.add(token.value());
                if (statement.is(i + 1, "(") || Keywords.isValueFunction(token)) {
                    functionNames.add(token.value());
                    SettingCall.ofTokens(statement, i).ifPresent(settingCalls::add);
                }
                boolean isLockingClause = statement.is(i - 1, "for") || statement.is(i - 1, "key");
                writes |= token.is("insert") || (Keywords.isIn(MODIFYING_KEYWORDS, token) && !isLockingClause);
                locksRows |= Keywords.isIn(MODIFYING_KEYWORDS, token) || (token.is("share") && isLockingClause);
                if (token.is("into") && !statement.is(i - 1, "insert") && !statement.is(i - 1, "merge")) {
                    createsTable = true;
                    createsTemporaryObject |= Stream.of("temp", "temporary", "local", "global", "pg_temp")
                            .anyMatch(tokens.get(Math.min(i + 1, tokens.size() - 1))::is);
                }
            }
        }

        StatementSummary build() {
            return new StatementSummary(
                    relationNames,
                    functionNames,
                    writes,
                    locksRows,
                    createsTable,
                    createsTemporaryObject,
                    List.copyOf(settingCalls));
        }
    }
}
