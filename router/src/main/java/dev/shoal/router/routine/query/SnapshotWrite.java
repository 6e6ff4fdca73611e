package dev.shoal.router.routine.query;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TextArrayBuffer;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.WriteParser;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Makes a write choose its rows under the snapshot that it shares with its STABLE functions, although a server writes only under a
 * new one. An INSERT runs its query first. An UPDATE or a DELETE is restricted to the primary keys that match under the shared
 * snapshot, and checks its condition again on their latest versions, as PostgreSQL does.
 */
record SnapshotWrite(CallExecution execution) {
    /** No row if the role cannot read the rows that it writes, and a NULL if there is no key. */
    private static final String READABLE_PRIMARY_KEY = """
            SELECT a.attname FROM pg_catalog.pg_class c
            LEFT JOIN pg_catalog.pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
            LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = ANY (k.conkey)
            WHERE c.oid = $1::pg_catalog.regclass AND pg_catalog.has_table_privilege(c.oid, 'SELECT')
                AND ($2 OR NOT pg_catalog.row_security_active(c.oid))""";

    Optional<String> tryExecute() {
        CallingStatement statement = execution.statement();
        if (statement.findWrittenNames().size() != 1
                || statement.calls().stream()
                        .anyMatch(call -> statement.isOrdered(call) || statement.seesStatementWrites(call))
                || !(WriteParser.parseWriteOrQuery(statement.getStatement()) instanceof WriteStatement write)) {
            return Optional.empty();
        }
        if (write.body() instanceof WriteStatement.Searched searched) {
            return searched.currentOf() == null ? tryRestrict(write, searched) : Optional.empty();
        }
        return statement.outline().findRelations().isEmpty()
                ? Optional.empty()
                : new InsertSourceMaterializer(execution).tryExecute();
    }

    private Optional<String> tryRestrict(WriteStatement write, WriteStatement.Searched searched) {
        RoutineContext context = execution.context();
        Expression where = searched.where();
        TextSplicer sql = new TextSplicer(execution.statement().getStatement().text());
        String alias = Quote.identifier(write.getTargetAlias());
        List<Row> keyColumns = context.getCoordinator()
                .query(
                        READABLE_PRIMARY_KEY,
                        write.target().name().stream().map(Quote::identifier).collect(Collectors.joining(".")),
                        where != null);
        List<String> columns = keyColumns.stream()
                .filter(row -> row.nullable(0) != null)
                .map(row -> alias + "." + Quote.identifier(row.text(0)))
                .toList();
        String key = "CAST(ROW(" + String.join(", ", columns) + ") AS pg_catalog.text)";
        String query = (write.with() == null ? "" : sql.render(write.with().span()) + " ") + "SELECT " + key + " FROM "
                + Stream.concat(Stream.of(write.target()), searched.from().stream())
                        .map(item -> sql.render(item.span()))
                        .collect(Collectors.joining(", "))
                + (where == null ? "" : " WHERE " + sql.render(where.span()));
        if (keyColumns.isEmpty() || callsVolatileFunction(query)) {
            return Optional.empty();
        }
        if (columns.isEmpty()) {
            return executeAndCheckCount(query);
        }
        try (ParameterList parameters = execution.createParameterList()) {
            String restriction = key + " = ANY ("
                    + parameters.add(readKeys(query, parameters).toParameter()) + ")";
            if (where != null) {
                sql.replace(where.span(), "(" + sql.render(where.span()) + ") AND " + restriction);
            } else {
                List<Token> tokens = execution.statement().getStatement().tokens();
                int returning = execution.getOutline().findOutermost("returning");
                sql.replace(
                        Span.of(tokens.get((returning < 0 ? tokens.size() : returning) - 1))
                                .after(),
                        " WHERE " + restriction);
            }
            return Optional.of(execution.executeInstead(sql.render(), parameters));
        }
    }

    /** Without a key, a write that finds more rows than the shared snapshot has is refused. */
    private Optional<String> executeAndCheckCount(String query) {
        try (ParameterList parameters = execution.createParameterList()) {
            int expectedCount = readKeys(query, parameters).size();
            String commandTag = execution.executeInstead(
                    execution.statement().getStatement().text(), parameters);
            if (CommandTag.rows(commandTag) > expectedCount) {
                throw ShoalException.refuse(
                        "the statement matches rows that were committed after the snapshot of its functions, in a table without a primary key",
                        "Run it again, or add a primary key.");
            }
            return Optional.of(commandTag);
        }
    }

    private boolean callsVolatileFunction(String query) {
        CatalogSnapshot catalog = execution.context().getCatalog();
        return !new StatementOutline(execution.context().tokenize(query))
                .findCalls(name -> catalog.function(name)
                        .filter(function -> function.volatility() == FunctionProperties.Volatility.VOLATILE)
                        .isPresent())
                .isEmpty();
    }

    /** The write evaluates the condition again, and sends its notices then. */
    private TextArrayBuffer readKeys(String query, ParameterList parameters) {
        RoutineContext context = execution.context();
        TextArrayBuffer keys = parameters.createBuffer();
        try (ResultRows rows = context.getRunner()
                .runWithNoticeFilter(notice -> Optional.empty(), () -> context.query(query, execution.parameters()))) {
            for (List<Value> row = rows.readRow(); row != null; row = rows.readRow()) {
                keys.add(row.getFirst().text());
            }
        }
        return keys;
    }
}
