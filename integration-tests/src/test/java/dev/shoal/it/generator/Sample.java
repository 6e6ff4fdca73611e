package dev.shoal.it.generator;

import dev.shoal.it.fixture.SqlCase;
import dev.shoal.it.fixture.StatementResult;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A statement with its placeholders filled. */
record Sample(String sql, List<Object> parameters) {
    private static final Pattern PLACEHOLDER = Pattern.compile("<([A-Z]+)>");

    Sample(String sql) {
        this(sql, List.of());
    }

    static Sample of(String template, RandomSource random, boolean asParameters) {
        List<Object> parameters = new ArrayList<>();
        String sql = PLACEHOLDER.matcher(template).replaceAll(placeholder -> {
            Type type = Type.valueOf(placeholder.group(1));
            Object value = type.pickValue(random);
            if (asParameters) {
                parameters.add(value);
                return type == Type.DATE ? "?::date" : "?";
            }
            return Matcher.quoteReplacement(type.toLiteral(value));
        });
        return new Sample(sql, parameters);
    }

    Sample toExplain() {
        return new Sample("EXPLAIN " + sql, parameters);
    }

    StatementResult execute(Connection connection) {
        return StatementResult.executeStatement(SqlCase.split(sql).getFirst(), connection, parameters.toArray());
    }

    @Override
    public String toString() {
        return parameters.isEmpty() ? sql : sql + " -- with " + parameters;
    }
}
