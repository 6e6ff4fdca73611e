package dev.shoal.sql.ast.statement;

import dev.shoal.sql.lexer.Span;
import org.jspecify.annotations.Nullable;

/** DECLARE, FETCH, MOVE and CLOSE. */
public sealed interface CursorStatement extends ParsedStatement {
    /**
     * @param scroll null if the statement has neither SCROLL nor NO SCROLL
     * @param cursorKeyword the key word CURSOR, before which the options stand
     */
    record Declare(String name, @Nullable Boolean scroll, boolean withHold, Span cursorKeyword, Span query)
            implements CursorStatement {}

    /** @param count {@link #ALL}, or a signed number of rows; LAST is ABSOLUTE -1 */
    record Fetch(String name, boolean move, Direction direction, long count) implements CursorStatement {
        public static final long ALL = Long.MAX_VALUE;

        public enum Direction {
            FORWARD,
            BACKWARD,
            ABSOLUTE,
            RELATIVE
        }
    }

    /** @param name null for ALL */
    record Close(@Nullable String name) implements CursorStatement {}
}
