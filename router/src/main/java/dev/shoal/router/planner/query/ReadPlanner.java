package dev.shoal.router.planner.query;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.shoal.router.plan.GeneratedNames;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.plan.PlanStrategy;
import dev.shoal.router.plan.SingleShardRoute;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.analyzer.AnalyzedQuery;
import dev.shoal.router.planner.analyzer.NameScope;
import dev.shoal.router.planner.analyzer.QueryAnalyzer;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.locking.CursorKeys;
import dev.shoal.router.planner.locking.RowLockingPlanner;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import dev.shoal.router.planner.sqlgen.TemplateBuilder;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.SelectParser;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Plans a query, or DECLARE CURSOR, CREATE TABLE AS or SELECT INTO around one. */
public final class ReadPlanner {
    private final QueryPlanner planner;
    private final Statement statement;

    public ReadPlanner(QueryPlanner planner, Statement statement) {
        this.planner = planner;
        this.statement = statement;
    }

    public Plan.Read plan() {
        Step step;
        try {
            step = planStatement();
        } catch (UnsupportedSyntaxException e) {
            throw ShoalException.refuse(
                            "this query cannot run across shards: " + e.getMessage(),
                            "Rewrite that part of the query in other syntax.")
                    .causedBy(e);
        }
        Step general = step instanceof Step.Routed routed ? routed.otherwise() : step;
        PlanStrategy strategy =
                general == null ? PlanStrategy.SINGLE_SHARD : planner.getSteps().getStrategy(general);
        return new Plan.Read(step, strategy, planner.getMetadata().getReuse());
    }

    private Step planStatement() {
        ParsedStatement parsed = StatementParser.parseStatement(statement);
        if (parsed instanceof CursorStatement.Declare declare) {
            return planAround(getText(0, declare.query().start()), parseQuery(declare.query()), "", true);
        } else if (parsed instanceof ParsedStatement.CreateTableAs create) {
            Span span = create.querySpan();
            return create.withData()
                    ? planAround(
                            getText(0, span.start()),
                            parseQuery(span),
                            getText(span.end(), statement.text().length()),
                            false)
                    : new Step.OnCoordinator(createParameterSlots(), true, false);
        }
        Query query = SelectParser.parseQuery(statement);
        Query.Body first = query.body();
        while (first instanceof Query.SetOperation operation) {
            first = operation.children().getFirst().body();
        }
        if (first instanceof Select select && select.into() != null) {
            Span name = select.into().nameSpan();
            return planAround(
                    "CREATE " + select.into().persistence() + " TABLE " + getText(name.start(), name.end()) + " AS ",
                    query,
                    "",
                    false);
        }
        return planQuery(query);
    }

    private Step planQuery(Query query) {
        QueryAnalyzer analyzer = planner.createAnalyzer(statement);
        AnalyzedQuery analyzed = analyzer.analyzeQuery(query, NameScope.EMPTY).castUntypedOutputsToText();
        Operator normalized = normalize(analyzed);
        SingleShardRoute route = planner.routeToSingleShard(normalized)
                .map(found -> new SingleShardRoute(
                        analyzer.getSourceText()
                                .toTemplate(new Span(0, statement.text().length()))
                                .orElseGet(() -> new SqlGenerator(SqlGenerator.Site.WORKER)
                                        .generateQuery(normalized, analyzed.names())),
                        found.colocation(),
                        found.pruning(),
                        StepBuilder.locksRows(normalized)))
                .orElse(null);
        Step general =
                route != null && route.pruning().isSingle() ? null : planAcrossShards(normalized, analyzed.names());
        if (route == null) {
            return requireNonNull(general);
        }
        Step routed = new Step.Routed(route, general);
        planner.getSteps().addFragment(routed, normalized);
        return routed;
    }

    private Operator normalize(AnalyzedQuery query) {
        Operator normalized = planner.normalize(query.operator());
        if (!StepBuilder.locksRows(normalized)) {
            planner.assumeOneSnapshot();
        }
        return normalized;
    }

    private Step planAcrossShards(Operator query, List<String> names) {
        return RowAddressCheck.findRefusal(query).orElseGet(() -> planner.planStep(query, names));
    }

