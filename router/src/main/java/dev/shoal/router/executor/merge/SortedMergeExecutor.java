package dev.shoal.router.executor.merge;

import dev.shoal.catalog.Row;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.plan.SortedMerge;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.PriorityQueue;
import java.util.regex.Pattern;
import org.postgresql.core.Oid;

/** Runs one {@link Step.MergeSorted}. It returns a row as soon as every task has sent that one or a later one. */
public final class SortedMergeExecutor {
    private static final int CANCEL_CHECK_INTERVAL_ROWS = 4096;
    private static final Pattern SMALL_INTEGER = Pattern.compile("\\d{1,18}");

    private final Step.MergeSorted step;
    private final SortedMerge merge;
    private final StepExecutor executor;
    private final Execution execution;

    /** The runs that have a current row. */
    private final PriorityQueue<SortedRun> readyRuns;

    private final List<SortedRun> runs = new ArrayList<>();
    private RowSink sink = RowSink.DISCARD;
    private long offset;
    private long limit;
    private long mergedRowCount;
    private long receivedRowCount;
    private long receivedByteCount;

    public SortedMergeExecutor(Step.MergeSorted step, StepExecutor executor, Execution execution) {
        this.step = step;
        this.merge = step.merge();
        this.executor = executor;
        this.execution = execution;
        this.readyRuns = new PriorityQueue<>(new SortKeyComparator(merge.keys()));
    }

    /** Sends the rows to {@code resultSink} in the given formats, and returns the command tag. */
    public String run(short[] formats, RowSink resultSink) {
        sink = resultSink;
        readBounds();
        try {
            executor.runWithSinkPerTask(step.tasks(), getTaskFormats(formats), () -> {
                SortedRun run = new SortedRun(merge.columnCount());
                runs.add(run);
                return (bytes, start, length) -> receiveRow(run, bytes, start, length);
            });
            mergeRows(1);
        } finally {
            runs.forEach(SortedRun::close);
        }
        return "SELECT " + Math.max(0, mergedRowCount - offset);
    }

    public long getReceivedRowCount() {
        return receivedRowCount;
    }

    public long getReceivedByteCount() {
        return receivedByteCount;
    }

    private short[] getTaskFormats(short[] formats) {
        short[] taskFormats = new short[merge.columnCount() + merge.keys().size()];
        for (int column = 0; column < taskFormats.length; column++) {
            taskFormats[column] =
                    (short) (column >= merge.columnCount() || FormatCodes.isBinary(formats, column) ? 1 : 0);
        }
        return taskFormats;
    }

    private void receiveRow(SortedRun run, byte[] bytes, int start, int length) {
        receivedRowCount++;
        receivedByteCount += length;
        if (!isLimitReached()) {
            run.append(bytes, start, length);
            if (!run.hasRow() && run.advance()) {
                readyRuns.add(run);
                mergeRows(merge.keys().isEmpty() ? 1 : runs.size());
            }
        }
    }

    /** Returns rows while at least {@code requiredRunCount} runs have one. */
    private void mergeRows(int requiredRunCount) {
        while (readyRuns.size() >= requiredRunCount && !isLimitReached()) {
            SortedRun run = readyRuns.remove();
            if (mergedRowCount++ >= offset) {
                run.sendResultColumns(sink);
            }
            if (mergedRowCount % CANCEL_CHECK_INTERVAL_ROWS == 0) {
                execution.statement().checkCancelled();
            }
            if (run.advance()) {
                readyRuns.add(run);
            }
        }
    }

    private boolean isLimitReached() {
        return mergedRowCount - offset >= limit;
    }

    private void readBounds() {
        offset = readBound(merge.offset());
        limit = readBound(merge.limit());
        if (offset < 0 || limit < 0) {
            List<Row> rows = new ArrayList<>();
            executor.run(merge.boundsQuery(), FormatCodes.TEXT, DataRows.collect(rows, StandardCharsets.US_ASCII));
            offset = rows.getFirst().nullable(0) == null ? 0 : rows.getFirst().int8(0);
            limit = rows.getFirst().nullable(1) == null
                    ? Long.MAX_VALUE
                    : rows.getFirst().int8(1);
        }
        if (offset < 0) {
            throw ShoalException.of(SqlState.INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE, "OFFSET must not be negative");
        } else if (limit < 0) {
            throw ShoalException.of(SqlState.INVALID_ROW_COUNT_IN_LIMIT_CLAUSE, "LIMIT must not be negative");
        }
    }

    /** Returns a negative number unless {@code bound} is plainly an integer that is not negative. */
    private long readBound(SortedMerge.Bound bound) {
        return switch (bound) {
            case SortedMerge.Bound.Constant constant -> constant.value();
            case SortedMerge.Bound.Parameter parameter ->
                readInteger(executor.getParameters().get(parameter.number() - 1));
            case SortedMerge.Bound.Computed computed -> -1;
        };
    }

    private static long readInteger(ParameterValue value) {
        byte[] bytes = value.bytes();
        int width =
                switch (value.type()) {
                    case Oid.INT2 -> Short.BYTES;
                    case Oid.INT4 -> Integer.BYTES;
                    case Oid.INT8 -> Long.BYTES;
                    default -> 0;
                };
        if (bytes == null || width == 0 || value.rest() != null) {
            return -1;
        } else if (value.binary()) {
            return value.length() == width ? SortKeyComparator.readInteger(bytes, value.offset(), width) : -1;
        }
        String text = new String(bytes, value.offset(), value.length(), StandardCharsets.ISO_8859_1);
        return SMALL_INTEGER.matcher(text).matches() ? Long.parseLong(text) : -1;
    }
}
