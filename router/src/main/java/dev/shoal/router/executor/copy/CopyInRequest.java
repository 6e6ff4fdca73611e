package dev.shoal.router.executor.copy;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.planner.dml.ColumnDefaults;
import dev.shoal.router.planner.metadata.CoordinatorWriteMetadata;
import dev.shoal.router.protocol.Tuples;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.ast.statement.CopyStatement.Option;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.parser.ExpressionParser;
import dev.shoal.sql.parser.TokenStream;
import dev.shoal.sql.parser.UnsupportedSyntaxException;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A COPY FROM into a distributed table, and the choice of how its rows reach the shards. */
record CopyInRequest(CopyStatement copy, CopyStatement.Table named, DistributedTable table, Execution execution) {
    /** The options that the router knows to leave each row's meaning to that row alone. */
    private static final Set<String> ROUTABLE_OPTIONS = Set.of(
            "format",
            "freeze",
            "delimiter",
            "null",
            "header",
            "quote",
            "escape",
            "force_null",
            "force_not_null",
            "encoding");

    CopyOperation start() {
        Stream<String> options = copy.options().stream().map(option -> matchesHeader(option) ? "header" : option.sql());
        validateOnCoordinator(options, Tuples.HEADER, 0, copy.isBinary() ? Tuples.HEADER.length : 0);
        new CoordinatorWriteMetadata(execution.statement().planContext())
                .checkDefaultPrivileges(table, ColumnDefaults.listSuppliedColumns(table, columns()));
        execution.tasks().lockShards(table);
        CopyFormat format = CopyFormat.of(copy, execution.statement().getCharset());
        return isRoutable(format) ? new RoutedCopyIn(this, format) : CoordinatorCopyIn.staging(this);
    }

    /** Has the coordinator check what precedes the rows, where there is anything to check. */
    void checkHeader(CopyFormat format, byte[] bytes, int offset, int length) {
        if (format.binary() || copy.options().stream().anyMatch(CopyInRequest::matchesHeader)) {
            validateOnCoordinator(copy.options().stream().map(Option::sql), bytes, offset, length);
        }
    }

    private static boolean matchesHeader(Option option) {
        return option.name().equals("header") && option.values().stream().anyMatch("match"::equalsIgnoreCase);
    }

    /** Copies no rows into the shell, so that options, columns and privileges get PostgreSQL's own errors. */
    private void validateOnCoordinator(Stream<String> options, byte[] bytes, int offset, int length) {
        String sql = "COPY " + table.name().sql() + " " + clauses(named.columns(), options);
        Backend coordinator = execution.coordinator().join(AccessMode.READ);
        coordinator.queue("SELECT pg_catalog.set_config('shoal.rehearsing_copy', 'on', true)");
        SqlConnection.CopyIn shell = coordinator.copyIn(sql);
        shell.write(bytes, offset, length);
        shell.finish();
        coordinator.execute("SET LOCAL shoal.rehearsing_copy = off");
    }

    /** What follows the table's name in a COPY FROM STDIN with the user's condition. */
    String clauses(List<String> columns, Stream<String> options) {
        return clauses(columns, "STDIN", options);
    }

    String clauses(List<String> columns, String source, Stream<String> options) {
        return (columns.isEmpty() ? "" : nameList(columns) + " ") + "FROM " + source
                + optionList(options)
                + (copy.condition() == null ? "" : " WHERE " + copy.condition().text());
    }

    static String optionList(Stream<String> options) {
        String list = options.collect(joining(", "));
        return list.isEmpty() ? "" : " (" + list + ")";
    }

    static String nameList(List<String> names) {
        return names.stream().map(Quote::identifier).collect(joining(", ", "(", ")"));
    }

    /** The columns that the data has, in its order. */
    List<String> columns() {
        return columns(named, table);
    }

    static List<String> columns(CopyStatement.Table named, Relation table) {
        return named.columns().isEmpty()
                ? table.columns().stream()
                        .filter(column -> !column.generated())
                        .map(Column::name)
                        .toList()
                : named.columns();
    }

    /** Whether the router can find each row's key, and the shards can do the rest. */
    private boolean isRoutable(CopyFormat format) {
        return copy.file() == null
                && copy.options().stream().allMatch(option -> ROUTABLE_OPTIONS.contains(option.name()))
                && isInServerEncoding()
                && format.quote() != '\\'
                && !(format.binary() && table.keyHash().family() == HashFamily.OTHER)
                && (copy.condition() == null || holdsOnWorkers(copy.condition()));
    }

    private boolean isInServerEncoding() {
        String sql = """
                SELECT pg_catalog.pg_client_encoding() = pg_catalog.getdatabaseencoding()
                    AND coalesce(pg_catalog.pg_encoding_to_char(pg_catalog.pg_char_to_encoding($1))
                        = pg_catalog.getdatabaseencoding(), true)""";
        return execution
                .coordinator()
                .join(AccessMode.READ)
                .queryRow(sql, copy.value("encoding").orElse(null))
                .bool(0);
    }

    private boolean holdsOnWorkers(Statement condition) {
        try {
            return TokenStream.of(condition)
                    .whole(ExpressionParser::parseExpression)
                    .findAll(FunctionCall.class)
                    .stream()
                    .allMatch(call -> execution
                            .statement()
                            .getCatalog()
                            .function(call.getSimpleName())
                            .filter(facts -> facts.safeOnWorker()
                                    && facts.volatility() == FunctionProperties.Volatility.IMMUTABLE)
                            .isPresent());
        } catch (UnsupportedSyntaxException e) {
            return false;
        }
    }
}
