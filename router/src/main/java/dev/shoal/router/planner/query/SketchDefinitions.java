package dev.shoal.router.planner.query;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.plan.distinct.MaterializedSketch;
import dev.shoal.router.planner.aggregate.CountedArgument;
import dev.shoal.router.planner.aggregate.SketchMatcher;
import dev.shoal.router.planner.analyzer.NameScope;
import dev.shoal.router.planner.metadata.CoordinatorMetadata;
import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.parser.ExpressionParser;
import dev.shoal.sql.parser.SelectParser;
import dev.shoal.sql.parser.TokenStream;
import dev.shoal.sql.parser.UnsupportedSyntaxException;

/** Turns the expression that a user gives to {@code create_distinct_sketch} into the materialized sketch that stands for it. */
public final class SketchDefinitions {
    private SketchDefinitions() {}

    /** Returns the ungrouped sketch of {@code text}. */
    public static MaterializedSketch define(PlanContext context, DistributedTable table, String text) {
        Statement given = StatementSplitter.single(text, context.standardConformingStrings());
        requireExpression(given, text);
        String sql = "SELECT count(DISTINCT " + given.text() + ") FROM "
                + table.name().sql();
        context.describe(sql, new int[0]);
        Statement statement = StatementSplitter.single(sql, context.standardConformingStrings());
        QueryPlanner planner = new QueryPlanner(new CoordinatorMetadata(context), new int[0]);
        Operator query = planner.createAnalyzer(statement)
                .analyzeQuery(SelectParser.parseQuery(statement), NameScope.EMPTY)
                .operator();
        Aggregate aggregate = Operators.findAll(query, Aggregate.class).getFirst();
        Scalar.AggregateCall count =
                (Scalar.AggregateCall) aggregate.expressions().getFirst();
        return SketchMatcher.define(
                        planner.getMetadata(), CountedArgument.create(count, aggregate.input(), planner.getTypes()))
                .orElseThrow(
                        () -> ShoalException.refuse(
                                "a sketch of " + text + " cannot be materialized",
                                "Name columns of hashable types, a row of them, or an expression of built-in functions and types."));
    }

    private static void requireExpression(Statement statement, String text) {
        try {
            TokenStream.of(statement).whole(ExpressionParser::parseExpression);
        } catch (UnsupportedSyntaxException e) {
            throw ShoalException.of(SqlState.SYNTAX_ERROR, "\"" + text + "\" is not one expression")
                    .causedBy(e);
        }
    }
}
