package dev.shoal.sql.parser.statement;

import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.ast.statement.CursorStatement.Fetch;
import dev.shoal.sql.ast.statement.CursorStatement.Fetch.Direction;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.TokenStream;
import java.util.Locale;

/** Parses DECLARE, FETCH, MOVE and CLOSE. */
final class CursorParser {
    private CursorParser() {}

    static CursorStatement parse(TokenStream in) {
        if (in.accept("declare")) {
            return parseDeclare(in);
        } else if (in.accept("close")) {
            return new CursorStatement.Close(in.accept("all") ? null : StatementParser.readIdentifier(in));
        }
        return parseFetch(in, in.next().is("move"));
    }

    private static CursorStatement parseDeclare(TokenStream in) {
        String name = StatementParser.readIdentifier(in);
        Boolean scroll = null;
        while (!in.at("cursor")) {
            if (in.accept("scroll")) {
                scroll = true;
            } else if (in.accept("no", "scroll")) {
                scroll = false;
            } else if (!in.acceptAny("binary", "asensitive", "insensitive")) {
                throw in.unexpected();
            }
        }
        Span cursorKeyword = Span.of(in.next());
        boolean withHold = !in.accept("without", "hold") && in.accept("with", "hold");
        in.expect("for");
        return new CursorStatement.Declare(name, scroll, withHold, cursorKeyword, StatementParser.readQuery(in));
    }

    private static CursorStatement parseFetch(TokenStream in, boolean move) {
        Direction direction = Direction.FORWARD;
        long count = 1;
        // The directions are not reserved: a sole word is the name of the cursor.
        if (in.peek(1) != null && !in.accept("next")) {
            if (in.accept("prior")) {
                direction = Direction.BACKWARD;
            } else if (in.at("first") || in.at("last")) {
                direction = Direction.ABSOLUTE;
                count = in.next().is("first") ? 1 : -1;
            } else if (in.at("absolute") || in.at("relative")) {
                direction = in.next().is("absolute") ? Direction.ABSOLUTE : Direction.RELATIVE;
                count = readSignedInteger(in);
            } else {
                direction = !in.accept("forward") && in.accept("backward") ? Direction.BACKWARD : Direction.FORWARD;
                if (in.accept("all")) {
                    count = Fetch.ALL;
                } else if (in.peek(0) instanceof Token token && !token.isName()) {
                    count = readSignedInteger(in);
                }
            }
        }
        in.acceptAny("from", "in");
        return new Fetch(StatementParser.readIdentifier(in), move, direction, count);
    }

    /** Accepts the separators and radix prefixes of PostgreSQL 16. */
    private static long readSignedInteger(TokenStream in) {
        int sign = !in.accept("+") && in.accept("-") ? -1 : 1;
        if (!(in.next() instanceof Token token)
                || (token.kind() != Token.Kind.INTEGER && token.kind() != Token.Kind.NUMBER)) {
            throw in.unexpected();
        }
        String digits = token.value().replace("_", "").toLowerCase(Locale.ROOT);
        int radix = digits.startsWith("0x") ? 16 : digits.startsWith("0o") ? 8 : digits.startsWith("0b") ? 2 : 10;
        try {
            return (long) sign * Integer.parseInt(radix == 10 ? digits : digits.substring(2), radix);
        } catch (NumberFormatException e) {
            throw in.unexpected();
        }
    }
}
