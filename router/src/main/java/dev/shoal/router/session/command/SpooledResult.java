package dev.shoal.router.session.command;

import dev.shoal.router.executor.nested.NestedResult;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.RowSpool;
import dev.shoal.router.protocol.StatementDescription;
import dev.shoal.router.session.state.ResultReceiver;
import java.util.function.Supplier;

/** Collects the result of a nested statement, for the outer statement to read after it has ended. */
final class SpooledResult implements ResultReceiver, NestedResult {

    private final short[] formats;
    private final RowSpool spool = new RowSpool();

    private Supplier<StatementDescription> description = () -> StatementDescription.NOTHING;
    private String commandTag = "";

    SpooledResult(short[] formats) {
        this.formats = formats;
    }

    @Override
    public short[] getResultFormats() {
        return formats;
    }

    @Override
    public void beginResult(Supplier<StatementDescription> newDescription) {
        spool.close();
        description = newDescription;
    }

    @Override
    public void row(byte[] bytes, int offset, int length) {
        spool.row(bytes, offset, length);
    }

    void setCommandTag(String commandTag) {
        this.commandTag = commandTag;
    }

    @Override
    public StatementDescription getDescription() {
        return description.get();
    }

    @Override
    public String getCommandTag() {
        return commandTag;
    }

    @Override
    public boolean readRow(RowSink sink) {
        return spool.readRow(sink);
    }

    @Override
    public void close() {
        spool.close();
    }
}
