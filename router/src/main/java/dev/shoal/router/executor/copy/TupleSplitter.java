package dev.shoal.router.executor.copy;

import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.Tuples;
import java.util.Arrays;

/** Splits the binary format: a header, then for each row a field count and each field's length and bytes. */
final class TupleSplitter extends RowSplitter {
    private static final int SIGNATURE_LENGTH = 11;

    private final int columns;

    TupleSplitter(int columns) {
        this.columns = columns;
    }

    /** A header that is not well formed is passed on whole, for the coordinator to say what is wrong with it. */
    @Override
    int header(byte[] bytes, int from, int to, boolean last) {
        int fixedEnd = from + Tuples.HEADER.length;
        if (fixedEnd <= to) {
            int extension = Bytes.int32(bytes, fixedEnd - Integer.BYTES);
            if (extension < 0
                    || !Arrays.equals(bytes, from, from + SIGNATURE_LENGTH, Tuples.HEADER, 0, SIGNATURE_LENGTH)) {
                rowEnd = to;
                return to;
            }
            if (extension <= to - fixedEnd) {
                rowEnd = fixedEnd + extension;
                return rowEnd;
            }
        }
        rowEnd = to;
        return last ? to : NO_ROW;
    }

    @Override
    int next(byte[] bytes, int from, int to, boolean last) {
        if (to - from < Short.BYTES) {
            return NO_ROW;
        }
        int fields = Bytes.int16(bytes, from);
        if (fields == -1) {
            if (to - from > Short.BYTES) {
                throw malformed("received copy data after EOF marker");
            }
            return NO_ROW;
        }
        if (fields != columns) {
            throw malformed("row field count is " + fields + ", expected " + columns);
        }
        int at = from + Short.BYTES;
        for (int field = 0; field < fields; field++) {
            if (to - at < Integer.BYTES) {
                return incomplete(last);
            }
            int length = Bytes.int32(bytes, at);
            at += Integer.BYTES;
            if (length < -1) {
                throw malformed("invalid field size");
            }
            if (length > to - at) {
                return incomplete(last);
            }
            at += Math.max(length, 0);
        }
        line++;
        rowEnd = at;
        return at;
    }

    private int incomplete(boolean last) {
        if (last) {
            throw malformed("unexpected EOF in COPY data");
        }
        return NO_ROW;
    }
}
