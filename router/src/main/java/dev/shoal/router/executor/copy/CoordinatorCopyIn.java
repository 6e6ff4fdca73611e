package dev.shoal.router.executor.copy;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.schemasync.ReferenceTableReplicator;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.plan.PlanExecutor;
import dev.shoal.router.planner.Planner;
import dev.shoal.router.planner.dml.ColumnDefaults;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import java.util.List;
import java.util.Objects;

/** A COPY FROM that the coordinator reads, after which the rows go on to the workers. */
record CoordinatorCopyIn(SqlConnection.CopyIn coordinator, boolean binary, int columns, PassOn passOn)
        implements CopyOperation.In {
    /** Takes the number of rows that the coordinator read, and returns how many were stored. */
    @FunctionalInterface
    interface PassOn {
        long rows(long read);
    }

    static CopyOperation ofReferenceTable(
            Statement statement,
            CopyStatement copy,
            CopyStatement.Table named,
            ReferenceTable table,
            Execution execution) {
        SqlConnection coordinator = execution.coordinator().join(AccessMode.WRITE);
        ReferenceTableReplicator.capture(coordinator);
        return start(coordinator, statement.text(), copy, CopyInRequest.columns(named, table), rows -> {
            ReferenceTableReplicator.ship(execution.nodes());
            return rows;
        });
    }

    /**
     * The general way into a distributed table: through a temporary one, of the same name for the sake of error
     * messages and of the condition.
     */
    static CopyOperation staging(CopyInRequest request) {
        Execution execution = request.execution();
        SqlConnection coordinator = execution.coordinator().join(AccessMode.READ);
        String staged = Quote.qualified("pg_temp", request.table().name().name());
        List<Column> columns = request.table().columns().stream()
                .filter(column -> !column.generated())
                .toList();
        coordinator.execute("CREATE TABLE " + staged
                + columns.stream().map(CoordinatorCopyIn::definition).collect(joining(", ", " (", ")")));
        String clauses = request.clauses(
                request.columns(),
                Objects.requireNonNullElse(request.copy().file(), "STDIN"),
                request.copy().options().stream().map(CopyStatement.Option::sql));
        String filled = columns.stream()
                .filter(column -> request.columns().contains(column.name()) || column.defaultExpression() != null)
                .map(Column::sql)
                .collect(joining(", "));
        String insert = "INSERT INTO " + request.table().name().sql() + " (" + filled
                + ") OVERRIDING SYSTEM VALUE SELECT " + filled + " FROM " + staged;
        return start(coordinator, "COPY " + staged + " " + clauses, request.copy(), request.columns(), read -> {
            String tag = PlanExecutor.execute(
                    Planner.plan(
                            StatementSplitter.single(insert, true),
                            new int[0],
                            execution.statement().planContext()),
                    List.of(),
                    FormatCodes.TEXT,
                    execution,
                    RowSink.DISCARD);
            coordinator.execute("DROP TABLE " + staged);
            return CommandTag.rows(tag);
        });
    }

    private static String definition(Column column) {
        return column.sql() + " " + column.type()
                + (column.collation() == null ? "" : " COLLATE " + column.collation())
                + (column.defaultExpression() == null ? "" : " DEFAULT (" + ColumnDefaults.getExpression(column) + ")");
    }

    private static CopyOperation start(
            SqlConnection coordinator, String sql, CopyStatement copy, List<String> columns, PassOn passOn) {
        return copy.file() == null
                ? new CoordinatorCopyIn(coordinator.copyIn(sql), copy.isBinary(), columns.size(), passOn)
                : new CopyOperation.Finished("COPY " + passOn.rows(CommandTag.rows(coordinator.execute(sql))));
    }

    @Override
    public void data(byte[] bytes, int offset, int length) {
        coordinator.write(bytes, offset, length);
    }

    @Override
    public String done() {
        return "COPY " + passOn.rows(coordinator.finish());
    }

    @Override
    public void fail() {
        coordinator.abort();
    }
}
