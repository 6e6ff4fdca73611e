package dev.shoal.router.statement;

import dev.shoal.router.backend.Settings;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A call of {@code set_config} or {@code current_setting}.
 *
 * @param nameArgument a string literal or a parameter; null if the name is computed
 * @param local the third argument of {@code set_config}; null if it is not a constant
 * @param inCte whether the call is in a WITH clause
 */
public record SettingCall(
        boolean writes,
        @Nullable Token nameArgument,
        @Nullable Boolean local,
        boolean inCte) {
    private static final String WRITE_FUNCTION = "set_config";
    private static final String READ_FUNCTION = "current_setting";

    static Optional<SettingCall> of(FunctionCall call, boolean inCte) {
        boolean writes = call.getSimpleName().equals(WRITE_FUNCTION);
        List<Expression> arguments = call.arguments();
        if ((!writes && !call.getSimpleName().equals(READ_FUNCTION)) || arguments.isEmpty()) {
            return Optional.empty();
        }
        Token name =
                switch (removeCasts(arguments.getFirst())) {
                    case Expression.Literal literal when literal.token().kind() == Token.Kind.STRING -> literal.token();
                    case Expression.Parameter(Span span, int number) ->
                        new Token(Token.Kind.PARAMETER, span.start(), span.end(), Integer.toString(number));
                    default -> null;
                };
        Boolean local = null;
        if (removeCasts(arguments.getLast()) instanceof Expression.Literal(Span span, Token flag)
                && (flag.is("true") || flag.is("false"))) {
            local = flag.is("true");
        }
        return Optional.of(new SettingCall(writes, name, local, inCte));
    }

    /** Reads a call in a statement that has no syntax tree. The function's name is the token at {@code index}. */
    static Optional<SettingCall> ofTokens(Statement statement, int index) {
        String function = statement.tokens().get(index).value();
        if (!function.equals(WRITE_FUNCTION) && !function.equals(READ_FUNCTION)) {
            return Optional.empty();
        }
        Token name = statement.is(index + 3, ",") || statement.is(index + 3, ")")
                ? statement.tokens().get(index + 2)
                : null;
        boolean isConstant = name != null && (name.kind() == Token.Kind.STRING || name.kind() == Token.Kind.PARAMETER);
        return Optional.of(new SettingCall(function.equals(WRITE_FUNCTION), isConstant ? name : null, null, false));
    }

    private static Expression removeCasts(Expression expression) {
        Expression operand = expression.unwrap();
        while (operand instanceof Expression.Cast cast && !cast.type().hasModifier()) {
            operand = cast.operand().unwrap();
        }
        return operand;
    }

    /** Returns the setting's name in lower case, or null if it is computed. */
    public @Nullable String resolveName(List<ParameterValue> parameters, Charset charset) {
        if (nameArgument == null) {
            return null;
        }
        if (nameArgument.kind() == Token.Kind.STRING) {
            return Settings.normalize(nameArgument.value());
        }
        int number = nameArgument.parameterNumber();
        ParameterValue value = number >= 1 && number <= parameters.size() ? parameters.get(number - 1) : null;
        return value == null || value.bytes() == null
                ? null
                : Settings.normalize(new String(value.bytes(), value.offset(), value.length(), charset));
    }
}
