package dev.shoal.router.executor.handler;

import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.sql.lexer.Statement;
import java.util.Optional;

/** Selects the statements that a feature executes. It runs at compilation, and so not for a statement in the plan cache. */
@FunctionalInterface
public interface StatementMatcher {
    Optional<StatementHandler> match(Statement statement, int[] parameterTypes, PlanContext context);
}
