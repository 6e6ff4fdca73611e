package dev.shoal.sql.plpgsql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A parameter, or a declared or implicit variable.
 *
 * @param slot its index among all variables of the routine
 * @param cursor the query of a bound cursor
 */
public record Variable(
        int slot,
        String name,
        Type type,
        @Nullable String collation,
        boolean constant,
        boolean notNull,
        @Nullable SqlFragment defaultValue,
        @Nullable Cursor cursor,
        int line) {

    /** How a variable's type is written. */
    public sealed interface Type {}

    /** A type name as SQL. */
    public record NamedType(String sql) implements Type {}

    /** {@code name%TYPE} or {@code name%ROWTYPE}, or an array of it. */
    public record CopiedType(List<String> names, boolean rowType, boolean array, Namespace namespace) implements Type {}

    /** The type of a parameter or a trigger variable, which each call supplies. */
    public record SuppliedType() implements Type {}

    /** @param scrollOption {@code SCROLL}, {@code NO SCROLL} or empty */
    public record Cursor(List<Variable> parameters, SqlFragment query, String scrollOption) {}
}
