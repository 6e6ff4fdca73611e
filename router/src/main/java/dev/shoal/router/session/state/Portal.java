package dev.shoal.router.session.state;

import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.RowSpool;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A statement with its parameter values, and the delivery of its rows to the client. A statement always runs to completion. The
 * rows beyond an Execute's limit are spooled, so a suspended portal holds no resources on the servers.
 */
public final class Portal implements ResultReceiver {
    /** Whether an Execute also sends the description. Sending it with the first row allows the statement to be planned again. */
    public enum DescribeMode {
        NEVER,
        /** The simple protocol: RowDescription, but no NoData. */
        IF_ROWS,
        ALWAYS
    }

    public final PreparedStatement prepared;
    public final List<ParameterValue> parameters;
    public final short[] formats;

    private final ClientOutput output;

    private DescribeMode describeMode = DescribeMode.NEVER;
    private Supplier<StatementDescription> description = () -> StatementDescription.NOTHING;
    private boolean described;
    private long rowLimit;
    private long sentRowCount;
    private long position;
    private @Nullable RowSpool spool;
    private @Nullable String commandTag;
    private @Nullable ShoalException deferredError;

    /** Whether this is a query that should have taken its snapshot at Bind, but has side effects and so cannot run early. */
    boolean awaitsSnapshot;

    public Portal(PreparedStatement prepared, List<ParameterValue> parameters, short[] formats, ClientOutput output) {
        this.prepared = prepared;
        this.parameters = parameters;
        this.formats = formats;
        this.output = output;
    }

    /** Gives the parameters that the client left open the types that the coordinator found. */
    public static List<ParameterValue> resolveTypes(List<ParameterValue> parameters, StatementDescription description) {
        List<Integer> types = description.parameterTypes();
        if (parameters.size() != types.size()) {
            throw ShoalException.of(SqlState.UNDEFINED_PARAMETER, "there is no parameter $" + (parameters.size() + 1));
        }
        ParameterValue[] typed = new ParameterValue[types.size()];
        for (int i = 0; i < typed.length; i++) {
            typed[i] = parameters.get(i).withType(types.get(i));
        }
        return List.of(typed);
    }

    /** Prepares for an Execute. A {@code maxRowCount} of 0 means all rows. */
    public void beginExecute(DescribeMode mode, int maxRowCount) {
        describeMode = mode;
        rowLimit = maxRowCount > 0 ? maxRowCount : Long.MAX_VALUE;
    }

    @Override
    public short[] getResultFormats() {
        return formats;
    }

    @Override
    public void beginResult(Supplier<StatementDescription> newDescription) {
        close();
        awaitsSnapshot = false;
        description = newDescription;
        described = false;
        sentRowCount = 0;
        position = 0;
    }

    public StatementDescription getDescription() {
        return description.get();
    }

    @Override
    public void row(byte[] bytes, int offset, int length) {
        sendDescription();
        if (sentRowCount < rowLimit) {
            position++;
            sendRow(bytes, offset, length);
        } else {
            spool = spool == null ? new RowSpool() : spool;
            spool.row(bytes, offset, length);
        }
    }

    private void sendRow(byte[] bytes, int offset, int length) {
        sentRowCount++;
        output.getWriter().message('D', bytes, offset, length);
    }

    private void sendDescription() {
        if (!described) {
            described = true;
            if (prepared.named && description.get().returnsRows()) {
                prepared.checkResultTypeUnchanged(description.get());
            }
            if (describeMode == DescribeMode.ALWAYS
                    || (describeMode == DescribeMode.IF_ROWS
                            && description.get().returnsRows())) {
                output.sendRowDescription(description.get(), formats);
            }
        }
    }

    public boolean hasRun() {
        return commandTag != null || deferredError != null;
    }

    /** Ends an Execute with CommandComplete, or with PortalSuspended if it reached its row limit. */
    public void finish(String tag) {
        sendDescription();
        commandTag = tag;
        if (sentRowCount == rowLimit) {
            output.sendEmptyMessage('s');
        } else {
            output.sendCommandComplete(tag);
        }
    }

    /** Spools all rows of {@code execution}, which returns the command tag, and sends nothing. */
    public void spool(Supplier<String> execution) {
        describeMode = DescribeMode.NEVER;
        rowLimit = 0;
        commandTag = execution.get();
    }

    public void markAwaitingSnapshot() {
        awaitsSnapshot = true;
    }

    /** Makes the first read of this portal fail with {@code error}. */
    public void deferError(ShoalException error) {
        deferredError = error;
    }

    /** Serves an Execute from the spool. */
    public void resume() {
        checkDeferredError();
        described = false;
        sendDescription();
        sentRowCount = 0;
        readSpooledRows(rowLimit, this::sendRow);
        finish(CommandTag.withRowCount(Objects.requireNonNull(commandTag), sentRowCount));
    }

    /** Passes up to {@code maxRowCount} rows to {@code sink}, and returns their number. */
    public long readSpooledRows(long maxRowCount, RowSink sink) {
        checkDeferredError();
        long rowCount = 0;
        while (spool != null && rowCount < maxRowCount && spool.readRow(sink)) {
            rowCount++;
        }
        position += rowCount;
        return rowCount;
    }

    private void checkDeferredError() {
        if (deferredError != null) {
            throw deferredError;
        }
    }

    /** Returns the number of rows that have been read. */
    public long getPosition() {
        return position;
    }

    public void close() {
        if (spool != null) {
            spool.close();
            spool = null;
        }
    }
}
