package dev.shoal.router.protocol;

/**
 * Takes rows as the body of a DataRow message: an int16 column count, then for each column an int32 length (-1 for
 * NULL) and the bytes. That is also a tuple of binary COPY. The bytes are valid only during the call.
 */
@FunctionalInterface
public interface RowSink {
    RowSink DISCARD = (bytes, offset, length) -> {};

    void row(byte[] bytes, int offset, int length);
}
