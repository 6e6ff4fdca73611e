package dev.shoal.sql.parser.cluster;

import dev.shoal.sql.ast.cluster.ExtensionStatement;
import dev.shoal.sql.ast.cluster.ExtensionStatement.Action;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.TokenStream;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import java.util.Optional;

public final class ExtensionStatementParser {
    private ExtensionStatementParser() {}

    /** Returns empty for any other statement, for one that names several extensions, and for a syntax error. */
    public static Optional<ExtensionStatement> parse(Statement statement) {
        if (!statement.is(1, "extension") && !statement.startsWith("comment", "on", "extension")) {
            return Optional.empty();
        }
        try {
            TokenStream tokens = TokenStream.of(statement);
            Action action = parseAction(tokens);
            boolean isConditional = action == Action.CREATE
                    ? tokens.accept("if", "not", "exists")
                    : action == Action.DROP && tokens.accept("if", "exists");
            String name = tokens.name();
            return tokens.at(",") ? Optional.empty() : Optional.of(new ExtensionStatement(action, name, isConditional));
        } catch (UnsupportedSyntaxException e) {
            return Optional.empty();
        }
    }

    private static Action parseAction(TokenStream tokens) {
        if (tokens.accept("create", "extension")) {
            return Action.CREATE;
        }
        if (tokens.accept("alter", "extension")) {
            return Action.ALTER;
        }
        if (tokens.accept("drop", "extension")) {
            return Action.DROP;
        }
        tokens.expect("comment", "on", "extension");
        return Action.COMMENT;
    }
}
