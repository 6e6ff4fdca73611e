package dev.shoal.router.routine.delegation;

import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.lexer.Token;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * A statement that is one call with constant arguments, with its literals replaced by parameters.
 *
 * @param literals the tokens that follow the statement's own parameters, in order
 */
record CallShape(String sql, int parameterCount, List<Token> literals) {
    private static final Set<String> ARGUMENT_WORDS =
            Keywords.words("( ) [ ] , - :: => := array null true false variadic");

    static Optional<CallShape> of(Statement statement, int parameterCount) {
        int name = statement.startsWith("select", "*", "from")
                ? 3
                : statement.is(0, "call") || statement.is(0, "select") ? 1 : -1;
        int opener = statement.is(name + 1, ".") ? name + 3 : name + 1;
        List<Token> tokens = statement.tokens();
        if (name < 0 || !statement.is(opener, "(")) {
            return Optional.empty();
        }
        TextSplicer sql = new TextSplicer(statement.text());
        List<Token> literals = new ArrayList<>();
        int end = opener + 1;
        for (int depth = 1; depth > 0 && end < tokens.size(); end++) {
            Token token = tokens.get(end);
            depth += token.is("(") ? 1 : token.is(")") ? -1 : 0;
            boolean isTypeName = statement.is(end - 1, "::") && token.isName();
            if (token.kind() == Token.Kind.STRING
                    || token.kind() == Token.Kind.INTEGER
                    || (token.kind() == Token.Kind.NUMBER && token.value().contains("."))) {
                literals.add(token);
                sql.replace(Span.of(token), "$" + (parameterCount + literals.size()));
            } else if (isTypeName
                    ? statement.is(end + 1, "(") || token.value().startsWith("reg")
                    : token.kind() != Token.Kind.PARAMETER
                            && !(ARGUMENT_WORDS.contains(token.value()) && token.is(token.value()))
                            && !statement.is(end + 1, "=>")) {
                return Optional.empty();
            }
        }
        boolean hasOnlyAlias = end == tokens.size() || (end + 2 == tokens.size() && statement.is(end, "as"));
        return hasOnlyAlias ? Optional.of(new CallShape(sql.render(), parameterCount, literals)) : Optional.empty();
    }

    /** Returns the statement's parameters followed by the literals, with the types that PostgreSQL gives to literals. */
    List<ParameterValue> bind(List<ParameterValue> parameters, Charset charset) {
        List<ParameterValue> values = new ArrayList<>(parameters);
        for (Token literal : literals) {
            int type = literal.kind() == Token.Kind.STRING ? 0 : DataType.NUMERIC_OID;
            if (literal.kind() == Token.Kind.INTEGER && literal.value().length() < 19) {
                type = Long.parseLong(literal.value()) <= Integer.MAX_VALUE ? DataType.INT4.oid() : DataType.INT8.oid();
            }
            values.add(ParameterValue.text(type, literal.value(), charset));
        }
        return values;
    }
}