    /** The coordinator runs the statement, with a query over intermediate results in place of the user's. */
    private Step planAround(String before, Query query, String after, boolean opensCursor) {
        AnalyzedQuery analyzed = planner.createAnalyzer(statement)
                .analyzeQuery(query, NameScope.EMPTY)
                .castUntypedOutputsToText();
        Operator normalized = normalize(analyzed);
        Optional<Step> refusal = RowAddressCheck.findRefusal(normalized);
        if (refusal.isEmpty() && opensCursor && !planner.getProperties().readsShards(normalized)) {
            refusal = RowLockingPlanner.findCursorRefusal(normalized);
        }
        if (refusal.isPresent()) {
            return refusal.get();
        }
        Optional<Operator> withKeys = opensCursor
                ? CursorKeys.appendKeys(analyzed.operator(), planner.getMetadata())
                        .map(planner::normalize)
                : Optional.empty();
        if (withKeys.isPresent() && planner.getTypes().canTransfer(withKeys.get(), false)) {
            return planUpdatableCursor(before, planner.planIntermediate(withKeys.get()), analyzed.names());
        }
        // A cursor over the coordinator's own tables must scan them itself, for WHERE CURRENT OF.
        Operator planned = opensCursor && !planner.getProperties().readsShards(normalized)
                ? normalized
                : readOnStatementSnapshot(planner.planOnCoordinator(normalized), normalized.outputs());
        Step.OnCoordinator inner = (Step.OnCoordinator) planner.getSteps()
                .buildStep(opensCursor ? planned : restoreDeclaredTypes(planned, normalized), analyzed.names());
        Step step =
                new Step.OnCoordinator(TemplateBuilder.concat(before, " ", inner.sql(), " ", after), true, opensCursor);
        planner.getSteps()
                .addFragment(step, planner.getSteps().getFragment(inner).orElseThrow());
        return step;
    }

    /**
     * The statement around a query is a command, and takes a later snapshot than the shards were read on. So a query that also
     * reads tables of the coordinator is computed first, on the shards' snapshot.
     */
    private Operator readOnStatementSnapshot(Operator planned, List<ColumnId> outputs) {
        boolean readsBoth = planner.getProperties().readsShards(planned)
                && !Operators.findInFragment(planned, Scan.class).isEmpty()
                && !StepBuilder.locksRows(planned);
        return readsBoth && planner.getTypes().canTransfer(planned, false)
                ? new IntermediateScan(planner.getSteps().buildMergedResult(planned), outputs)
                : planned;
    }

    /** The cursor is a plain scan of a temporary table, so that PostgreSQL can tell which of its rows is current. */
    private static Step planUpdatableCursor(String before, Intermediate planned, List<String> names) {
        Intermediate rows = new Intermediate(
                planned.id(), planned.columns(), planned.source(), Intermediate.Purpose.CURSOR, null, List.of());
        String targets = IntStream.range(0, names.size())
                .mapToObj(i -> GeneratedNames.column(i) + " AS " + Quote.identifier(names.get(i)))
                .collect(joining(", "));
        return new Step.OnCoordinator(
                TemplateBuilder.concat(
                        before,
                        " SELECT " + targets + " FROM ",
                        new SqlTemplate.Rows(rows, rows.columns()),
                        " AS " + CursorKeys.ROWS_ALIAS
                                + GeneratedNames.columnList(rows.columns().size())),
                true,
                true);
    }

    /** A table made from intermediate results must still get the lengths, scales and domains of the original columns. */
    private Operator restoreDeclaredTypes(Operator planned, Operator original) {
        Iterator<TypeResolver.ColumnType> types =
                planner.getTypes().getTypes(original).iterator();
        return new Project(
                planned,
                planned.outputs().stream()
                        .map(column -> Assignment.create(
                                column.getName(),
                                Scalars.createCast(
                                        column.toScalar(),
                                        types.next().declaration().type())))
                        .toList());
    }

    private Query parseQuery(Span span) {
        List<Token> tokens = statement.tokens().stream()
                .filter(token -> span.contains(Span.of(token)))
                .toList();
        return SelectParser.parseQuery(new Statement(statement.text(), tokens, statement.offset()));
    }

    private SqlTemplate createParameterSlots() {
        TemplateBuilder sql = new TemplateBuilder();
        int position = 0;
        for (Token token : statement.tokens()) {
            if (token.kind() == Token.Kind.PARAMETER) {
                sql.append(getText(position, token.start())).append(new SqlTemplate.Parameter(token.parameterNumber()));
                position = token.end();
            }
        }
        return sql.append(getText(position, statement.text().length())).build();
    }

    private String getText(int start, int end) {
        return statement.text().substring(start, end);
    }
}
