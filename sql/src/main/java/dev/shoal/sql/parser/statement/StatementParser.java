package dev.shoal.sql.parser.statement;

import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.ast.statement.ParsedStatement.AlterSystem;
import dev.shoal.sql.ast.statement.ParsedStatement.Call;
import dev.shoal.sql.ast.statement.ParsedStatement.Checkpoint;
import dev.shoal.sql.ast.statement.ParsedStatement.CreateTableAs;
import dev.shoal.sql.ast.statement.ParsedStatement.Discard;
import dev.shoal.sql.ast.statement.ParsedStatement.Do;
import dev.shoal.sql.ast.statement.ParsedStatement.Explain;
import dev.shoal.sql.ast.statement.ParsedStatement.Listen;
import dev.shoal.sql.ast.statement.ParsedStatement.Load;
import dev.shoal.sql.ast.statement.ParsedStatement.Malformed;
import dev.shoal.sql.ast.statement.ParsedStatement.Notify;
import dev.shoal.sql.ast.statement.ParsedStatement.QueryStatement;
import dev.shoal.sql.ast.statement.ParsedStatement.Unlisten;
import dev.shoal.sql.ast.statement.PreparedStatementCommand;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.TokenTree;
import dev.shoal.sql.parser.TokenStream;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The entry point for parsing a statement. */
public final class StatementParser {
    private static final Set<String> QUERY_KEYWORDS =
            Keywords.words("select with values table insert update delete merge");

    private StatementParser() {}

    /** Never fails: a syntax error gives {@link Malformed}, for which the coordinator supplies the error. */
    public static ParsedStatement parseStatement(Statement statement) {
        Token first = statement.tokens().getFirst();
        if (first.is("(") || Keywords.isIn(QUERY_KEYWORDS, first)) {
            return new QueryStatement(new Span(0, statement.text().length()));
        }
        try {
            return TokenStream.of(statement).whole(in -> in.at("copy") ? CopyParser.parse(statement, in) : parse(in));
        } catch (UnsupportedSyntaxException e) {
            return new Malformed();
        }
    }

    private static ParsedStatement parse(TokenStream in) {
        if (isAtQuery(in)) {
            return new QueryStatement(skipRemaining(in));
        }
        String keyword = in.peek(0) instanceof Token token && token.kind() == Token.Kind.WORD ? token.value() : "";
        return switch (keyword) {
            case "begin", "start", "commit", "end", "rollback", "abort", "savepoint", "release" ->
                TransactionParser.parse(in);
            case "set", "reset", "show" -> SettingParser.parse(in);
            case "declare", "fetch", "move", "close" -> CursorParser.parse(in);

            case "prepare" -> isString(in.peek(2)) ? TransactionParser.parse(in) : parsePrepare(in);
            case "execute" -> parseExecute(in);
            case "deallocate" -> parseDeallocate(in);
            case "explain" -> parseExplain(in);
            case "create" -> parseCreate(in);
            case "do" -> parseDo(in);
            case "discard" -> parseDiscard(in);
            default -> parseSimpleCommand(in);
        };
    }

    private static ParsedStatement parseSimpleCommand(TokenStream in) {
        if (in.accept("call")) {
            List<String> name = in.qualifiedName();
            return new Call(name, in.inside(StatementParser::splitAtCommas));
        } else if (in.accept("listen")) {
            return new Listen(readIdentifier(in));
        } else if (in.accept("unlisten")) {
            return new Unlisten(in.accept("*") ? null : readIdentifier(in));
        } else if (in.accept("notify")) {
            String channel = readIdentifier(in);
            if (in.accept(",")) {
                readString(in);
            }
            return new Notify(channel);
        } else if (in.accept("checkpoint")) {
            return new Checkpoint();
        } else if (in.accept("load")) {
            return new Load(readString(in).value());
        }
        if (in.at("alter", "system")) {
            skipRemaining(in);
            return new AlterSystem();
        }
        return SchemaParser.parse(in);
    }

    private static ParsedStatement parsePrepare(TokenStream in) {
        in.expect("prepare");
        String name = readIdentifier(in);
        List<Span> types = in.atParentheses(0) ? in.inside(StatementParser::splitAtCommas) : List.of();
        in.expect("as");
        return new PreparedStatementCommand.Prepare(name, types, readQuery(in));
    }

    private static PreparedStatementCommand.Execute parseExecute(TokenStream in) {
        int start = in.position();
        in.expect("execute");
        String name = readIdentifier(in);
        List<Span> arguments = List.of();
        if (in.atParentheses(0)) {
            arguments = in.inside(StatementParser::splitAtCommas);
            if (arguments.isEmpty()) {
                throw in.unexpected();
            }
        }
        return new PreparedStatementCommand.Execute(name, arguments, in.spanFrom(start));
    }

    private static ParsedStatement parseDeallocate(TokenStream in) {
        in.expect("deallocate");
        if (in.peek(1) != null) {
            in.expect("prepare");
        }
        return new PreparedStatementCommand.Deallocate(in.accept("all") ? null : readIdentifier(in));
    }

