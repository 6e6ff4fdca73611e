package dev.shoal.router.transaction;

import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.Response;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Runs queries under an earlier snapshot inside a READ COMMITTED transaction, where each statement would take a new one.
 * A cursor keeps its snapshot, and a STABLE function that the cursor calls opens further cursors under that snapshot.
 * Such a query does not see later writes of its own transaction, cannot lock rows, and has no parallel plan.
 */
public final class SnapshotCursor {
    private static final String NAME = "shoal_snapshot";
    private static final String DECLARE = "DECLARE " + NAME + " NO SCROLL CURSOR FOR SELECT shoal.open_staged_query(n)"
            + " FROM (SELECT pg_catalog.generate_series(1, 2147483647)) calls (n)";

    private SnapshotCursor() {}

    static void queueOpen(Backend backend) {
        queueClose(backend);
        backend.queue(DECLARE);
    }

    /** Does nothing if there is no such cursor. */
    static void queueClose(Backend backend) {
        backend.pipeline().closePortal(NAME.getBytes(StandardCharsets.US_ASCII));
    }

    /**
     * Queues {@code query}, a plain SELECT. The response has the command tag of a FETCH.
     *
     * @param queueChecks queues what must run after the query has locked its tables, and before it returns rows
     */
    public static void queueQuery(
            Backend backend,
            Statement query,
            List<ParameterValue> parameters,
            short[] formats,
            Response response,
            Runnable queueChecks) {
        List<ParameterValue> arguments = new ArrayList<>(parameters);
        arguments.add(ParameterValue.text(0, buildFormatString(query), backend.charset()));
        backend.queue(
                buildStagingSql(query, parameters), arguments, FormatCodes.TEXT, null, new Response(RowSink.DISCARD));
        backend.queue("MOVE NEXT IN " + NAME);
        queueChecks.run();
        backend.queue("FETCH ALL FROM shoal_query", List.of(), formats, null, response);
        backend.queue("CLOSE shoal_query");
    }

    /** The query for {@code format()}, with a placeholder for each parameter. */
    private static String buildFormatString(Statement query) {
        StringBuilder format = new StringBuilder();
        int position = 0;
        for (Token token : query.tokens()) {
            if (token.kind() == Token.Kind.PARAMETER) {
                format.append(query.text().substring(position, token.start()).replace("%", "%%"))
                        .append("(%" + token.parameterNumber() + "$s)");
                position = token.end();
            }
        }
        return format.append(query.text().substring(position).replace("%", "%%"))
                .toString();
    }

    /** The server turns the parameters into literals, since it alone can read those in binary format. */
    private static String buildStagingSql(Statement query, List<ParameterValue> parameters) {
        String literals = IntStream.rangeClosed(1, parameters.size())
                .mapToObj(number -> buildLiteralSql(query, number, parameters.get(number - 1)))
                .collect(Collectors.joining(", "));
        return "SELECT pg_catalog.set_config('shoal.staged_query', pg_catalog.format($" + (parameters.size() + 1)
                + "::pg_catalog.text, VARIADIC ARRAY[" + literals + "]::pg_catalog.text[]), true) IS NULL";
    }

    private static String buildLiteralSql(Statement query, int number, ParameterValue parameter) {
        if (parameter.type() == 0 && !parameter.binary()) {
            return "pg_catalog.quote_nullable($" + number + "::pg_catalog.text)";
        }
        return "shoal.to_literal($" + number + (parameter.type() == 0 ? findArrayCast(query, number) : "") + ")";
    }

    /** A binary parameter without a type is a column of an intermediate result, which the query casts to an array. */
    private static String findArrayCast(Statement query, int number) {
        for (int i = 0; i < query.tokens().size(); i++) {
            Token token = query.tokens().get(i);
            if (token.kind() == Token.Kind.PARAMETER && token.parameterNumber() == number && query.is(i + 1, "::")) {
                for (int end = i + 2; end < query.tokens().size(); end++) {
                    if (query.is(end, "]")) {
                        return query.text(i + 1, end + 1);
                    }
                }
            }
        }
        throw new IllegalArgumentException("binary parameter $" + number + " has neither a type nor an array cast");
    }
}
