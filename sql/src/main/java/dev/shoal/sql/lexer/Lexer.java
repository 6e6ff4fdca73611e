package dev.shoal.sql.lexer;

import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.lexer.Token.Kind;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/** Splits text into tokens by the rules of PostgreSQL's scan.l. */
final class Lexer {
    /** A token, and what is built from it, takes many times the memory of its text. */
    private static final long MAX_TOKEN_COUNT = Runtime.getRuntime().maxMemory() / 512;

    private static final int MAX_IDENTIFIER_BYTES = 63;
    private static final String OPERATOR_CHARACTERS = "~!@#^&|`?+-*/%<>=";
    private static final String NON_SQL_OPERATOR_CHARACTERS = "~!@#^&|`?%";
    private static final String[] ASCII = new String[128];

    static {
        for (char c = 0; c < ASCII.length; c++) {
            ASCII[c] = String.valueOf(c);
        }
    }

    private final String sql;
    private final boolean standardConformingStrings;
    private final Charset serverCharset;
    private boolean decodedNonAsciiByte;
    private int position;
    private int statementStart;
    private long tokens;

    Lexer(String sql, boolean standardConformingStrings) {
        this(sql, standardConformingStrings, StandardCharsets.UTF_8);
    }

    /** @param serverCharset the encoding of the bytes that octal and hexadecimal escapes denote */
    Lexer(String sql, boolean standardConformingStrings, Charset serverCharset) {
        this.serverCharset = serverCharset;
        this.sql = sql;
        this.standardConformingStrings = standardConformingStrings;
    }

    /** Moves to the next token, from which offsets then count. False at the end of the text. */
    boolean startStatement() {
        skipWhitespaceAndComments();
        statementStart = position;
        return position < sql.length();
    }

    /** Returns whether an escape has denoted a non-ASCII byte since the last call. */
    boolean takeDecodedNonAsciiByte() {
        boolean decoded = decodedNonAsciiByte;
        decodedNonAsciiByte = false;
        return decoded;
    }

    int getStatementStart() {
        return statementStart;
    }

    @Nullable
    Token next() {
        skipWhitespaceAndComments();
        if (position >= sql.length()) {
            return null;
        }
        int start = position;
        char c = charAt(start);
        if (isIdentifierStart(c)) {
            Token prefixed = readPrefixedLiteral(start);
            return prefixed != null ? prefixed : readWord(start);
        } else if (isDigit(c) || (c == '.' && isDigit(charAt(start + 1)))) {
            return readNumber(start);
        } else if (c == '\'') {
            return createToken(Kind.STRING, start, readString(start, !standardConformingStrings));
        } else if (c == '"') {
            return createToken(Kind.QUOTED, start, truncate(readQuotedIdentifier(start)));
        } else if (c == '$') {
            return readDollarToken(start);
        } else if (OPERATOR_CHARACTERS.indexOf(c) >= 0) {
            return readOperator(start);
        }
        char following = charAt(start + 1);
        boolean pair = (c == ':' && (following == ':' || following == '=')) || (c == '.' && following == '.');
        position += pair ? 2 : 1;
        return createToken(Kind.PUNCTUATION, start, pair ? sql.substring(start, position) : ASCII[c]);
    }

    private Token createToken(Kind kind, int start, String value) {
        if (++tokens > MAX_TOKEN_COUNT) {
            throw ShoalException.of(
                            SqlState.PROGRAM_LIMIT_EXCEEDED,
                            "the SQL text has more than " + MAX_TOKEN_COUNT + " tokens")
                    .with(
                            ShoalException.HINT,
                            "Send lists as arrays and rows by COPY, or give the router a larger heap.");
        }
        return new Token(kind, start - statementStart, position - statementStart, value);
    }

    private char charAt(int index) {
        return index < sql.length() ? sql.charAt(index) : '\0';
    }

    private void skipWhitespaceAndComments() {
        while (true) {
            position = findEndOfWhitespace(position);
            if (charAt(position) != '/' || charAt(position + 1) != '*') {
                return;
            }
            int depth = 0;
            do {
                if (position >= sql.length()) {
                    throw createSyntaxError("unterminated /* comment");
                }
                int step = sql.startsWith("/*", position) ? 1 : sql.startsWith("*/", position) ? -1 : 0;
                depth += step;
                position += step == 0 ? 1 : 2;
            } while (depth > 0);
        }
    }

