package dev.shoal.router.routine;

import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementMatcher;
import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.router.routine.delegation.DelegatingHandler;
import dev.shoal.router.routine.query.CallingStatementHandler;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.Optional;
import java.util.Set;

/** Matches the DO blocks, and the statements with calls, that may need the interpreter. */
public final class RoutineMatcher implements StatementMatcher {
    private static final Set<String> EVALUATING_STATEMENTS =
            Keywords.words("select with values table ( insert update delete merge call declare");

    @Override
    public Optional<StatementHandler> match(Statement statement, int[] parameterTypes, PlanContext context) {
        RoutineCatalog routines = RoutineCatalog.get(context.catalog());
        if (statement.is(0, "do")) {
            return DoBlockHandler.match(statement, routines, context);
        }
        if (routines.isEmpty() || !namesRoutineOrView(statement, routines)) {
            return Optional.empty();
        }
        boolean evaluates =
                EVALUATING_STATEMENTS.contains(statement.tokens().getFirst().value())
                        || (statement.is(0, "create")
                                && StatementParser.parseStatement(statement) instanceof ParsedStatement.CreateTableAs);
        return evaluates
                ? Optional.of(DelegatingHandler.wrap(statement, new CallingStatementHandler()))
                : Optional.empty();
    }

    private static boolean namesRoutineOrView(Statement statement, RoutineCatalog routines) {
        for (int i = 0; i < statement.tokens().size(); i++) {
            Token token = statement.tokens().get(i);
            if (token.isName()
                    && ((statement.is(i + 1, "(") && routines.isInterpretedName(token.value()))
                            || routines.isExpandedViewName(token.value()))) {
                return true;
            }
        }
        return false;
    }
}
