package dev.shoal.router.executor.copy;

import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.Tuples;
import java.util.Arrays;

/** Reads one field of a row as the server would, free of quotes and escapes. The value is valid until the next read. */
final class FieldReader {
    private final CopyFormat format;
    private final byte[] nullMarker;
    private final int index;
    private final boolean forceNull;
    private final boolean forceNotNull;

    private byte[] decoded = new byte[64];
    private byte[] bytes = decoded;
    private int offset;
    private int length;

    /** Whether the field that was last skipped needs no decoding. */
    private boolean plain;

    FieldReader(CopyFormat format, int index, boolean forceNull, boolean forceNotNull) {
        this.format = format;
        this.nullMarker = format.nullMarker();
        this.index = index;
        this.forceNull = forceNull;
        this.forceNotNull = forceNotNull;
    }

    byte[] bytes() {
        return bytes;
    }

    int offset() {
        return offset;
    }

    int length() {
        return length;
    }

    /** Returns false for NULL, and for a row that is too short, which any shard will reject. */
    boolean read(byte[] row, int from, int to) {
        bytes = row;
        if (format.binary()) {
            offset = Tuples.field(row, from, index) + Integer.BYTES;
            length = Bytes.int32(row, offset - Integer.BYTES);
            return length >= 0;
        }
        int end = from - 1;
        for (int field = 0; field <= index; field++) {
            if (end == to) {
                return false;
            }
            offset = end + 1;
            plain = true;
            end = format.csv() ? skipCsv(row, offset, to) : skipText(row, offset, to);
        }
        length = end - offset;
        if (!format.csv() && isNullMarker()) {
            return false;
        }
        if (!plain) {
            decode(row, offset, end);
        }
        return !format.csv() || !isNullMarker() || (plain ? forceNotNull : !forceNull);
    }

    private boolean isNullMarker() {
        return length == nullMarker.length && Arrays.equals(bytes, offset, offset + length, nullMarker, 0, length);
    }

    private int skipText(byte[] row, int from, int to) {
        byte delimiter = format.delimiter();
        int at = from;
        while (at < to && row[at] != delimiter) {
            if (row[at++] == '\\') {
                plain = false;
                at++;
            }
        }
        return Math.min(at, to);
    }

    private int skipCsv(byte[] row, int from, int to) {
        byte delimiter = format.delimiter();
        byte quote = format.quote();
        boolean quoted = false;
        int at = from;
        for (; at < to && (quoted || row[at] != delimiter); at++) {
            if (quoted && isEscape(row, at, to)) {
                at++;
            } else if (row[at] == quote) {
                quoted = !quoted;
                plain = false;
            }
        }
        return at;
    }

    private boolean isEscape(byte[] row, int at, int to) {
        return row[at] == format.escape()
                && at + 1 < to
                && (row[at + 1] == format.quote() || row[at + 1] == format.escape());
    }

    private void decode(byte[] row, int from, int to) {
        if (decoded.length < to - from) {
            decoded = new byte[to - from];
        }
        bytes = decoded;
        offset = 0;
        length = 0;
        if (format.csv()) {
            decodeCsv(row, from, to);
        } else {
            decodeText(row, from, to);
        }
    }

    private void decodeCsv(byte[] row, int from, int to) {
        boolean quoted = false;
        int at = from;
        while (at < to) {
            if (quoted && isEscape(row, at, to)) {
                decoded[length++] = row[++at];
            } else if (row[at] == format.quote()) {
                quoted = !quoted;
            } else {
                decoded[length++] = row[at];
            }
            at++;
        }
    }

    private void decodeText(byte[] row, int from, int to) {
        int at = from;
        while (at < to) {
            if (row[at] != '\\' || at + 1 == to) {
                decoded[length++] = row[at++];
            } else if (Character.digit(row[at + 1], 8) >= 0) {
                at = decodeNumber(row, at + 1, Math.min(to, at + 4), 8);
            } else if (row[at + 1] == 'x' && at + 2 < to && Character.digit(row[at + 2], 16) >= 0) {
                at = decodeNumber(row, at + 2, Math.min(to, at + 4), 16);
            } else {
                int control = CopyFormat.CONTROL_LETTERS.indexOf(row[at + 1]);
                decoded[length++] = control < 0 ? row[at + 1] : (byte) ('\b' + control);
                at += 2;
            }
        }
    }

    private int decodeNumber(byte[] row, int from, int to, int radix) {
        int value = 0;
        int at = from;
        while (at < to && Character.digit(row[at], radix) >= 0) {
            value = value * radix + Character.digit(row[at++], radix);
        }
        decoded[length++] = (byte) value;
        return at;
    }
}
