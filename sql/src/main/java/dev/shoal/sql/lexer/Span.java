package dev.shoal.sql.lexer;

/** A stretch of a statement's text, from {@code start} up to, but not including, {@code end}. */
public record Span(int start, int end) {
    public static Span of(TokenTree syntax) {
        return new Span(syntax.start(), syntax.end());
    }

    public Span through(Span last) {
        return new Span(start, last.end);
    }

    public boolean contains(Span other) {
        return start <= other.start && other.end <= end;
    }

    /** The empty span just after this one, where text can be inserted. */
    public Span after() {
        return new Span(end, end);
    }
}
