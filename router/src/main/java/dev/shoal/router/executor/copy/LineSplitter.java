package dev.shoal.router.executor.copy;

import dev.shoal.sql.ShoalException;

/** Splits the text and CSV formats. The first line break decides the style of all the others. */
final class LineSplitter extends RowSplitter {
    private enum LineBreak {
        UNKNOWN,
        LF,
        CR,
        CRLF
    }

    private static final int NOT_A_MARKER = -2;

    private final boolean csv;
    private final byte quote;
    private final byte escape;
    private final boolean[] special = new boolean[256];

    /** From PostgreSQL 18, {@code \.} is data in CSV, and in text it must stand alone on its line. */
    private final boolean strictMarker;

    private LineBreak lineBreak = LineBreak.UNKNOWN;

    LineSplitter(CopyFormat format, int serverVersion) {
        this.csv = format.csv();
        this.quote = format.quote();
        this.escape = format.escape();
        this.strictMarker = serverVersion >= 18;
        special['\n'] = true;
        special['\r'] = true;
        special[(csv ? quote : '\\') & 0xff] = true;
    }

    @Override
    int header(byte[] bytes, int from, int to, boolean last) {
        return next(bytes, from, to, last);
    }

    @Override
    int next(byte[] bytes, int from, int to, boolean last) {
        if (ended || from == to) {
            return NO_ROW;
        }
        if (csv && !strictMarker && bytes[from] == '\\' && marker(bytes, from, from, to, last) != NOT_A_MARKER) {
            return NO_ROW;
        }
        long firstLine = line;
        int next = scan(bytes, from, to, last);
        line = next == NO_ROW ? firstLine : line + 1;
        return next;
    }

    private int scan(byte[] bytes, int from, int to, boolean last) {
        boolean[] special = this.special;
        int at = from;
        while (true) {
            while (at < to && !special[bytes[at] & 0xff]) {
                at++;
            }
            if (at == to) {
                rowEnd = to;
                return last ? to : NO_ROW;
            }
            if (bytes[at] == '\n' || bytes[at] == '\r') {
                rowEnd = at;
                return afterLineBreak(bytes, at, to, last);
            }
            if (csv) {
                at = afterQuotes(bytes, at + 1, to, last);
                if (at == NO_ROW) {
                    return NO_ROW;
                }
            } else if (at + 1 == to) {
                // The server drops a backslash that escapes nothing.
                rowEnd = at;
                return last ? to : NO_ROW;
            } else if (bytes[at + 1] == '.') {
                rowEnd = at;
                int next = marker(bytes, from, at, to, last);
                return at == from ? NO_ROW : next;
            } else {
                at += 2;
            }
        }
    }

    /** A doubled quote needs no care: it closes one stretch of quoted text and opens the next. */
    private int afterQuotes(byte[] bytes, int from, int to, boolean last) {
        byte counted = (byte) (lineBreak == LineBreak.LF ? '\n' : '\r');
        for (int at = from; at < to; at++) {
            byte b = bytes[at];
            if (b == quote) {
                return at + 1;
            } else if (b == escape && at + 1 < to && (bytes[at + 1] == quote || bytes[at + 1] == escape)) {
                at++;
            } else if (b == counted) {
                line++;
            }
        }
        if (last) {
            throw malformed("unterminated CSV quoted field");
        }
        return NO_ROW;
    }

    private int afterLineBreak(byte[] bytes, int at, int to, boolean last) {
        if (bytes[at] == '\n') {
            if (lineBreak == LineBreak.CR || lineBreak == LineBreak.CRLF) {
                throw stray("newline", "\\n");
            }
            lineBreak = LineBreak.LF;
            return at + 1;
        }
        if (lineBreak == LineBreak.CR) {
            return at + 1;
        }
        if (at + 1 == to && !last) {
            return NO_ROW;
        }
        boolean pair = at + 1 < to && bytes[at + 1] == '\n';
        if (lineBreak == LineBreak.LF || (lineBreak == LineBreak.CRLF && !pair)) {
            throw stray("carriage return", "\\r");
        }
        lineBreak = pair ? LineBreak.CRLF : LineBreak.CR;
        return pair ? at + 2 : at + 1;
    }

    /** Reads what may be the end-of-data marker, whose backslash is at {@code at}, and returns what follows it. */
    private int marker(byte[] bytes, int rowStart, int at, int to, boolean last) {
        int end = at + (lineBreak == LineBreak.CRLF ? 4 : 3);
        if (end > to && !last) {
            return NO_ROW;
        }
        if (at + 1 == to || bytes[at + 1] != '.') {
            return NOT_A_MARKER;
        }
        byte first = at + 2 < to ? bytes[at + 2] : 0;
        byte closing = end <= to ? bytes[end - 1] : 0;
        boolean opens = lineBreak != LineBreak.CRLF || first == '\r';
        if (!opens || (closing != '\r' && closing != '\n')) {
            if (csv) {
                return NOT_A_MARKER;
            }
            throw first == '\n' ? mismatchedMarker() : corruptMarker();
        }
        if (lineBreak != LineBreak.UNKNOWN && (closing == '\r') != (lineBreak == LineBreak.CR)) {
            throw mismatchedMarker();
        }
        if (strictMarker && at > rowStart) {
            throw corruptMarker();
        }
        ended = true;
        return end;
    }

    private ShoalException corruptMarker() {
        return malformed(strictMarker ? "end-of-copy marker is not alone on its line" : "end-of-copy marker corrupt");
    }

    private ShoalException mismatchedMarker() {
        return malformed("end-of-copy marker does not match previous newline style");
    }

    private ShoalException stray(String character, String escaped) {
        String remedy = csv ? "quoted CSV field" : '"' + escaped + '"';
        return malformed((csv ? "unquoted " : "literal ") + character + " found in data")
                .with(ShoalException.HINT, "Use " + remedy + " to represent " + character + ".");
    }
}
