package dev.shoal.router.executor.task;

import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.IdentityHashMap;
import java.util.List;

/**
 * Several writes of one worker as one statement with a CTE for each, so that they share a snapshot and PostgreSQL
 * re-checks their rows as it would for one table. The statement releases the snapshot barrier before it does anything else.
 *
 * <p>Each write contributes a <em>segment</em> to the result: its RETURNING columns, then an int8 marker. The marker is the
 * write's index for a returned row. A write without RETURNING has one row, whose marker adds {@code (1 + row count) << 20}.
 * Segments of the same types are stacked by UNION ALL. Others lie side by side, NULL in all but their own rows.
 */
final class MergedWrite implements RowSink {
    private static final int INDEX_BITS = 20;

    private final List<Task> writes;
    private final List<TaskSyntax> syntaxes;
    private final long[] rowCounts;
    private final List<ParameterValue> parameters = new ArrayList<>();
    private final IdentityHashMap<ParameterValue, Integer> parameterNumbers = new IdentityHashMap<>();
    private final int returningCount;
    private final boolean isSideBySide;
    private byte[] rowBuffer = {};

    /** The writes that have RETURNING must return the same columns in the same formats. */
    MergedWrite(List<Task> writes, List<TaskSyntax> syntaxes) {
        this.writes = writes;
        this.syntaxes = syntaxes;
        this.rowCounts = new long[writes.size()];
        this.returningCount =
                (int) syntaxes.stream().filter(TaskSyntax::returnsRows).count();
        this.isSideBySide = returningCount > 0
                && (returningCount < writes.size() || syntaxes.stream().anyMatch(TaskSyntax::mayReturnWholeRow));
    }

    Task buildTask() {
        StringBuilder sql = new StringBuilder("WITH ");
        for (int i = 0; i < writes.size(); i++) {
            sql.append(i == 0 ? "" : ", ").append("shoal_write_").append(i).append(" AS (");
            appendWrite(sql, i);
            sql.append(syntaxes.get(i).returnsRows() ? ")" : " RETURNING 1)");
        }
        sql.append(" SELECT * FROM (");
        for (int i = 0; i < writes.size(); i++) {
            if (!isSideBySide) {
                sql.append(i == 0 ? "" : " UNION ALL ").append(buildSegment(i));
            } else if (i == 0) {
                sql.append("SELECT * FROM (").append(buildSegment(i)).append(") s0");
            } else {
                sql.append(" FULL JOIN (")
                        .append(buildSegment(i))
                        .append(") s")
                        .append(i)
                        .append(" ON false");
            }
        }
        sql.append(") shoal_rows WHERE (SELECT shoal.begin_write())");
        boolean recurs = writes.stream().allMatch(Task::recurs);
        return new Task(writes.getFirst().node(), sql.toString(), parameters, buildFormats(), this, recurs);
    }

    private void appendWrite(StringBuilder sql, int index) {
        Statement statement = syntaxes.get(index).statement();
        int position = 0;
        for (Token token : statement.tokens()) {
            if (token.kind() == Token.Kind.PARAMETER) {
                ParameterValue value = writes.get(index).parameters().get(token.parameterNumber() - 1);
                sql.append(statement.text(), position, token.start())
                        .append('$')
                        .append(addParameter(value));
                position = token.end();
            }
        }
        sql.append(statement.text(), position, statement.text().length());
    }

    private int addParameter(ParameterValue value) {
        return parameterNumbers.computeIfAbsent(value, added -> {
            parameters.add(added);
            return parameters.size();
        });
    }

    private String buildSegment(int index) {
        return syntaxes.get(index).returnsRows()
                ? "SELECT *, " + index + "::pg_catalog.int8 FROM shoal_write_" + index
                : "SELECT " + index + " + (1 + pg_catalog.count(*)) * " + (1 << INDEX_BITS) + " FROM shoal_write_"
                        + index;
    }

    private short[] buildFormats() {
        short[] allFormats = FormatCodes.TEXT;
        for (int i = 0; i < (isSideBySide ? writes.size() : 1); i++) {
            short[] formats = syntaxes.get(i).returnsRows() ? writes.get(i).formats() : FormatCodes.TEXT;
            if (syntaxes.get(i).returnsRows() && formats.length <= 1) {
                return formats;
            }
            int start = allFormats.length;
            allFormats = Arrays.copyOf(allFormats, start + formats.length + 1);
            System.arraycopy(formats, 0, allFormats, start, formats.length);
        }
        return allFormats;
    }

    @Override
    public void row(byte[] row, int offset, int length) {
        int totalCount = Bytes.int16(row, offset);
        int returnedCount = isSideBySide ? (totalCount - writes.size()) / returningCount : totalCount - 1;
        int segmentStart = offset + Short.BYTES;
        for (int segment = 0; ; segment++) {
            int columnCount = syntaxes.get(segment).returnsRows() ? returnedCount : 0;
            int markerField = segmentStart;
            for (int i = 0; i < columnCount; i++) {
                markerField += Integer.BYTES + Math.max(0, Bytes.int32(row, markerField));
            }
            if (Bytes.int32(row, markerField) >= 0) {
                readSegment(row, segmentStart, markerField, columnCount);
                return;
            }
            segmentStart = markerField + Integer.BYTES;
        }
    }

    private void readSegment(byte[] row, int start, int markerField, int columnCount) {
        long marker = readMarker(row, markerField);
        int index = (int) (marker & ((1 << INDEX_BITS) - 1));
        if (marker != index) {
            rowCounts[index] = (marker >>> INDEX_BITS) - 1;
            return;
        }
        rowCounts[index]++;
        int rowLength = Short.BYTES + markerField - start;
        if (rowBuffer.length < rowLength) {
            rowBuffer = new byte[rowLength];
        }
        System.arraycopy(row, start, rowBuffer, Short.BYTES, markerField - start);
        Bytes.putInt16(rowBuffer, 0, columnCount);
        writes.get(index).sink().row(rowBuffer, 0, rowLength);
    }

    /** The marker is below 2^56, so its binary format starts with a zero byte, which no text does. */
    private static long readMarker(byte[] row, int field) {
        int start = field + Integer.BYTES;
        return row[start] == 0
                ? Bytes.int64(row, start)
                : Long.parseLong(new String(row, start, Bytes.int32(row, field), StandardCharsets.US_ASCII));
    }

    String getCommandTag(int index) {
        return syntaxes.get(index).getTagPrefix() + rowCounts[index];
    }
}