    /** Skips white space and line comments, but not block comments. */
    private int findEndOfWhitespace(int from) {
        int i = from;
        while (true) {
            char c = charAt(i);
            if (c == ' ' || (c >= '\t' && c <= '\r')) {
                i++;
            } else if (c == '-' && charAt(i + 1) == '-') {
                while (i < sql.length() && !isNewline(charAt(i))) {
                    i++;
                }
            } else {
                return i;
            }
        }
    }

    private Token readWord(int start) {
        boolean upper = false;
        for (char c = charAt(position); isIdentifierStart(c) || isDigit(c) || c == '$'; c = charAt(++position)) {
            upper |= c >= 'A' && c <= 'Z';
        }
        String word = sql.substring(start, position);
        return createToken(Kind.WORD, start, truncate(upper ? foldCase(word) : word));
    }

    /** In a multibyte encoding PostgreSQL folds ASCII letters only. */
    private static String foldCase(String word) {
        char[] letters = word.toCharArray();
        for (int i = 0; i < letters.length; i++) {
            if (letters[i] >= 'A' && letters[i] <= 'Z') {
                letters[i] = Character.toLowerCase(letters[i]);
            }
        }
        return new String(letters);
    }

    private static String truncate(String name) {
        if (name.length() <= MAX_IDENTIFIER_BYTES / 3) {
            return name;
        }
        int bytes = 0;
        for (int i = 0; i < name.length(); ) {
            int codePoint = name.codePointAt(i);
            bytes += codePoint < 0x80 ? 1 : codePoint < 0x800 ? 2 : codePoint < 0x10000 ? 3 : 4;
            if (bytes > MAX_IDENTIFIER_BYTES) {
                return name.substring(0, i);
            }
            i += Character.charCount(codePoint);
        }
        return name;
    }

    private @Nullable Token readPrefixedLiteral(int start) {
        char second = charAt(start + 1);
        if (second != '\'' && second != '&') {
            return null;
        }
        char prefix = Character.toLowerCase(charAt(start));
        if (second == '&') {
            return prefix != 'u' ? null : readUnicodeLiteral(start);
        }
        return switch (prefix) {
            case 'e' -> createToken(Kind.STRING, start, readString(start + 1, true));
            case 'b', 'x' -> createToken(Kind.BIT_STRING, start, prefix + readString(start + 1, false));
            case 'n' -> {
                position++;
                yield createToken(Kind.WORD, start, "nchar");
            }
            default -> null;
        };
    }

    private @Nullable Token readUnicodeLiteral(int start) {
        char quote = charAt(start + 2);
        if (quote != '\'' && quote != '"') {
            return null;
        }
        if (quote == '\'' && !standardConformingStrings) {
            throw ShoalException.refuse(
                    "unsafe use of string constant with Unicode escapes", "Set standard_conforming_strings to on.");
        }
        String raw = quote == '"' ? readQuotedIdentifier(start + 2) : readString(start + 2, false);
        String value = EscapeDecoder.decodeUnicodeEscapes(raw, readUnicodeEscapeCharacter());
        return quote == '"' ? createToken(Kind.QUOTED, start, truncate(value)) : createToken(Kind.STRING, start, value);
    }

    private char readUnicodeEscapeCharacter() {
        int end = position;
        skipWhitespaceAndComments();
        if (!isIdentifierStart(charAt(position)) || !readWord(position).is("uescape")) {
            position = end;
            return '\\';
        }
        skipWhitespaceAndComments();
        boolean extended = charAt(position) == 'e' || charAt(position) == 'E';
        int quote = extended ? position + 1 : position;
        String escape = charAt(quote) == '\'' ? readString(quote, extended || !standardConformingStrings) : "";
        if (escape.length() != 1) {
            throw createSyntaxError("invalid Unicode escape character");
        }
        return escape.charAt(0);
    }

    /** Two strings with only white space between them, a newline included, are one. */
    private String readString(int quote, boolean backslashes) {
        String first = readQuotedText(quote, backslashes, "unterminated quoted string");
        if (!backslashes && findContinuation() < 0) {
            return first;
        }
        EscapeDecoder value = new EscapeDecoder(backslashes, serverCharset).append(first);
        for (int next = findContinuation(); next >= 0; next = findContinuation()) {
            value.append(readQuotedText(next, backslashes, "unterminated quoted string"));
        }
        decodedNonAsciiByte |= value.hasNonAsciiByte();
        return value.decode();
    }

