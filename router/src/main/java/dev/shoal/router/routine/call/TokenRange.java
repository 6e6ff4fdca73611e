package dev.shoal.router.routine.call;

import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import java.util.stream.IntStream;

/** The tokens of a statement from index {@code start} up to, but not including, {@code end}. */
public record TokenRange(int start, int end) {
    public boolean contains(int index) {
        return start <= index && index < end;
    }

    public int size() {
        return end - start;
    }

    public Span toSpan(Statement statement) {
        return new Span(
                statement.tokens().get(start).start(),
                statement.tokens().get(end - 1).end());
    }

    public String getText(Statement statement) {
        return statement.text(start, end);
    }

    public IntStream indexes() {
        return IntStream.range(start, end);
    }
}
