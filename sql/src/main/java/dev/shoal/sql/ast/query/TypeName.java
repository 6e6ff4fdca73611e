package dev.shoal.sql.ast.query;

import dev.shoal.sql.lexer.Span;
import java.util.List;

/**
 * A type as written, with its modifiers and array bounds.
 *
 * @param name the name in {@code pg_type}, with its schema if one is given: {@code int4} for {@code integer}
 * @param hasModifier whether it has a length, a precision or interval fields
 */
public record TypeName(Span span, List<String> name, boolean hasModifier, boolean array) {
    public String getSimpleName() {
        return name.getLast();
    }
}