    private int findContinuation() {
        int next = findEndOfWhitespace(position);
        if (charAt(next) == '\'') {
            for (int i = position; i < next; i++) {
                if (isNewline(charAt(i))) {
                    return next;
                }
            }
        }
        return -1;
    }

    private String readQuotedIdentifier(int quote) {
        String name = readQuotedText(quote, false, "unterminated quoted identifier");
        if (name.isEmpty()) {
            throw createSyntaxError("zero-length delimited identifier");
        }
        return name;
    }

    /** The text between quotes. Doubled quotes are undone, unless backslashes are still to be decoded. */
    private String readQuotedText(int open, boolean backslashes, String unterminated) {
        char quote = charAt(open);
        boolean doubled = false;
        for (int i = open + 1; i < sql.length(); i++) {
            char c = sql.charAt(i);
            if (c == '\\' && backslashes) {
                i++;
            } else if (c == quote && charAt(i + 1) == quote) {
                doubled = true;
                i++;
            } else if (c == quote) {
                position = i + 1;
                String raw = sql.substring(open + 1, i);
                return doubled && !backslashes ? raw.replace(ASCII[quote].repeat(2), ASCII[quote]) : raw;
            }
        }
        throw createSyntaxError(unterminated);
    }

    private Token readDollarToken(int start) {
        position++;
        if (isDigit(charAt(position))) {
            while (isDigit(charAt(position))) {
                position++;
            }
            if (position - start > 10) {
                throw createSyntaxError("parameter number too large");
            }
            return createToken(Kind.PARAMETER, start, sql.substring(start + 1, position));
        }
        int tagEnd = position;
        while (isIdentifierStart(charAt(tagEnd)) || isDigit(charAt(tagEnd))) {
            tagEnd++;
        }
        if (charAt(tagEnd) != '$') {
            return createToken(Kind.PUNCTUATION, start, "$");
        }
        String tag = sql.substring(start, tagEnd + 1);
        int close = sql.indexOf(tag, tagEnd + 1);
        if (close < 0) {
            throw createSyntaxError("unterminated dollar-quoted string");
        }
        position = close + tag.length();
        return createToken(Kind.STRING, start, sql.substring(tagEnd + 1, close));
    }

    /** Letters after digits stay in the token: by version, they are a radix, a separator or an error. */
    private Token readNumber(int start) {
        while (isDigit(charAt(position))) {
            position++;
        }
        int digitsEnd = position;
        boolean point = false;
        while (true) {
            char c = charAt(position);
            char before = position > start ? charAt(position - 1) : '\0';
            boolean exponentSign = (c == '+' || c == '-')
                    && (before == 'e' || before == 'E')
                    && isDigit(charAt(position + 1))
                    && Character.toLowerCase(charAt(start + 1)) != 'x';
            if (c == '.' && !point && charAt(position + 1) != '.') {
                point = true;
            } else if (!isDigit(c) && !isIdentifierStart(c) && !exponentSign) {
                return createToken(
                        position == digitsEnd ? Kind.INTEGER : Kind.NUMBER, start, sql.substring(start, position));
            }
            position++;
        }
    }

    /** An operator stops at a comment, and ends in + or - only if it holds a character that standard SQL's do not. */
    private Token readOperator(int start) {
        boolean standard = true;
        do {
            standard &= NON_SQL_OPERATOR_CHARACTERS.indexOf(charAt(position++)) < 0;
            if (position - start > MAX_IDENTIFIER_BYTES * 16) {
                throw createSyntaxError("operator too long");
            }
        } while (OPERATOR_CHARACTERS.indexOf(charAt(position)) >= 0
                && !sql.startsWith("--", position)
                && !sql.startsWith("/*", position));
        while (standard && position - start > 1 && (charAt(position - 1) == '+' || charAt(position - 1) == '-')) {
            position--;
        }
        String operator = position - start == 1 ? ASCII[charAt(start)] : sql.substring(start, position);
        return createToken(Kind.OPERATOR, start, operator.equals("!=") ? "<>" : operator);
    }

    private static boolean isIdentifierStart(char c) {
        return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c >= 0x80;
    }

    private static boolean isDigit(char c) {
        return c >= '0' && c <= '9';
    }

    private static boolean isNewline(char c) {
        return c == '\n' || c == '\r';
    }

    private static ShoalException createSyntaxError(String message) {
        return ShoalException.of(SqlState.SYNTAX_ERROR, message);
    }
}
