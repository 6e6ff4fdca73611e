package dev.shoal.sql.plpgsql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A parsed routine body.
 *
 * @param variables by slot: the parameters, then the predefined variables, then those of the body
 * @param variableConflict the value of {@code #variable_conflict}, or null without that option
 * @param blockOffset where the outermost block starts in the source, after the compiler options
 * @param blockEndOffset where it ends, before the optional semicolon
 * @param fragments every expression and SQL statement of the body
 */
public record Program(
        PlStatement.Block block,
        List<Variable> variables,
        @Nullable String variableConflict,
        int blockOffset,
        int blockEndOffset,
        List<SqlFragment> fragments) {}
