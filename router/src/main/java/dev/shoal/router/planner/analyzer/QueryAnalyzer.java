package dev.shoal.router.planner.analyzer;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.View;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.operator.With;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import dev.shoal.sql.parser.SelectParser;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns the syntax tree of one statement into operators, by PostgreSQL's rules of scope. The coordinator has accepted the
 * statement, so no name is ambiguous.
 */
public final class QueryAnalyzer {
    final Metadata metadata;
    final TypeResolver types;
    final List<Integer> parameterTypes;
    final SourceText source;
    final ExpressionAnalyzer expressions;
    boolean qualifiesCtids;

    /** The view whose definition is being analyzed, if its owner's privileges apply. */
    final @Nullable View definingView;

    /** The CTEs of a WITH clause, which {@link #wrap} puts around the tree that was analyzed in {@code scope}. */
    public record AnalyzedWith(NameScope scope, boolean recursive, List<With.Cte> ctes) {
        public Operator wrap(Operator body) {
            return With.create(recursive, ctes, body);
        }
    }

    public QueryAnalyzer(Statement statement, List<Integer> parameterTypes, Metadata metadata, TypeResolver types) {
        this(statement, parameterTypes, metadata, types, null);
    }

    private QueryAnalyzer(
            Statement statement,
            List<Integer> parameterTypes,
            Metadata metadata,
            TypeResolver types,
            @Nullable View definingView) {
        this.metadata = metadata;
        this.types = types;
        this.parameterTypes = parameterTypes;
        this.definingView = definingView;
        this.source = new SourceText(statement);
        this.expressions = new ExpressionAnalyzer(this);
    }

    /** Makes the ctid of a distributed table a text that sorts alike and is unique across shards. Returns the previous setting. */
    public boolean setQualifiesCtids(boolean qualifies) {
        boolean previous = qualifiesCtids;
        qualifiesCtids = qualifies;
        return previous;
    }

    public SourceText getSourceText() {
        return source;
    }

    /** Untyped literals in the select list stay untyped, as INSERT needs them. */
    public AnalyzedQuery analyzeQuery(Query query, NameScope scope) {
        return analyzeQuery(query, scope, null);
    }

    /** CTEs that modify data are skipped: the caller binds their names in {@code scope}. */
    public AnalyzedWith analyzeWith(Query.@Nullable With with, NameScope scope) {
        return with == null ? new AnalyzedWith(scope, false, List.of()) : new WithAnalyzer(this, with).analyze(scope);
    }

    /** @param preceding the items to the left, which a LATERAL item can read */
    public AnalyzedFrom analyzeFrom(List<FromItem> items, NameScope scope, Namespace preceding) {
        return new FromAnalyzer(this, scope, List.of(), null).analyzeList(items, preceding);
    }

    /** Returns the scan of a table, with its columns under its alias. */
    public AnalyzedFrom analyzeTable(TableInstance table) {
        List<NamedValue> columns = NamedValue.zip(
                table.getColumns().stream().map(ColumnId::getName).toList(), table.getColumns());
        return new AnalyzedFrom(
                new Scan(table),
                Namespace.create(Namespace.Item.create(table.getAlias(), columns, table.getRelation(), table)));
    }

    public Scalar analyzeExpression(Expression expression, NameScope scope) {
        return expressions.analyze(expression, scope);
    }

    /** Analyzes a value that is assigned to {@code column}, whose type tells whether {@code 'now'} reads the clock. */
    public Scalar analyzeAssignedValue(Expression expression, NameScope scope, Column column) {
        return expressions.analyzeFor(expression, scope, column);
    }

    /** Analyzes a clause that is not an expression itself, and keeps its text around {@code children}. */
    public Scalar analyzeSyntax(Span span, List<Expression> children, NameScope scope) {
        return expressions.analyzeSyntax(span, children, scope);
    }

    /** Analyzes a select list or a RETURNING list, with its stars expanded. */
    public List<NamedValue> analyzeTargets(List<Select.Target> targets, NameScope scope) {
        return targets.stream()
                .flatMap(target -> expressions.analyzeTarget(target, scope).stream())
                .toList();
    }

