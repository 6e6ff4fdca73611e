package dev.shoal.router.routine.trigger;

import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementMatcher;
import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Matches the writes that may fire a trigger in the router, or that evaluate a default there. */
public final class TriggerMatcher implements StatementMatcher {
    private static final Set<String> WRITE_VERBS = Keywords.words("insert update delete merge truncate");
    private static final Set<String> STATEMENTS = Keywords.words("insert update delete merge truncate with explain");

    @Override
    public Optional<StatementHandler> match(Statement statement, int[] parameterTypes, PlanContext context) {
        RoutineCatalog routines = RoutineCatalog.get(context.catalog());
        List<Token> tokens = statement.tokens();
        boolean matches = routines.hasInterceptedRelations()
                && Keywords.isIn(STATEMENTS, tokens.getFirst())
                && tokens.stream().anyMatch(token -> Keywords.isIn(WRITE_VERBS, token))
                && tokens.stream().anyMatch(token -> token.isName() && routines.isInterceptedRelation(token.value()));
        return matches ? Optional.of(TriggeringStatement::execute) : Optional.empty();
    }
}
