package dev.shoal.router.protocol;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

/** The layout that a DataRow shares with a row of binary COPY: an int16 count, then each field's length and bytes. */
@SuppressWarnings("MutablePublicArray") // Never written.
public final class Tuples {
    /** What binary COPY data starts with: a signature, no flags and no extension. */
    public static final byte[] HEADER = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0".getBytes(ISO_8859_1);

    public static final byte[] TRAILER = {-1, -1};

    private Tuples() {}

    /** Where a field's length is, in the tuple that starts at {@code tuple}. One past the last field is the end. */
    public static int field(byte[] bytes, int tuple, int index) {
        int at = tuple + Short.BYTES;
        for (int i = 0; i < index; i++) {
            at = nextField(bytes, at);
        }
        return at;
    }

    /** A new tuple of the {@code fieldCount} fields that lie between the offsets {@code start} and {@code end}. */
    public static byte[] slice(byte[] bytes, int start, int end, int fieldCount) {
        byte[] tuple = new byte[Short.BYTES + end - start];
        Bytes.putInt16(tuple, 0, fieldCount);
        System.arraycopy(bytes, start, tuple, Short.BYTES, end - start);
        return tuple;
    }

    public static int nextField(byte[] bytes, int field) {
        return field + Integer.BYTES + Math.max(Bytes.int32(bytes, field), 0);
    }
}
