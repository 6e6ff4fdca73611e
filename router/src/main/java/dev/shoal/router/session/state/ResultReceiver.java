package dev.shoal.router.session.state;

import dev.shoal.router.protocol.MessageReader;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;
import java.util.function.Supplier;

/** The destination of a statement's rows: a client's portal, or the spool of a nested statement. */
public interface ResultReceiver extends RowSink {
    short[] getResultFormats();

    /** Starts an attempt and discards the rows of any earlier one. The description is available from the first row on. */
    void beginResult(Supplier<StatementDescription> description);

    default void checkFormatCount(StatementDescription description) {
        int formatCount = getResultFormats().length;
        int columnCount = description.fields().size();
        if (description.returnsRows() && formatCount > 1 && formatCount != columnCount) {
            throw MessageReader.violation(
                    "bind message has " + formatCount + " result formats but query has " + columnCount + " columns");
        }
    }
}
