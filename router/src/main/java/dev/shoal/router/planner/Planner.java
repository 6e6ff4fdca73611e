package dev.shoal.router.planner;

import dev.shoal.router.plan.Plan;
import dev.shoal.router.planner.dml.DmlPlanner;
import dev.shoal.router.planner.metadata.CoordinatorMetadata;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.router.planner.query.QueryPlanner;
import dev.shoal.router.planner.query.ReadPlanner;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Statement;

/** Plans a statement that reads or writes a relation in the catalog, and that the coordinator has accepted. */
public final class Planner {
    private Planner() {}

    public static Plan plan(Statement statement, int[] parameterTypes, PlanContext context) {
        return planStatement(statement, parameterTypes, new CoordinatorMetadata(context))
                .plan();
    }

    public static PlannedStatement planStatement(Statement statement, int[] parameterTypes, Metadata metadata) {
        try {
            QueryPlanner queries = new QueryPlanner(metadata, parameterTypes);
            Plan plan = DmlPlanner.parseWrite(statement)
                    .<Plan>map(write -> DmlPlanner.plan(statement, write, queries))
                    .orElseGet(() -> new ReadPlanner(queries, statement).plan());
            return new PlannedStatement(plan, queries.getSteps(), metadata);
        } catch (StackOverflowError e) {
            // The lexer limits parentheses, but CASE, operators, joins and views nest without them.
            throw ShoalException.of(SqlState.STATEMENT_TOO_COMPLEX, "statement is too deeply nested to plan");
        }
    }
}
