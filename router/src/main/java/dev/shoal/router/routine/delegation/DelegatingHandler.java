package dev.shoal.router.routine.delegation;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.util.List;
import java.util.Optional;

/** Runs a call on a worker if its routine stays in one shard group for these arguments, and otherwise through {@code fallback}. */
public final class DelegatingHandler implements StatementHandler {
    private static final int MAX_CACHED_SHAPES = 2_000;
    private static final Cache<RoutineCatalog, Cache<Key, Optional<DelegatedCall>>> CALLS =
            Caffeine.newBuilder().weakKeys().build();

    private final CallShape shape;
    private final StatementHandler fallback;

    private record Key(String sql, List<Integer> parameterTypes, String role, String settings) {}

    private DelegatingHandler(CallShape shape, StatementHandler fallback) {
        this.shape = shape;
        this.fallback = fallback;
    }

    /** Returns {@code fallback} unless the statement is one call with constant arguments. */
    public static StatementHandler wrap(Statement statement, StatementHandler fallback) {
        int parameterCount = statement.tokens().stream()
                .filter(token -> token.kind() == Token.Kind.PARAMETER)
                .mapToInt(Token::parameterNumber)
                .max()
                .orElse(0);
        return CallShape.of(statement, parameterCount)
                .<StatementHandler>map(shape -> new DelegatingHandler(shape, fallback))
                .orElse(fallback);
    }

    @Override
    public boolean verifiesCatalog() {
        return true;
    }

    @Override
    public String execute(StatementInvocation invocation) {
        Execution execution = invocation.newPlainExecution();
        RoutineCatalog routines = RoutineCatalog.get(execution.statement().getCatalog());
        if (!routines.isCommitted() || invocation.getParameters().size() != shape.parameterCount()) {
            return fallback.execute(invocation);
        }
        List<ParameterValue> values =
                shape.bind(invocation.getParameters(), execution.statement().getCharset());
        Key key = new Key(
                shape.sql(),
                values.stream().map(ParameterValue::type).toList(),
                execution.statement().planContext().role(),
                execution.transaction().participants().settings().semantics());
        Cache<Key, Optional<DelegatedCall>> calls = CALLS.get(
                routines,
                catalog -> Caffeine.newBuilder().maximumSize(MAX_CACHED_SHAPES).build());
        Optional<DelegatedCall> call = calls.getIfPresent(key);
        if (call == null) {
            call = RoutineContext.run(
                    invocation.getNestedStatementRunner(),
                    invocation::newExecution,
                    context -> DelegatedCall.analyze(shape.sql(), RoutineContext.getParameterTypes(values), context));
            calls.put(key, call);
        }
        return call.flatMap(delegated -> delegated.tryExecute(values, invocation, execution))
                .orElseGet(() -> fallback.execute(invocation));
    }
}
