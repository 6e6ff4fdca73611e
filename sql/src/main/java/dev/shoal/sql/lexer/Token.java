package dev.shoal.sql.lexer;

/**
 * One lexical unit. {@code start} and {@code end} are offsets into the text of its {@link Statement}.
 *
 * @param value what the token stands for, as each {@link Kind} describes
 */
public record Token(Kind kind, int start, int end, String value) implements TokenTree {
    public enum Kind {
        /** A key word or unquoted identifier, folded to lower case and cut to 63 bytes. */
        WORD,
        /** A quoted identifier, decoded and cut to 63 bytes. */
        QUOTED,
        /** A character string in any spelling, decoded. */
        STRING,
        /** {@code B'..'} or {@code X'..'}: the letter in lower case, then the digits. */
        BIT_STRING,
        /** Decimal digits and nothing else. */
        INTEGER,
        /** Any other number, as written. The server judges whether it is well formed. */
        NUMBER,
        /** {@code $1}: the digits. */
        PARAMETER,
        /** An operator, {@code *} and {@code =>} included. {@code !=} has the value {@code <>}. */
        OPERATOR,
        /** One of {@code ( ) [ ] , ; . : :: := ..}, or a character that SQL has no use for. */
        PUNCTUATION
    }

    @Override
    public boolean is(String text) {
        return (kind == Kind.WORD || kind == Kind.OPERATOR || kind == Kind.PUNCTUATION) && value.equals(text);
    }

    /** Whether this is a word, reserved or not, or a quoted identifier. */
    public boolean isName() {
        return kind == Kind.WORD || kind == Kind.QUOTED;
    }

    /** The n of {@code $n}. */
    public int parameterNumber() {
        return Integer.parseInt(value);
    }
}
