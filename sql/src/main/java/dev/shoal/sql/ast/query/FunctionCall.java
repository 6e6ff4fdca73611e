package dev.shoal.sql.ast.query;

import dev.shoal.sql.lexer.Span;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A call of a function, an aggregate or a window function, or SQL syntax that looks like one.
 *
 * @param arguments empty for {@code count(*)}
 * @param order the ORDER BY among the arguments, or that of WITHIN GROUP
 */
public record FunctionCall(
        Span span,
        Span nameSpan,
        List<String> name,
        Syntax syntax,
        boolean distinct,
        List<Expression> arguments,
        List<Query.SortItem> order,
        boolean withinGroup,
        @Nullable Expression filter,
        @Nullable WindowSpecification window)
        implements Expression {
    public enum Syntax {
        /** A name that is looked up in {@code pg_proc}. */
        FUNCTION,
        /** CURRENT_DATE, CURRENT_USER and so on. A precision is not an argument. */
        VALUE_KEYWORD,
        /** A production of the grammar: COALESCE, EXTRACT, TRIM, GROUPING, the XML and SQL/JSON functions. */
        SPECIAL,
        /** JSON_ARRAYAGG or JSON_OBJECTAGG. */
        SPECIAL_AGGREGATE
    }

    public String getSimpleName() {
        return name.getLast();
    }

    @Override
    public List<SyntaxNode> children() {
        return SyntaxNode.collectChildren(arguments, order, filter, window);
    }
}