    private static ParsedStatement parseDiscard(TokenStream in) {
        in.expect("discard");
        for (Discard.Target target : Discard.Target.values()) {
            if (in.accept(target.name().toLowerCase(Locale.ROOT))) {
                return new Discard(target);
            }
        }
        in.expect("temp");
        return new Discard(Discard.Target.TEMPORARY);
    }

    private static ParsedStatement parseDo(TokenStream in) {
        in.expect("do");
        String language = null;
        Token body = null;
        while (!in.atEnd()) {
            if (language == null && in.accept("language")) {
                language = isString(in.peek(0)) ? readString(in).value() : in.name();
            } else if (body == null) {
                body = readString(in);
            } else {
                throw in.unexpected();
            }
        }
        if (body == null) {
            throw in.unexpected();
        }
        return new Do(Objects.requireNonNullElse(language, "plpgsql"), body.value(), Span.of(body));
    }

    private static ParsedStatement parseExplain(TokenStream in) {
        in.expect("explain");
        Map<String, String> options = new LinkedHashMap<>();
        if (in.atParentheses(0) && !isAtQuery(in)) {
            in.inside(list -> list.list(StatementParser::parseExplainOption))
                    .forEach(option -> options.put(option.getKey(), option.getValue()));
        } else {
            if (in.acceptAny("analyze", "analyse")) {
                options.put("analyze", "true");
            }
            if (in.accept("verbose")) {
                options.put("verbose", "true");
            }
        }
        if (in.at("explain") || in.atEnd()) {
            throw in.unexpected();
        }
        int start = in.position();
        ParsedStatement body = parse(in);
        return new Explain(Collections.unmodifiableMap(options), body, in.spanFrom(start));
    }

    private static Map.Entry<String, String> parseExplainOption(TokenStream in) {
        String name = in.name();
        StringBuilder value = new StringBuilder();
        while (!in.at(",") && in.peek(0) instanceof Token token) {
            value.append(token.value().toLowerCase(Locale.ROOT));
            in.next();
        }
        return Map.entry(name.equals("analyse") ? "analyze" : name, value.isEmpty() ? "true" : value.toString());
    }

    private static ParsedStatement parseCreate(TokenStream in) {
        int start = in.position();
        in.expect("create");
        in.acceptAny("global", "local");
        boolean temporary = in.acceptAny("temp", "temporary");
        in.accept("unlogged");
        if (in.accept("table")) {
            in.accept("if", "not", "exists");
            List<String> name = in.qualifiedName();
            while (!in.atEnd()) {
                if (in.next().is("as")) {
                    return parseCreateTableAs(
                            in,
                            temporary
                                    || (name.size() > 1
                                            && name.get(name.size() - 2).equals("pg_temp")),
                            name);
                }
            }
        }
        in.reset(start);
        return SchemaParser.parse(in);
    }

    private static ParsedStatement parseCreateTableAs(TokenStream in, boolean temporary, List<String> name) {
        int start = in.position();
        ParsedStatement query;
        if (in.at("execute")) {
            query = parseExecute(in);
        } else {
            do {
                in.next();
            } while (!in.atEnd() && !isAtDataClause(in));
            query = new QueryStatement(in.spanFrom(start));
        }
        Span querySpan = in.spanFrom(start);
        boolean withData = !in.accept("with", "no", "data");
        in.accept("with", "data");
        return new CreateTableAs(temporary, name, query, querySpan, withData);
    }

    private static boolean isAtDataClause(TokenStream in) {
        return (in.at("with", "data") && in.peek(2) == null) || (in.at("with", "no", "data") && in.peek(3) == null);
    }

    private static boolean isAtQuery(TokenStream in) {
        TokenTree first = in.peek(0);
        while (first instanceof TokenTree.Group group
                && group.round()
                && !group.children().isEmpty()) {
            first = group.children().getFirst();
        }
        return Keywords.isIn(QUERY_KEYWORDS, first);
    }

    /** Consumes a query that extends to the end of {@code in}. */
    static Span readQuery(TokenStream in) {
        if (!isAtQuery(in)) {
            throw in.unexpected();
        }
        return skipRemaining(in);
    }

    /** Consumes the rest of {@code in}, which must not be empty. */
    static Span skipRemaining(TokenStream in) {
        int start = in.position();
        do {
            in.next();
        } while (!in.atEnd());
        return in.spanFrom(start);
    }

    private static List<Span> splitAtCommas(TokenStream in) {
        return in.atEnd()
                ? List.of()
                : in.list(item -> {
                    int start = item.position();
                    do {
                        if (item.next().is(",")) {
                            throw item.unexpected();
                        }
                    } while (!item.atEnd() && !item.at(","));
                    return item.spanFrom(start);
                });
    }

    /** Reads a name that is not a reserved key word. */
    static String readIdentifier(TokenStream in) {
        if (!Keywords.isIdentifier(in.peek(0))) {
            throw in.unexpected();
        }
        return in.name();
    }

    static Token readString(TokenStream in) {
        if (!isString(in.peek(0))) {
            throw in.unexpected();
        }
        return (Token) in.next();
    }

    static boolean isString(@Nullable TokenTree syntax) {
        return syntax instanceof Token token && token.kind() == Token.Kind.STRING;
    }
}
