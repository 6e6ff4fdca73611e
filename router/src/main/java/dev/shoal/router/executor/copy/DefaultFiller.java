package dev.shoal.router.executor.copy;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.router.executor.CoordinatorConnection;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.planner.dml.ColumnDefaults;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.lexer.StatementSplitter;
import java.util.BitSet;
import java.util.List;

/** Puts in front of each row the defaults that a shard cannot compute, drawn from the coordinator a chunk at a time. */
final class DefaultFiller {
    private final StatementContext statement;
    private final CoordinatorConnection coordinator;
    private final CopyFormat format;
    private final List<Column> columns;
    private final int givenColumns;
    private final String sql;
    private final AccessMode access;
    private final RowChunk filled = new RowChunk();

    DefaultFiller(CopyInRequest request, CopyFormat format) {
        this.statement = request.execution().statement();
        this.coordinator = request.execution().coordinator();
        this.format = format;
        this.givenColumns = request.columns().size();
        this.columns = ColumnDefaults.listSuppliedColumns(request.table(), request.columns());
        this.sql = columns.stream()
                .map(column -> {
                    String value = "CAST(" + ColumnDefaults.getExpression(column) + " AS " + column.baseType() + ")";
                    return format.binary() ? value : asText(value, column);
                })
                .collect(joining(", ", "SELECT ", " FROM pg_catalog.generate_series(1, $1::pg_catalog.int4)"));
        this.access = ColumnDefaults.mayWrite(StatementSplitter.single(sql, true), statement.getCatalog())
                ? AccessMode.WRITE
                : AccessMode.READ;
    }

    /** The text of an integer depends on no setting. */
    private static String asText(String value, Column column) {
        return HashFamily.of(column.baseTypeOid()) == HashFamily.INTEGER ? value : "shoal.to_text(" + value + ")";
    }

    /** The columns that it puts in front. */
    List<String> columns() {
        return columns.stream().map(Column::name).toList();
    }

    /** The result is valid until the next call. */
    RowChunk fill(RowChunk given) {
        if (columns.isEmpty()) {
            return given;
        }
        filled.rows = 0;
        filled.size = 0;
        RowSink sink = format.binary()
                ? (bytes, offset, length) -> joinTuples(bytes, offset, length, given)
                : new LineEncoder(format, new BitSet(), (bytes, offset, length) -> joinLines(bytes, length, given));
        coordinator.run(
                sql,
                List.of(ParameterValue.text(0, Integer.toString(given.rows), statement.getCharset())),
                format.binary() ? FormatCodes.BINARY : FormatCodes.TEXT,
                sink,
                access);
        return filled;
    }

    private void joinTuples(byte[] tuple, int offset, int length, RowChunk given) {
        int start = filled.size;
        filled.append(tuple, offset, length);
        Bytes.putInt16(filled.bytes, start, columns.size() + givenColumns);
        finishRow(start, given, Short.BYTES);
    }

    private void joinLines(byte[] line, int length, RowChunk given) {
        int start = filled.size;
        filled.append(line, 0, length);
        filled.bytes[filled.size - 1] = format.delimiter();
        finishRow(start, given, 0);
    }

    private void finishRow(int start, RowChunk given, int skipped) {
        int row = filled.rows;
        int from = given.starts[row] + skipped;
        filled.append(given.bytes, from, given.ends[row] - from);
        filled.addRow(start, filled.size, given.lines[row]);
    }
}
