package dev.shoal.sql.lexer;

import java.util.List;

/**
 * One statement, from its first token to its last, without the closing semicolon.
 *
 * @param tokens never empty; their offsets are into {@code text}
 * @param offset where {@code text} starts in the string that was split, for error positions
 */
public record Statement(String text, List<Token> tokens, int offset) {
    /** Whether the token at {@code index} exists and is the given key word, operator or punctuation. */
    public boolean is(int index, String text) {
        return index >= 0 && index < tokens.size() && tokens.get(index).is(text);
    }

    public boolean startsWith(String... words) {
        for (int i = 0; i < words.length; i++) {
            if (!is(i, words[i])) {
                return false;
            }
        }
        return true;
    }

    /** The user's own text for the tokens from {@code from} up to, but not including, {@code to}. */
    public String text(int from, int to) {
        return from >= to
                ? ""
                : text.substring(tokens.get(from).start(), tokens.get(to - 1).end());
    }

    public String text(Span span) {
        return text.substring(span.start(), span.end());
    }

    /** Returns the part of this statement that {@code span} covers, which must start and end at token boundaries. */
    public Statement slice(Span span) {
        int shift = span.start();
        List<Token> covered = tokens.stream()
                .filter(token -> token.start() >= shift && token.end() <= span.end())
                .map(token -> new Token(token.kind(), token.start() - shift, token.end() - shift, token.value()))
                .toList();
        return new Statement(text(span), covered, offset + shift);
    }

    /** The statement that starts at the given token, such as the one that EXPLAIN or PREPARE wraps. */
    public Statement from(int index) {
        return slice(new Span(tokens.get(index).start(), text.length()));
    }
}
