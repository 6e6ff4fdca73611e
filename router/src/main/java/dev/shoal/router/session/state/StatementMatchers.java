package dev.shoal.router.session.state;

import dev.shoal.router.admin.CitusExtensionCommand;
import dev.shoal.router.admin.StatisticsQuery;
import dev.shoal.router.admin.database.DatabaseCommand;
import dev.shoal.router.admin.restore.DistributionLabelCommand;
import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementMatcher;
import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.router.routine.RoutineMatcher;
import dev.shoal.router.routine.trigger.TriggerMatcher;
import dev.shoal.sql.lexer.Statement;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The registered {@link StatementMatcher}s. The first match applies. */
final class StatementMatchers {
    private static final List<StatementMatcher> MATCHERS = List.of(
            (statement, types, context) -> DistributionLabelCommand.match(statement),
            (statement, types, context) -> DatabaseCommand.match(statement),
            (statement, types, context) -> CitusExtensionCommand.match(statement),
            (statement, types, context) -> StatisticsQuery.match(statement),
            new PasswordChangeMatcher(),
            new RoutineMatcher(),
            new TriggerMatcher());

    private StatementMatchers() {}

    static @Nullable StatementHandler findHandler(Statement statement, int[] parameterTypes, PlanContext context) {
        for (StatementMatcher matcher : MATCHERS) {
            Optional<StatementHandler> handler = matcher.match(statement, parameterTypes, context);
            if (handler.isPresent()) {
                return handler.get();
            }
        }
        return null;
    }
}
