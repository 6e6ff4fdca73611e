package dev.shoal.router.admin;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.function.StatisticsNames;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.handler.StatementHandler;
import dev.shoal.router.executor.handler.StatementInvocation;
import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.statement.CursorStatement;
import dev.shoal.sql.ast.statement.ParsedStatement;
import dev.shoal.sql.ast.statement.SchemaStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.statement.QueryReferences;
import dev.shoal.sql.parser.statement.StatementParser;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Makes PostgreSQL's size functions and statistics views describe a distributed table rather than its shell table. They
 * are replaced by those of {@code statistics/views.sql}, which fail with a request until the workers' figures are stored.
 */
public final class StatisticsQuery implements StatementHandler {
    private static final String REQUEST_TAG = "shoal_statistics";

    /** A query that asks about more relations than this gets those of all at once. */
    private static final int MAX_SINGLE_REQUESTS = 2;

    private static final Set<String> KINDS = Set.of("size", "class", "activity", "columns");

    /** A view has none. */
    private static final Set<String> SYSTEM_COLUMNS = Set.of("tableoid", "xmin", "ctid");

    private final String sql;

    /** The cursor that {@link #sql} declares, if any. */
    private final @Nullable String cursorName;

    private StatisticsQuery(String sql, @Nullable String cursorName) {
        this.sql = sql;
        this.cursorName = cursorName;
    }

    public static Optional<StatementHandler> match(Statement statement) {
        if (statement.tokens().stream()
                .noneMatch(token -> StatisticsNames.contains(token.value()) || token.is("pg_class"))) {
            return Optional.empty();
        }
        ParsedStatement parsed = StatementParser.parseStatement(statement);
        if (parsed instanceof SchemaStatement.ObjectDefinition definition
                && definition.action() == SchemaStatement.ObjectDefinition.Action.CREATE
                && definition.objectType().equals("materialized view")) {
            return Optional.of(invocation -> {
                refuseIfShellIsDescribed("a materialized view", statement, invocation.newExecution());
                return invocation.executeDefault();
            });
        }
        if (parsed instanceof CursorStatement.Declare declare) {
            return redirectNames(statement.slice(declare.query()))
                    .map(query -> new StatisticsQuery(buildDeclare(statement, declare, query), declare.name()));
        }
        return redirectNames(statement).map(query -> new StatisticsQuery(query, null));
    }

    /** For a statement that cannot be repeated once the workers' figures are known. */
    public static void refuseIfShellIsDescribed(String statementKind, Statement statement, Execution execution) {
        for (Token token : statement.tokens()) {
            if (token.isName()
                    && StatisticsNames.contains(token.value())
                    && !execution
                            .statement()
                            .getCatalog()
                            .relations(DistributedTable.class)
                            .isEmpty()) {
                throw ShoalException.refuse(
                        token.value() + " in " + statementKind + " would describe the empty shell tables",
                        "Store the query's result with CREATE TABLE AS, and use that table.");
            }
        }
    }

    /** The cursor is run to its end while the figures are stored, and then rewound over its materialized rows. */
    private static String buildDeclare(Statement statement, CursorStatement.Declare declare, String query) {
        boolean isBinary = statement.tokens().stream()
                .anyMatch(token -> token.is("binary")
                        && token.start() < declare.cursorKeyword().start());
        return "DECLARE " + Quote.identifier(declare.name()) + (isBinary ? " BINARY" : "") + " SCROLL CURSOR"
                + (declare.withHold() ? " WITH HOLD" : "") + " FOR WITH shoal_rows AS MATERIALIZED (" + query
                + "\n) TABLE shoal_rows";
    }

    private static Optional<String> redirectNames(Statement statement) {
        return QueryReferences.parse(statement).flatMap(StatisticsQuery::redirectNames);
    }

    private NestedResult executeAttempt(StatementInvocation invocation) {
        NestedStatementRunner runner = invocation.getNestedStatementRunner();
        NestedResult result = runner.execute(sql, invocation.getParameters(), invocation.getResultFormats());
        if (cursorName != null) {
            for (String direction : List.of("ALL", "ABSOLUTE 0")) {
                runner.execute("MOVE " + direction + " IN " + Quote.identifier(cursorName), List.of(), FormatCodes.TEXT)
                        .close();
            }
        }
        return result;
    }

    private static Optional<String> redirectNames(QueryReferences query) {
        boolean readsEstimates =
                (query.namesAnyColumn(StatisticsNames.ESTIMATE_COLUMNS) || query.selectsAllColumnsOf("pg_class"))
                        && !query.namesAnyColumn(SYSTEM_COLUMNS);
        return query.redirect(
                "shoal",
                (schema, name) -> schema.equals("pg_catalog")
                        && (StatisticsNames.VIEWS.contains(name) || (readsEstimates && name.equals("pg_class"))),
                StatisticsNames.FUNCTIONS::contains);
    }

    @Override
    public String execute(StatementInvocation invocation) {
        Execution execution = invocation.newExecution();
        // pg_dump forbids itself views.
        if (execution.statement().getCatalog().relations(DistributedTable.class).isEmpty()
                || execution
                        .statement()
                        .getSetting("restrict_nonsystem_relation_kind")
                        .contains("view")) {
            return invocation.executeDefault();
        }
        NestedStatementRunner runner = invocation.getNestedStatementRunner();
        runner.disableAutocommit();
        RowSink sink = invocation.openResult();
        Map<String, Integer> requestCounts = new HashMap<>();
        while (true) {
            try (NestedResult result = runner.runInSubtransaction(() -> executeAttempt(invocation))) {
                for (String kind : requestCounts.keySet()) {
                    execution
                            .coordinator()
                            .join(AccessMode.READ)
                            .execute("SET LOCAL shoal.statistics_" + kind + " = ''");
                }
                result.readAllRows(sink);
                return result.getCommandTag();
            } catch (ShoalException e) {
                List<String> request = List.of(Objects.requireNonNullElse(e.field(ShoalException.DETAIL), "")
                        .split(" ", -1));
                if (!REQUEST_TAG.equals(e.field(ShoalException.CONSTRAINT)) || !KINDS.contains(request.getFirst())) {
                    throw e;
                }
                int requestCount = requestCounts.merge(request.getFirst(), 1, Integer::sum);
                fetch(
                        invocation.newExecution(),
                        request.getFirst(),
                        request.getLast(),
                        requestCount > MAX_SINGLE_REQUESTS);
            }
        }
    }

    private static void fetch(Execution execution, String kind, String relation, boolean forAllRelations) {
        SqlConnection coordinator = execution.coordinator().join(AccessMode.READ);
        List<String> responses = new ArrayList<>();
        for (Row source : coordinator.query(
                "SELECT * FROM shoal.list_statistics_sources($1, $2)", kind, forAllRelations ? null : relation)) {
            for (Node node : execution.statement().getCatalog().nodes()) {
                if (node.id() == source.int4(0)) {
                    responses.add(execution
                            .statement()
                            .planContext()
                            .worker(node)
                            .queryRow(
                                    "SELECT shoal.describe_shards($1, $2, $3, $4)",
                                    kind,
                                    source.text(1),
                                    source.text(2),
                                    source.text(3))
                            .text(0));
                }
            }
        }
        execution.statement().checkCancelled();
        coordinator.query("SELECT shoal.store_statistics($1, $2, $3)", kind, relation, responses);
    }
}
