package dev.shoal.catalog;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** One connection to one PostgreSQL server. Every failure is a {@link ShoalException}. */
public interface SqlConnection {
    /**
     * Runs one statement with parameters {@code $1}, {@code $2}, ... A parameter is sent as the text of its {@code
     * toString()}, and a {@link java.util.Collection} as an array literal; the server infers its type.
     */
    List<Row> query(String sql, @Nullable Object... parameters);

    /** Runs any number of statements in one round trip, and returns the command tag of the last. */
    String execute(String script);

    /** Starts a {@code COPY ... FROM STDIN}. The connection serves nothing else until it is finished or aborted. */
    CopyIn copyIn(String sql);

    /** Runs a {@code COPY ... TO STDOUT}, passing on one row at a time, and returns the row count. */
    long copyOut(String sql, ByteSink rows);

    /** The first row of a statement that always has one. */
    default Row queryRow(String sql, @Nullable Object... parameters) {
        return query(sql, parameters).getFirst();
    }

    /** Takes bytes that are valid only during the call. */
    @FunctionalInterface
    interface ByteSink {
        void write(byte[] bytes, int offset, int length);
    }

    interface CopyIn extends ByteSink {
        /** Ends the data and returns the row count. */
        long finish();

        void abort();
    }
}
