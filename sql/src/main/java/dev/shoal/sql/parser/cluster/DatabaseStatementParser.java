package dev.shoal.sql.parser.cluster;

import dev.shoal.sql.ast.cluster.DatabaseStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.TokenStream;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import java.util.Optional;

public final class DatabaseStatementParser {
    private static final String DEFAULT_TEMPLATE = "template1";

    private DatabaseStatementParser() {}

    /** Returns empty for any other statement, and for one with a syntax error, which the coordinator then reports. */
    public static Optional<DatabaseStatement> parse(Statement statement) {
        if (!statement.is(1, "database")) {
            return Optional.empty();
        }
        try {
            TokenStream tokens = TokenStream.of(statement);
            if (tokens.accept("create", "database")) {
                return Optional.of(new DatabaseStatement.Create(tokens.name(), parseTemplate(tokens)));
            }
            if (tokens.accept("drop", "database")) {
                tokens.accept("if", "exists");
                return Optional.of(new DatabaseStatement.Drop(tokens.name()));
            }
            tokens.expect("alter", "database");
            String name = tokens.name();
            return tokens.at("set") || tokens.at("reset")
                    ? Optional.empty()
                    : Optional.of(new DatabaseStatement.Alter(name, tokens.at("refresh")));
        } catch (UnsupportedSyntaxException e) {
            return Optional.empty();
        }
    }

    /** Reads the options, each of the form {@code name [=] value}. */
    private static String parseTemplate(TokenStream tokens) {
        String template = DEFAULT_TEMPLATE;
        tokens.accept("with");
        while (!tokens.atEnd()) {
            String option = tokens.accept("connection", "limit") ? "connection_limit" : tokens.name();
            tokens.accept("=");
            tokens.acceptAny("-", "+");
            if (tokens.next() instanceof Token value && option.equals("template") && !value.is("default")) {
                template = value.value();
            }
        }
        return template;
    }
}
