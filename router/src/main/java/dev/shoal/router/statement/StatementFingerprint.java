package dev.shoal.router.statement;

import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.util.List;

/** Equal for statements whose tokens differ only in the values of literals, and which therefore have the same tree structure. */
record StatementFingerprint(Statement statement) {
    @Override
    public boolean equals(Object other) {
        List<Token> tokens = statement.tokens();
        if (!(other instanceof StatementFingerprint fingerprint)
                || fingerprint.statement.tokens().size() != tokens.size()) {
            return false;
        }
        for (int i = 0; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            Token otherToken = fingerprint.statement.tokens().get(i);
            if (token.kind() != otherToken.kind()
                    || !(isLiteral(token) || token.value().equals(otherToken.value()))) {
                return false;
            }
        }
        return true;
    }

    @Override
    public int hashCode() {
        int hash = 0;
        for (Token token : statement.tokens()) {
            hash = 31 * hash + (isLiteral(token) ? 0 : token.value().hashCode());
        }
        return hash;
    }

    static boolean isLiteral(Token token) {
        return token.kind() == Token.Kind.STRING
                || token.kind() == Token.Kind.INTEGER
                || token.kind() == Token.Kind.NUMBER;
    }
}
