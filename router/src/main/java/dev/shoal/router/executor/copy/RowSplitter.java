package dev.shoal.router.executor.copy;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;

/**
 * Finds where the rows of COPY data end, exactly as the server would. A row that is not complete yet leaves no trace,
 * so the caller offers it again, from its start, when more has arrived.
 */
abstract sealed class RowSplitter permits LineSplitter, TupleSplitter {
    static final int NO_ROW = -1;

    int rowEnd;
    long line;
    boolean ended;

    /**
     * Reads the row that starts at {@code from}.
     *
     * @param last whether the data ends at {@code to}
     * @return where the next row starts, or {@link #NO_ROW}
     */
    abstract int next(byte[] bytes, int from, int to, boolean last);

    /** Like {@link #next}, for what precedes the rows. */
    abstract int header(byte[] bytes, int from, int to, boolean last);

    /** Where the last row ended, without its line break. */
    final int rowEnd() {
        return rowEnd;
    }

    /** The server's number for the last row, or for the one that was malformed. */
    final long line() {
        return line;
    }

    /** Whether the marker that ends the data has been read. */
    final boolean ended() {
        return ended;
    }

    final ShoalException malformed(String message) {
        line++;
        return ShoalException.of(SqlState.BAD_COPY_FILE_FORMAT, message);
    }
}
