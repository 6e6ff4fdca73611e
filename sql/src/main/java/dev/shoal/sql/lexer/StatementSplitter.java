package dev.shoal.sql.lexer;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Splits SQL text into statements where PostgreSQL would. */
public final class StatementSplitter {
    /** How deep brackets may nest. It bounds the recursion of everything that walks a statement. */
    public static final int MAX_NESTING = 1000;

    private StatementSplitter() {}

    /**
     * The statements of a query string, without the empty ones.
     *
     * @throws ShoalException 42601 for a lexical error, 54001 for brackets nested deeper than {@link #MAX_NESTING}
     */
    public static List<Statement> split(String sql, boolean standardConformingStrings) {
        Lexer scanner = new Lexer(sql, standardConformingStrings);
        List<Statement> statements = new ArrayList<>(1);
        while (scanner.startStatement()) {
            List<Token> tokens = readStatement(scanner);
            if (!tokens.isEmpty()) {
                int start = scanner.getStatementStart();
                String text = sql.substring(start, start + tokens.getLast().end());
                statements.add(new Statement(text, Collections.unmodifiableList(tokens), start));
            }
        }
        return statements;
    }

    /** Reads text that holds exactly one statement or expression, such as a view's definition. */
    public static Statement single(String sql, boolean standardConformingStrings) {
        List<Statement> statements = split(sql, standardConformingStrings);
        if (statements.size() != 1) {
            throw ShoalException.of(SqlState.SYNTAX_ERROR, "expected one statement, found " + statements.size());
        }
        return statements.getFirst();
    }

    /** A semicolon ends a statement unless it is in brackets (CREATE RULE) or in a BEGIN ATOMIC body. */
    private static List<Token> readStatement(Lexer scanner) {
        List<Token> tokens = new ArrayList<>();
        int brackets = 0;
        boolean inBody = false;
        Token previous = null;
        for (Token token = scanner.next(); token != null; token = scanner.next()) {
            if (token.kind() == Token.Kind.PUNCTUATION) {
                if (token.is(";") && brackets <= 0 && !inBody) {
                    break;
                } else if (token.is(")") || token.is("]")) {
                    brackets--;
                } else if ((token.is("(") || token.is("[")) && ++brackets > MAX_NESTING) {
                    throw ShoalException.of(
                            SqlState.STATEMENT_TOO_COMPLEX,
                            "statement is nested more than " + MAX_NESTING + " levels deep");
                }
            } else if (brackets == 0) {
                inBody = inBody ? !endsBody(previous, token) : startsBody(tokens, token);
            }
            tokens.add(token);
            previous = token;
        }
        return tokens;
    }

    private static boolean startsBody(List<Token> before, Token token) {
        if (!token.is("atomic")
                || before.size() < 4
                || !before.getLast().is("begin")
                || !before.getFirst().is("create")) {
            return false;
        }
        Token what = before.get(before.get(1).is("or") ? 3 : 1);
        return what.is("function") || what.is("procedure");
    }

    /** Each statement of a body ends in a semicolon, which tells the body's END from that of a CASE. */
    private static boolean endsBody(@Nullable Token previous, Token token) {
        return token.is("end") && previous != null && (previous.is(";") || previous.is("atomic"));
    }
}
