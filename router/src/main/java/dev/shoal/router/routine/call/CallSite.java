package dev.shoal.router.routine.call;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A call in a statement.
 *
 * @param range from the first part of the name through the closing parenthesis
 * @param variadic whether the last argument is marked VARIADIC
 */
public record CallSite(TokenRange range, List<String> names, List<Argument> arguments, boolean variadic) {
    /** @param name null for a positional argument */
    public record Argument(@Nullable String name, TokenRange value) {}

    public String getSimpleName() {
        return names.getLast();
    }

    public int getOpeningParenthesis() {
        return range.start() + 2 * names.size() - 1;
    }
}
