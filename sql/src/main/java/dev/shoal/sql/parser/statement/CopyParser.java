package dev.shoal.sql.parser.statement;

import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.ast.statement.CopyStatement.Option;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.TokenStream;
import java.util.ArrayList;
import java.util.List;

/** Parses COPY, and converts the options of the pre-9.0 syntax to those of the current one. */
final class CopyParser {
    private final Statement statement;
    private final List<Option> options = new ArrayList<>();

    private CopyParser(Statement statement) {
        this.statement = statement;
    }

    static CopyStatement parse(Statement statement, TokenStream in) {
        return new CopyParser(statement).parseCopy(in);
    }

    private CopyStatement parseCopy(TokenStream in) {
        in.expect("copy");
        CopyStatement.Source source = in.atParentheses(0)
                ? new CopyStatement.Query(statement.text(in.inside(StatementParser::skipRemaining)))
                : parseTable(in);
        boolean load = source instanceof CopyStatement.Table && in.accept("from");
        if (!load) {
            in.expect("to");
        }
        int fileStart = in.position();
        in.accept("program");
        String file = null;
        if (!in.acceptAny("stdin", "stdout")) {
            StatementParser.readString(in);
            file = statement.text(in.spanFrom(fileStart));
        }
        if (in.accept("using", "delimiters") || in.accept("delimiters")) {
            addStringOption(in, "delimiter");
        }
        in.accept("with");
        if (in.atParentheses(0)) {
            options.addAll(in.inside(list -> list.list(this::parseOption)));
        }
        while (!in.atEnd() && !in.at("where")) {
            parseLegacyOption(in);
        }
        Statement condition = in.accept("where") ? statement.slice(StatementParser.skipRemaining(in)) : null;
        return new CopyStatement(source, load, file, List.copyOf(options), condition);
    }

    private CopyStatement.Table parseTable(TokenStream in) {
        if (in.accept("binary")) {
            addFormatOption("binary");
        }
        List<String> name = in.qualifiedName();
        List<String> columns = in.atParentheses(0) ? in.inside(list -> list.list(TokenStream::name)) : List.of();
        return new CopyStatement.Table(name, columns);
    }

    private Option parseOption(TokenStream in) {
        String name = in.name();
        int start = in.position();
        List<String> values = new ArrayList<>();
        if (in.atParentheses(0)) {
            values.addAll(in.inside(list -> list.list(CopyParser::readTokenValue)));
        }
        while (!in.atEnd() && !in.at(",")) {
            if (!in.accept("+")) {
                values.add(readTokenValue(in));
            }
        }
        return new Option(name, in.position() == start ? "" : statement.text(in.spanFrom(start)), List.copyOf(values));
    }

    private void parseLegacyOption(TokenStream in) {
        String keyword = in.name();
        switch (keyword) {
            case "binary", "csv" -> addFormatOption(keyword);
            case "freeze", "header" -> options.add(new Option(keyword, "", List.of()));
            case "delimiter", "null", "quote", "escape", "encoding" -> addStringOption(in, keyword);
            case "force" -> addForceOption(in, "force_" + (in.accept("not") ? "not_" : "") + in.name());
            default -> throw in.unexpected();
        }
    }

    private void addFormatOption(String format) {
        options.add(new Option("format", Quote.literal(format), List.of(format)));
    }

    private void addStringOption(TokenStream in, String name) {
        in.accept("as");
        Token value = StatementParser.readString(in);
        options.add(new Option(name, statement.text(Span.of(value)), List.of(value.value())));
    }

    private void addForceOption(TokenStream in, String name) {
        int start = in.position();
        if (in.accept("*")) {
            options.add(new Option(name, "*", List.of("*")));
        } else {
            List<String> columns = in.list(TokenStream::name);
            options.add(new Option(name, "(" + statement.text(in.spanFrom(start)) + ")", columns));
        }
    }

    private static String readTokenValue(TokenStream in) {
        if (!(in.next() instanceof Token token)) {
            throw in.unexpected();
        }
        return token.value();
    }
}
