package dev.shoal.sql.parser.cluster;

import dev.shoal.sql.ast.cluster.SecurityLabelStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.TokenStream;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import java.util.List;
import java.util.Optional;

public final class SecurityLabelParser {
    private SecurityLabelParser() {}

    /** Returns empty for any other statement or form. */
    public static Optional<SecurityLabelStatement> parse(Statement statement) {
        if (!statement.startsWith("security", "label", "for")) {
            return Optional.empty();
        }
        try {
            TokenStream tokens = TokenStream.of(statement);
            tokens.expect("security", "label", "for");
            String provider = tokens.name();
            boolean isOnSchema = tokens.accept("on", "schema");
            if (!isOnSchema) {
                tokens.expect("on", "table");
            }
            List<String> name = tokens.qualifiedName();
            tokens.expect("is");
            return tokens.next() instanceof Token label && label.kind() == Token.Kind.STRING && tokens.atEnd()
                    ? Optional.of(new SecurityLabelStatement(provider, isOnSchema, name, label.value()))
                    : Optional.empty();
        } catch (UnsupportedSyntaxException e) {
            return Optional.empty();
        }
    }
}
