package dev.shoal.router.executor.copy;

import dev.shoal.catalog.SqlConnection.ByteSink;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.Tuples;
import java.util.Arrays;
import java.util.BitSet;

/**
 * Spells rows of text values as lines of COPY text or CSV, byte for byte as the server does. The encoding must be one
 * in which no ASCII byte is part of another character.
 */
final class LineEncoder implements RowSink {
    private final CopyFormat format;
    private final BitSet alwaysQuoted;
    private final boolean[] special = new boolean[256];
    private final ByteSink lines;

    private byte[] line = new byte[256];
    private int size;

    /** @param lines takes each line whole, with its line break */
    LineEncoder(CopyFormat format, BitSet alwaysQuoted, ByteSink lines) {
        this.format = format;
        this.alwaysQuoted = alwaysQuoted;
        this.lines = lines;
        special[format.delimiter() & 0xff] = true;
        if (format.csv()) {
            special[format.quote() & 0xff] = true;
            special['\n'] = true;
            special['\r'] = true;
        } else {
            special['\\'] = true;
            Arrays.fill(special, '\b', '\r' + 1, true);
        }
    }

    @Override
    public void row(byte[] bytes, int offset, int length) {
        int columns = Bytes.int16(bytes, offset);
        size = 0;
        reserve(length);
        int field = offset + Short.BYTES;
        for (int column = 0; column < columns; column++) {
            if (column > 0) {
                put(format.delimiter());
            }
            int from = field + Integer.BYTES;
            int to = Tuples.nextField(bytes, field);
            if (Bytes.int32(bytes, field) < 0) {
                put(format.nullMarker(), 0, format.nullMarker().length);
            } else if (!format.csv()) {
                text(bytes, from, to);
            } else if (alwaysQuoted.get(column) || needsQuotes(bytes, from, to, columns)) {
                quoted(bytes, from, to);
            } else {
                put(bytes, from, to);
            }
            field = to;
        }
        put('\n');
        lines.write(line, 0, size);
    }

    private void text(byte[] bytes, int from, int to) {
        int at = from;
        while (true) {
            int next = nextSpecial(bytes, at, to);
            put(bytes, at, next);
            if (next == to) {
                return;
            }
            byte b = bytes[next];
            put('\\');
            put(b >= '\b' && b <= '\r' ? CopyFormat.CONTROL_LETTERS.charAt(b - '\b') : b);
            at = next + 1;
        }
    }

    private boolean needsQuotes(byte[] bytes, int from, int to, int columns) {
        boolean looksLikeEnd = columns == 1 && to - from == 2 && bytes[from] == '\\' && bytes[from + 1] == '.';
        return looksLikeEnd
                || nextSpecial(bytes, from, to) < to
                || Arrays.equals(bytes, from, to, format.nullMarker(), 0, format.nullMarker().length);
    }

    private void quoted(byte[] bytes, int from, int to) {
        put(format.quote());
        for (int at = from; at < to; at++) {
            if (bytes[at] == format.quote() || bytes[at] == format.escape()) {
                put(format.escape());
            }
            put(bytes[at]);
        }
        put(format.quote());
    }

    private int nextSpecial(byte[] bytes, int from, int to) {
        int at = from;
        while (at < to && !special[bytes[at] & 0xff]) {
            at++;
        }
        return at;
    }

    private void put(int b) {
        reserve(1);
        line[size++] = (byte) b;
    }

    private void put(byte[] bytes, int from, int to) {
        reserve(to - from);
        System.arraycopy(bytes, from, line, size, to - from);
        size += to - from;
    }

    private void reserve(int more) {
        if (more > line.length - size) {
            line = Arrays.copyOf(line, Math.max(size + more, line.length + line.length / 2));
        }
    }
}
