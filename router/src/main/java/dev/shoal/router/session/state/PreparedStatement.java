package dev.shoal.router.session.state;

import dev.shoal.router.executor.nested.NestedStatement;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.statement.CompiledStatement;
import dev.shoal.router.statement.PlanCache;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A statement that a client has sent, in either protocol, with its last compilation. */
public final class PreparedStatement implements NestedStatement {
    private static final int MAX_PARAMETER_COUNT = 0xffff;

    /** Null for an empty string. */
    public final @Nullable Statement statement;

    /** Null for an empty string. */
    public final @Nullable ParsedStatement parsed;

    /** Whether it has a name, and so is likely to run again. */
    public final boolean named;

    /** As the client gave them, and once described as the server resolved them. */
    public int[] types;

    /** The result type that was reported to the client, and that must not change. */
    private @Nullable StatementDescription reportedDescription;

    public @Nullable CompiledStatement compiled;

    /** The values of the literals that were replaced by parameters; null if none was. */
    public @Nullable List<ParameterValue> constants;

    /** The cache and the settings under which the compilation is valid. */
    @Nullable
    PlanCache planCache;

    @Nullable
    String compiledSettings;

    boolean analysisDeferred;

    public PreparedStatement(@Nullable Statement statement, int[] types, boolean named) {
        this.statement = statement;
        this.parsed = statement == null ? null : StatementParser.parseStatement(statement);
        this.types = types;
        this.named = named;
    }

    /** Leaves the analysis to the execution, where the coordinator infers the types of the undeclared parameters. */
    public void deferAnalysis() {
        int parameterCount = Objects.requireNonNull(statement).tokens().stream()
                .filter(token -> token.kind() == Token.Kind.PARAMETER)
                .mapToInt(Token::parameterNumber)
                .reduce(types.length, Math::max);
        if (parameterCount <= MAX_PARAMETER_COUNT) {
            types = Arrays.copyOf(types, parameterCount);
            analysisDeferred = true;
        }
    }

    public boolean isAnalysisDeferred() {
        return analysisDeferred;
    }

    /** Fails if the result type differs from the first one. Drivers recognize this error, and prepare the statement again. */
    public void checkResultTypeUnchanged(StatementDescription rows) {
        if (reportedDescription != null && !reportedDescription.hasSameRows(rows)) {
            throw ShoalException.of(SqlState.FEATURE_NOT_SUPPORTED, "cached plan must not change result type")
                    .with('R', "RevalidateCachedQuery");
        }
        reportedDescription = rows;
    }
}
