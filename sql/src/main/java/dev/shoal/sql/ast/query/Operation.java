package dev.shoal.sql.ast.query;

import dev.shoal.sql.lexer.Span;
import java.util.List;

/**
 * An operator, or key words that act as one, and its operands.
 *
 * @param operator the symbol without its schema ({@code =}, {@code ||}), or the key words in lower case ({@code not
 *     between}, {@code is not null}, {@code ilike}). IN with a subquery is ANY with {@code =}; NOT IN is ALL with {@code <>}
 * @param qualified whether it is written {@code OPERATOR(schema.symbol)}
 */
public record Operation(Span span, Kind kind, String operator, boolean qualified, List<Expression> children)
        implements Expression {
    public enum Kind {
        /** Two or more operands. */
        AND,
        OR,
        NOT,
        /** A prefix operator with one operand, or a binary operator with two. */
        OPERATOR,
        /** IS NULL, IS TRUE, IS JSON and so on with one operand; IS DISTINCT FROM with two. */
        IS,
        BETWEEN,
        /** The tested value, then the list. */
        IN_LIST,
        /** LIKE, ILIKE or SIMILAR TO. The third operand is the ESCAPE. */
        LIKE,
        /** The second operand is an array, or a subquery of kind SET. */
        ANY,
        ALL,
        OVERLAPS,
        /** AT TIME ZONE, or AT LOCAL with one operand. */
        AT_TIME_ZONE,
        COLLATE
    }

    public Operation(Span span, Kind kind, String operator, List<Expression> children) {
        this(span, kind, operator, false, children);
    }
}
