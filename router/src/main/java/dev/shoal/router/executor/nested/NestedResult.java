package dev.shoal.router.executor.nested;

import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.StatementDescription;

/** The result of a nested statement that has ended. Its rows are spooled, so other statements may run between reads. */
public interface NestedResult extends AutoCloseable {
    StatementDescription getDescription();

    String getCommandTag();

    /** Passes the next row to {@code sink}, or returns false if there is none. */
    boolean readRow(RowSink sink);

    default void readAllRows(RowSink sink) {
        boolean hasMoreRows = true;
        while (hasMoreRows) {
            hasMoreRows = readRow(sink);
        }
    }

    @Override
    void close();
}
