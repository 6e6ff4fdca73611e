package dev.shoal.sql.lexer;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;

/** Decodes the pieces of one string literal. Octal and hexadecimal escapes stand for bytes, so it collects bytes. */
final class EscapeDecoder {
    private final boolean backslashes;
    private final Charset charset;
    private boolean hasNonAsciiByte;
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final StringBuilder pending = new StringBuilder();

    EscapeDecoder(boolean backslashes, Charset charset) {
        this.charset = charset;
        this.backslashes = backslashes;
    }

    EscapeDecoder append(String raw) {
        int i = 0;
        while (i < raw.length()) {
            char c = raw.charAt(i++);
            if (backslashes && c == '\\') {
                i = decodeEscape(raw, i);
            } else {
                pending.append(c);
                i += backslashes && c == '\'' ? 1 : 0;
            }
        }
        return this;
    }

    boolean hasNonAsciiByte() {
        return hasNonAsciiByte;
    }

    String decode() {
        if (bytes.size() == 0) {
            return checkSurrogatePairs(pending);
        }
        flush();
        try {
            return charset.newDecoder()
                    .decode(ByteBuffer.wrap(bytes.toByteArray()))
                    .toString();
        } catch (CharacterCodingException e) {
            throw createInvalidBytesError();
        }
    }

    /** Decodes the body of {@code U&'..'} or {@code U&".."}. */
    static String decodeUnicodeEscapes(String raw, char escape) {
        StringBuilder value = new StringBuilder();
        int i = 0;
        while (i < raw.length()) {
            char c = raw.charAt(i++);
            if (c != escape) {
                value.append(c);
            } else if (i < raw.length() && raw.charAt(i) == escape) {
                value.append(raw.charAt(i++));
            } else {
                boolean wide = raw.startsWith("+", i);
                value.appendCodePoint(parseCodePoint(raw, wide ? i + 1 : i, wide ? 6 : 4, SqlState.SYNTAX_ERROR));
                i += wide ? 7 : 4;
            }
        }
        return checkSurrogatePairs(value);
    }

    private int decodeEscape(String raw, int at) {
        char c = raw.charAt(at);
        if (c == 'u' || c == 'U') {
            int length = c == 'u' ? 4 : 8;
            pending.appendCodePoint(parseCodePoint(raw, at + 1, length, SqlState.INVALID_ESCAPE_SEQUENCE));
            return at + 1 + length;
        }
        int radix = c == 'x' ? 16 : 8;
        int from = c == 'x' ? at + 1 : at;
        int end = findEndOfDigits(raw, from, c == 'x' ? 2 : 3, radix);
        if (end == from) {
            int named = "bfnrt".indexOf(c);
            pending.append(named < 0 ? c : "\b\f\n\r\t".charAt(named));
            return at + 1;
        }
        int value = Integer.parseInt(raw, from, end, radix) & 0xff;
        if (value == 0) {
            throw createInvalidBytesError();
        }
        flush();
        bytes.write(value);
        hasNonAsciiByte |= value >= 0x80;
        return end;
    }

    private void flush() {
        bytes.writeBytes(checkSurrogatePairs(pending).getBytes(charset));
        pending.setLength(0);
    }

    private static int findEndOfDigits(String raw, int from, int maxDigitCount, int radix) {
        int end = from;
        while (end < Math.min(raw.length(), from + maxDigitCount)
                && raw.charAt(end) < 0x80
                && Character.digit(raw.charAt(end), radix) >= 0) {
            end++;
        }
        return end;
    }

    private static int parseCodePoint(String raw, int from, int length, SqlState sqlStateIfShort) {
        if (findEndOfDigits(raw, from, length, 16) != from + length) {
            throw ShoalException.of(sqlStateIfShort, "invalid Unicode escape");
        }
        long value = Long.parseLong(raw, from, from + length, 16);
        if (value == 0 || value > Character.MAX_CODE_POINT) {
            throw ShoalException.of(SqlState.SYNTAX_ERROR, "invalid Unicode escape value");
        }
        return (int) value;
    }

    private static String checkSurrogatePairs(StringBuilder text) {
        if (text.codePoints().anyMatch(c -> c >= Character.MIN_SURROGATE && c <= Character.MAX_SURROGATE)) {
            throw ShoalException.of(SqlState.SYNTAX_ERROR, "invalid Unicode surrogate pair");
        }
        return text.toString();
    }

    private ShoalException createInvalidBytesError() {
        return ShoalException.of(
                SqlState.CHARACTER_NOT_IN_REPERTOIRE,
                "invalid byte sequence for encoding \"" + (charset.equals(UTF_8) ? "UTF8" : charset.name()) + "\"");
    }
}
