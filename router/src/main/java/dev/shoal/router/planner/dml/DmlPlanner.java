package dev.shoal.router.planner.dml;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.View;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.analyzer.NameScope;
import dev.shoal.router.planner.analyzer.QueryAnalyzer;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.query.QueryPlanner;
import dev.shoal.router.planner.sqlgen.TemplateBuilder;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import dev.shoal.sql.parser.WriteParser;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Plans an INSERT, an UPDATE, a DELETE, a MERGE, or a query with a data-modifying CTE. */
public final class DmlPlanner {
    private DmlPlanner() {}

    /** Returns the syntax tree of a write, or of a query with a data-modifying CTE; empty for any other statement. */
    public static Optional<SyntaxNode> parseWrite(Statement statement) {
        if (Stream.of("insert", "update", "delete", "merge", "with", "(").noneMatch(word -> statement.is(0, word))) {
            return Optional.empty();
        }
        try {
            return Optional.of(WriteParser.parseWriteOrQuery(statement))
                    .filter(syntax -> syntax instanceof WriteStatement
                            || !syntax.findAll(WriteStatement.class).isEmpty());
        } catch (UnsupportedSyntaxException e) {
            throw ShoalException.refuse(
                            "this statement cannot run across shards: " + e.getMessage(),
                            "Rewrite that part of the statement in other syntax.")
                    .causedBy(e);
        }
    }

    /** @param syntax what {@link #parseWrite} returned for {@code statement} */
    public static Plan.Write plan(Statement statement, SyntaxNode syntax, QueryPlanner queries) {
        Metadata metadata = queries.getMetadata();
        String command = syntax instanceof WriteStatement write ? write.body().getCommand() : "SELECT";
        DmlStep step = usesShards(syntax, metadata)
                ? planAcrossNodes(statement, syntax, new WriteContext(queries, metadata, queries.getParameterTypes()))
                : new DmlStep.OnCoordinator(toTemplate(statement));
        return new Plan.Write(command.equals("INSERT") ? "INSERT 0" : command, step, metadata.getReuse());
    }

    private static DmlStep planAcrossNodes(Statement statement, SyntaxNode syntax, WriteContext context) {
        for (WriteStatement write : syntax.findAll(WriteStatement.class)) {
            if (write.body() instanceof WriteStatement.Searched searched && searched.currentOf() != null) {
                if (!(syntax instanceof WriteStatement)
                        || syntax.findAll(WriteStatement.class).size() > 1) {
                    throw CurrentRowPlanner.refuse(WriteTarget.findRelation(write.target(), context.metadata()));
                }
                return CurrentRowPlanner.plan(
                        write,
                        searched.currentOf().cursor(),
                        context,
                        extended -> planSeries(statement, syntax, extended));
            }
        }
        Supplier<DmlStep> general = () -> planSeries(statement, syntax, context);
        boolean isPlainInsert = syntax instanceof WriteStatement write
                && write.body() instanceof WriteStatement.Insert
                && syntax.findAll(WriteStatement.class).size() == 1;
        return isPlainInsert
                ? general.get()
                : new VerbatimPlanner(context, context.queries().createAnalyzer(statement)).plan(syntax, general);
    }

    private static DmlStep planSeries(Statement statement, SyntaxNode syntax, WriteContext context) {
        QueryAnalyzer analyzer = context.queries().createAnalyzer(statement);
        if (CtidUses.selectsRowsByCtid(syntax)) {
            if (!CtidUses.areOnlyCompared(syntax, context.parameterTypes())) {
                return new DmlStep.Query(
                        new Step.Refused(
                                "this write to "
                                        + String.join(
                                                ".",
                                                syntax.findAll(WriteStatement.class)
                                                        .getFirst()
                                                        .target()
                                                        .name())
                                        + " uses the value of a ctid, and each shard of a distributed table has its own",
                                "Identify the rows by their primary key, or also compare the distribution column with one value."));
            }
            analyzer.setQualifiesCtids(true);
        }
        return new SeriesPlanner(context, analyzer, syntax).plan(syntax);
    }

    /** A name that is a CTE's as well counts as the table's. */
    private static boolean usesShards(SyntaxNode syntax, Metadata metadata) {
        return syntax.findAll(FromItem.Table.class).stream()
                .flatMap(table -> metadata.findRelation(table.name()).stream())
                .anyMatch(relation -> relation instanceof DistributedTable
                        || (relation instanceof View view && view.readsDistributed()));
    }

    private static SqlTemplate toTemplate(Statement statement) {
        TemplateBuilder sql = new TemplateBuilder();
        int position = 0;
        for (Token token : statement.tokens()) {
            if (token.kind() == Token.Kind.PARAMETER) {
                sql.append(statement.text().substring(position, token.start()))
                        .append(new SqlTemplate.Parameter(token.parameterNumber()));
                position = token.end();
            }
        }
        return sql.append(statement.text().substring(position)).build();
    }

    static Query.@Nullable With getWith(SyntaxNode statement) {
        return statement instanceof WriteStatement write ? write.with() : ((Query) statement).with();
    }

    static Operator analyzeMainQuery(Query query, QueryAnalyzer analyzer, CteScopes scopes) {
        if (!query.findAll(Select.Into.class).isEmpty()) {
            throw ShoalException.refuse(
                    "SELECT INTO "
                            + String.join(
                                    ".",
                                    query.findAll(Select.Into.class).getFirst().name())
                            + " cannot have a data-modifying CTE beside a distributed table",
                    "Create the table first, and use INSERT.");
        }
        Query body = new Query(query.span(), null, query.body(), query.order(), query.paging(), query.locks());
        return analyzer.analyzeQuery(body, scopes.enter(query.with(), NameScope.EMPTY))
                .castUntypedOutputsToText()
                .operator();
    }
}
