package dev.shoal.router.executor.copy;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.SqlConnection.ByteSink;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.plan.PlanExecutor;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.planner.Planner;
import dev.shoal.router.planner.dml.DmlPlanner;
import dev.shoal.router.planner.metadata.PlanContext;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.protocol.Tuples;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.statement.CopyStatement;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** COPY TO: a query like any other, whose rows are spelled as COPY data while they stream past. */
final class CopyOut implements CopyOperation.Out {
    private final Execution execution;
    private final CopyStatement copy;
    private final List<String> columns;
    private final Plan plan;

    /** The header line, if one was asked for. */
    private final ByteArrayOutputStream header = new ByteArrayOutputStream();

    private CopyOut(CopyStatement copy, String query, List<String> columns, Execution execution) {
        if (copy.file() != null) {
            throw ShoalException.refuse(
                    "COPY cannot write the rows of a distributed table to a file or program on the server",
                    "Use COPY TO STDOUT, or psql's \\copy.");
        }
        this.execution = execution;
        this.copy = copy;
        this.columns = columns;
        String noRows = columns.stream()
                .map(column -> "NULL AS " + Quote.identifier(column))
                .collect(joining(", ", "COPY (SELECT ", " WHERE false) TO STDOUT"));
        String options = CopyInRequest.optionList(copy.options().stream().map(CopyStatement.Option::sql));
        execution.coordinator().join(AccessMode.READ).copyOut(noRows + options, header::write);
        PlanContext context = execution.statement().planContext();
        Statement statement = StatementSplitter.single(query, context.standardConformingStrings());
        execution.coordinator().setStatement(statement, List.of());
        this.plan = Planner.plan(statement, new int[0], context);
    }

    /** Empty where the coordinator has all that the query reads, and it writes no reference table. */
    static Optional<CopyOperation> ofQuery(CopyStatement copy, CopyStatement.Query query, Execution execution) {
        Statement statement = StatementSplitter.single(
                query.text(), execution.statement().planContext().standardConformingStrings());
        CatalogSnapshot catalog = execution.statement().getCatalog();
        Predicate<String> routed =
                DmlPlanner.parseWrite(statement).isPresent() ? catalog::mentions : catalog::mentionsDistributed;
        if (statement.tokens().stream().noneMatch(token -> token.isName() && routed.test(token.value()))) {
            return Optional.empty();
        }
        StatementDescription description =
                execution.coordinator().join(AccessMode.READ).describe(query.text(), new int[0]);
        if (!description.parameterTypes().isEmpty()) {
            throw ShoalException.of(SqlState.UNDEFINED_PARAMETER, "there is no parameter $1");
        }
        if (!description.returnsRows()) {
            throw ShoalException.refuse("COPY query must have a RETURNING clause", "Use a query that returns rows.");
        }
        List<String> columns = description.fields().stream()
                .map(StatementDescription.Field::name)
                .toList();
        return Optional.of(new CopyOut(copy, query.text(), columns, execution));
    }

    static CopyOut ofTable(CopyStatement copy, CopyStatement.Table named, DistributedTable table, Execution execution) {
        List<String> columns = CopyInRequest.columns(named, table);
        if (!table.traits().rowSecurity()) {
            // The shell has no rows, but it has PostgreSQL's errors for columns, privileges and kinds of table.
            String shell = "COPY " + table.name().sql() + " " + CopyInRequest.nameList(columns) + " TO STDOUT";
            execution.coordinator().join(AccessMode.READ).copyOut(shell, (bytes, offset, length) -> {});
        }
        String query = columns.stream()
                .map(Quote::identifier)
                .collect(joining(", ", "SELECT ", " FROM " + table.name().sql()));
        return new CopyOut(copy, query, columns, execution);
    }

    @Override
    public boolean binary() {
        return copy.isBinary();
    }

    @Override
    public int columns() {
        return columns.size();
    }

    @Override
    public String run(ByteSink client) {
        if (binary()) {
            BinaryStream stream = new BinaryStream(client);
            String tag = execute(FormatCodes.BINARY, stream);
            stream.row(Tuples.TRAILER, 0, Tuples.TRAILER.length);
            return tag;
        }
        RowSink lines =
                new Transcoder(copy, execution.statement(), execution.coordinator()).encoder(alwaysQuoted(), client);
        if (header.size() > 0) {
            client.write(header.toByteArray(), 0, header.size());
        }
        return execute(FormatCodes.TEXT, lines);
    }

    private String execute(short[] formats, RowSink rows) {
        return "COPY " + CommandTag.rows(PlanExecutor.execute(plan, List.of(), formats, execution, rows));
    }

    private BitSet alwaysQuoted() {
        BitSet quoted = new BitSet();
        copy.option("force_quote")
                .ifPresent(option -> IntStream.range(0, columns.size())
                        .filter(i ->
                                option.argument().equals("*") || option.values().contains(columns.get(i)))
                        .forEach(quoted::set));
        return quoted;
    }

    /** Sends the header in one message with the first row, as PostgreSQL does and some drivers require. */
    private static final class BinaryStream implements RowSink {
        private final ByteSink client;
        private boolean started;

        BinaryStream(ByteSink client) {
            this.client = client;
        }

        @Override
        public void row(byte[] bytes, int offset, int length) {
            if (started) {
                client.write(bytes, offset, length);
                return;
            }
            started = true;
            byte[] first = Arrays.copyOf(Tuples.HEADER, Tuples.HEADER.length + length);
            System.arraycopy(bytes, offset, first, Tuples.HEADER.length, length);
            client.write(first, 0, first.length);
        }
    }
}
