package dev.shoal.router.planner.dml;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.Colocation;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.plan.SingleShardRoute;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.analyzer.AnalyzedQuery;
import dev.shoal.router.planner.analyzer.NameScope;
import dev.shoal.router.planner.analyzer.QueryAnalyzer;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Plans a statement as the user's own text on the shards, where it needs nothing from elsewhere. */
final class VerbatimPlanner implements CteScopes.Binder {
    private final WriteContext context;
    private final QueryAnalyzer analyzer;
    private final CteScopes scopes;
    private final WritePushdown pushdown;
    private final Map<Span, BoundWrite> writes = new LinkedHashMap<>();
    private boolean hasUnrepeatableCte;

    VerbatimPlanner(WriteContext context, QueryAnalyzer analyzer) {
        this.context = context;
        this.analyzer = analyzer;
        this.scopes = new CteScopes(analyzer, this);
        this.pushdown = new WritePushdown(context);
    }

    /** @param general the plan that is always valid */
    DmlStep plan(SyntaxNode statement, Supplier<DmlStep> general) {
        Operator mainQuery = statement instanceof Query query
                ? DmlPlanner.analyzeMainQuery(query, analyzer, scopes)
                : Values.createSingleRow();
        if (statement instanceof WriteStatement write) {
            analyzeWrite(write, NameScope.EMPTY);
        } else {
            analyzeAllCtes(DmlPlanner.getWith(statement), NameScope.EMPTY);
        }
        SqlTemplate sql = analyzer.getSourceText().toTemplate(statement.span()).orElse(null);
        if (sql == null) {
            return general.get();
        }
        BoundWrite first = writes.values().iterator().next();
        if (statement instanceof WriteStatement
                && writes.size() == 1
                && first.body() instanceof BoundWrite.Search
                && !hasUnrepeatableCte
                && !CtidUses.selectsRowsByCtid(statement)) {
            return pushdown.plan(first, sql, true, general);
        }
        Colocation colocation = first.getDistributedTable().orElseThrow().colocation();
        List<Optional<ShardPruning>> groups = new ArrayList<>(List.of(pushdown.findSingleGroup(mainQuery, colocation)));
        for (BoundWrite write : writes.values()) {
            boolean staysInGroup =
                    write.getDistributedTable().orElseThrow().colocation().id() == colocation.id()
                            && KeyChanges.findItems(write).isEmpty();
            groups.add(staysInGroup ? pushdown.findSingleGroup(write) : Optional.empty());
        }
        if (!groups.stream().allMatch(Optional::isPresent)) {
            return general.get();
        }
        ShardPruning pruning =
                ShardPruning.anyOf(groups.stream().map(Optional::orElseThrow).toList());
        return new DmlStep.OnOneShard(
                new SingleShardRoute(sql, colocation, pruning, true), pruning.isSingle() ? null : general.get());
    }

    /** The text has the unread CTEs too, whose tables need their slots. */
    private void analyzeAllCtes(Query.@Nullable With with, NameScope outer) {
        if (with == null) {
            return;
        }
        for (Query.Cte cte : with.ctes()) {
            NameScope scope = scopes.enterDefinition(with, cte, outer);
            if (cte.body() instanceof WriteStatement write) {
                analyzeWrite(write, scope);
            } else {
                analyzer.analyzeWith(new Query.With(with.span(), with.recursive(), List.of(cte)), scope);
            }
        }
    }

    private BoundWrite analyzeWrite(WriteStatement write, NameScope outer) {
        if (!writes.containsKey(write.span())) {
            BoundWrite bound = new WriteAnalyzer(context, analyzer, write, scopes.enter(write.with(), outer)).analyze();
            writes.put(write.span(), bound);
            analyzeAllCtes(write.with(), outer);
        }
        return requireNonNull(writes.get(write.span()));
    }

    /** The rows that a write returns arise in its own shard group, so their values do not matter here. */
    @Override
    public AnalyzedQuery bindWrite(Query.Cte cte, WriteStatement statement, NameScope scope) {
        BoundWrite write = analyzeWrite(statement, scope);
        List<ColumnId> columns = new WritePlanner(context, false, false)
                .declareReturnedRows(write).columns().stream()
                        .map(field -> ColumnId.createTyped(field.column().name(), field.column()))
                        .toList();
        Operator placeholder = new Project(
                Values.createSingleRow(),
                columns.stream()
                        .map(column -> new Assignment(
                                column,
                                Scalars.concat("NULL::"
                                        + column.getDeclaration().orElseThrow().type())))
                        .toList());
        return new AnalyzedQuery(
                new Limit(placeholder, Scalars.createInteger(1), null, false),
                write.returning().names());
    }

    @Override
    public AnalyzedQuery bindQuery(Query.Cte cte, Supplier<AnalyzedQuery> definition) {
        AnalyzedQuery query = definition.get();
        hasUnrepeatableCte |= !context.isRepeatable(query.operator());
        return query;
    }
}