    /** Analyzes a list of values in which a star stands for several, as in VALUES and ROW. */
    public List<Scalar> analyzeValueList(List<Expression> values, NameScope scope) {
        return expressions.analyzeList(values, scope);
    }

    /** Returns an analyzer for SQL from the catalog, such as a view's definition or a column's default. */
    public QueryAnalyzer createNested(Statement statement, @Nullable View owningView) {
        source.markUnshippable();
        return new QueryAnalyzer(statement, parameterTypes, metadata, types, owningView);
    }

    /** @param inheritedLock the lock of an outer query that has this one in its FROM list */
    AnalyzedQuery analyzeQuery(Query query, NameScope outer, Scan.@Nullable Lock inheritedLock) {
        AnalyzedWith with = analyzeWith(query.with(), outer);
        SelectAnalyzer clauses = new SelectAnalyzer(this, query, with.scope, inheritedLock);
        AnalyzedQuery body =
                switch (query.body()) {
                    case Select select -> clauses.analyzeSelect(select);
                    case Query.SetOperation operation ->
                        clauses.addOrderAndPaging(analyzeSetOperation(operation, with.scope));
                    case Query.Values values -> clauses.addOrderAndPaging(analyzeValues(values, with.scope));
                };
        return new AnalyzedQuery(with.wrap(body.operator()), body.names());
    }

    AnalyzedQuery analyzeView(View view, Scan.@Nullable Lock lock) {
        Optional<ShardView> shardView =
                definingView == null || lock == null ? ShardView.find(view, List.of(), this) : Optional.empty();
        if (shardView.isPresent()) {
            return shardView.get().createScan(view, lock);
        }
        metadata.checkViewPrivileges(view);
        Statement definition = StatementSplitter.single(view.definition(), true);
        Operator query = createNested(definition, view.securityInvoker() ? null : view)
                .analyzeQuery(SelectParser.parseQuery(definition), NameScope.EMPTY, lock)
                .castUntypedOutputsToText()
                .operator();
        return new AnalyzedQuery(
                view.securityBarrier() ? Limit.createBarrier(query) : query,
                view.columns().stream().map(Column::name).toList());
    }

    private AnalyzedQuery analyzeSetOperation(Query.SetOperation operation, NameScope scope) {
        List<AnalyzedQuery> branches = new ArrayList<>();
        operation.children().forEach(branch -> branches.add(analyzeQuery(branch, scope)));
        return combineBranches(operation, branches);
    }

    /** An untyped literal takes its type from the other branches, which it must keep if its branch is computed separately. */
    AnalyzedQuery combineBranches(Query.SetOperation operation, List<AnalyzedQuery> branches) {
        List<List<ColumnId>> columns =
                branches.stream().map(branch -> branch.operator().outputs()).toList();
        List<ColumnId> outputs = IntStream.range(0, columns.getFirst().size())
                .mapToObj(i -> ColumnId.createUnion(
                        columns.stream().map(branch -> branch.get(i)).toList()))
                .toList();
        Function<Stream<AnalyzedQuery>, Operator> combine = inputs -> new SetOperation(
                operation.kind(),
                operation.all(),
                inputs.map(AnalyzedQuery::operator).toList(),
                outputs);
        Operator combined = combine.apply(branches.stream());
        if (branches.stream().anyMatch(AnalyzedQuery::hasUntypedOutputs)) {
            List<TypeResolver.ColumnType> resolved = types.getTypes(combined);
            combined = combine.apply(branches.stream()
                    .map(branch -> branch.castUntypedOutputs(
                            index -> resolved.get(index).declaration().baseType())));
        }
        return new AnalyzedQuery(combined, branches.getFirst().names());
    }

    private AnalyzedQuery analyzeValues(Query.Values values, NameScope scope) {
        List<List<Scalar>> rows = values.rows().stream()
                .map(row -> expressions.analyzeList(row, scope))
                .toList();
        List<String> names = IntStream.rangeClosed(1, rows.getFirst().size())
                .mapToObj(number -> "column" + number)
                .toList();
        return new AnalyzedQuery(
                new Values(rows, names.stream().map(ColumnId::createUntyped).toList()), names);
    }
}
