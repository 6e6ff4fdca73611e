package dev.shoal.router.transaction.clock;

import dev.shoal.sql.Quote;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.lexer.Token;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Replaces the readings of the transaction's time in a statement for the coordinator by a given time. Each becomes a call
 * of the function of the same name in schema {@code shoal}, which keeps the name of its result column.
 */
public final class ClockCallRewriter {
    private static final Set<String> FUNCTIONS = Set.of("now", "transaction_timestamp");
    private static final Map<String, String> TYPES_BY_KEYWORD = Map.of(
            "current_timestamp", "timestamptz",
            "localtimestamp", "timestamp",
            "current_date", "date",
            "current_time", "timetz",
            "localtime", "time");

    private ClockCallRewriter() {}

    /** @param time the text of a {@code timestamptz} */
    public static String rewrite(Statement statement, String time) {
        TextSplicer splicer = new TextSplicer(statement.text());
        List<Token> tokens = statement.tokens();
        for (int i = 0; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            boolean isQualified = statement.is(i - 1, ".");
            if (token.isName()
                    && FUNCTIONS.contains(token.value())
                    && statement.is(i + 1, "(")
                    && statement.is(i + 2, ")")) {
                if (!isQualified || tokens.get(i - 2).value().equals("pg_catalog")) {
                    int start = tokens.get(isQualified ? i - 2 : i).start();
                    splicer.replace(new Span(start, tokens.get(i + 2).end()), buildCall(token, time));
                }
            } else if (token.kind() == Token.Kind.WORD
                    && TYPES_BY_KEYWORD.containsKey(token.value())
                    && !isQualified
                    && !statement.is(i - 1, "as")) {
                int end = statement.is(i + 1, "(") && statement.is(i + 3, ")") ? i + 4 : i + 1;
                splicer.replace(
                        new Span(token.start(), tokens.get(end - 1).end()),
                        "CAST(" + buildCall(token, time) + " AS pg_catalog." + TYPES_BY_KEYWORD.get(token.value())
                                + statement.text(i + 1, end) + ")");
            }
        }
        return splicer.render();
    }

    private static String buildCall(Token name, String time) {
        return "shoal.\"" + name.value() + "\"(" + Quote.literal(time) + ")";
    }
}
