package dev.shoal.router.session.state;

import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementMatcher;
import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.router.runtime.SessionRegistry;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.util.Optional;
import java.util.stream.IntStream;

/** Passes the password of {@code ALTER ROLE ... PASSWORD} to that role's pools, whose sessions still need logins. */
final class PasswordChangeMatcher implements StatementMatcher {
    private static final int ROLE_INDEX = 2;

    @Override
    public Optional<StatementHandler> match(Statement statement, int[] parameterTypes, PlanContext context) {
        if (!statement.startsWith("alter", "role") && !statement.startsWith("alter", "user")) {
            return Optional.empty();
        }
        return IntStream.range(ROLE_INDEX + 2, statement.tokens().size())
                .filter(index -> statement.is(index - 1, "password")
                        && statement.tokens().get(index).kind() == Token.Kind.STRING)
                .mapToObj(PasswordChangeMatcher::createHandler)
                .findFirst();
    }

    private static StatementHandler createHandler(int passwordIndex) {
        return invocation -> {
            Statement statement = invocation.getStatement();
            ClusterContext cluster =
                    invocation.newExecution().transaction().participants().cluster();
            String tag = invocation.executeDefault();
            boolean isOwnRole = statement.is(ROLE_INDEX, "current_user")
                    || statement.is(ROLE_INDEX, "current_role")
                    || statement.is(ROLE_INDEX, "session_user");
            SessionRegistry.offerPassword(
                    cluster.coordinator(),
                    isOwnRole
                            ? cluster.pools().connector().user()
                            : statement.tokens().get(ROLE_INDEX).value(),
                    statement.tokens().get(passwordIndex).value());
            return tag;
        };
    }
}
