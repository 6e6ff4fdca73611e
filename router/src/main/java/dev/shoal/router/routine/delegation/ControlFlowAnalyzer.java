package dev.shoal.router.routine.delegation;

import dev.shoal.sql.plpgsql.PlStatement;
import dev.shoal.sql.plpgsql.SqlFragment;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Predicate;

/** What delegation needs to know about the statements of a PL/pgSQL body, apart from their SQL. */
record ControlFlowAnalyzer(Predicate<SqlFragment> isStatement) {
    boolean isSupported(PlStatement statement) {
        boolean isSupported =
                switch (statement) {
                    case PlStatement.Execute execute -> isStatic(execute.query());
                    case PlStatement.ReturnQuery query -> isStatic(query.query());
                    case PlStatement.Loop loop ->
                        !(loop.iteration() instanceof PlStatement.QueryRows rows) || isStatic(rows.query());
                    case PlStatement.Call call -> false;
                    case PlStatement.Open open -> false;
                    case PlStatement.Fetch fetch -> false;
                    case PlStatement.Close close -> false;
                    case PlStatement.EndTransaction end -> false;
                    default -> true;
                };
        return isSupported && statement.getChildren().stream().allMatch(this::isSupported);
    }

    private boolean isStatic(PlStatement.Query query) {
        return query instanceof PlStatement.StaticQuery fixed && isStatement.test(fixed.sql());
    }

    /**
     * Collects the statements for which a sequence value can be drawn before the call: those that run once unless the call fails,
     * or, in a declared routine, at most once. Returns whether the statement always goes on to the next.
     */
    static boolean collectSingleExecutions(PlStatement statement, boolean isDeclared, Set<SqlFragment> statements) {
        if (statement instanceof PlStatement.Execute execute
                && execute.query() instanceof PlStatement.StaticQuery query) {
            statements.add(query.sql());
            return execute.into() == null || !execute.into().strict();
        }
        boolean runsChildren = isDeclared
                ? !(statement instanceof PlStatement.Loop)
                : statement instanceof PlStatement.Block block
                        && block.handlers().isEmpty();
        boolean continues = !(statement instanceof PlStatement.Return
                || statement instanceof PlStatement.Exit
                || statement instanceof PlStatement.Assert
                || (statement instanceof PlStatement.Raise raise
                        && raise.level().equals("exception")));
        for (PlStatement child : statement.getChildren()) {
            continues &= collectSingleExecutions(
                    child, isDeclared, runsChildren && (continues || isDeclared) ? statements : new HashSet<>());
        }
        return continues;
    }
}
