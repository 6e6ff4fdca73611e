package dev.shoal.sql.ast.query;

import dev.shoal.sql.lexer.Span;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One SELECT block, from its key word to the end of its WINDOW clause. {@code TABLE name} is a block with one star.
 *
 * @param tableKeyword the word TABLE, if the block is written that way
 */
public record Select(
        Span span,
        @Nullable Span tableKeyword,
        boolean distinct,
        List<Expression> distinctOn,
        List<Target> targets,
        @Nullable Into into,
        List<FromItem> from,
        @Nullable Expression where,
        @Nullable GroupBy groupBy,
        @Nullable Expression having,
        List<NamedWindow> windows)
        implements Query.Body {
    @Override
    public List<SyntaxNode> children() {
        return SyntaxNode.collectChildren(distinctOn, targets, into, from, where, groupBy, having, windows);
    }

    /** An item of a select list or a RETURNING list. */
    public record Target(
            Span span, Expression expression, @Nullable String alias) implements SyntaxNode {
        @Override
        public List<Expression> children() {
            return List.of(expression);
        }
    }

    /** @param persistence TEMPORARY, UNLOGGED or empty */
    public record Into(Span span, String persistence, Span nameSpan, List<String> name) implements SyntaxNode {
        @Override
        public List<SyntaxNode> children() {
            return List.of();
        }
    }

    public record NamedWindow(Span span, String name, WindowSpecification window) implements SyntaxNode {
        @Override
        public List<WindowSpecification> children() {
            return List.of(window);
        }
    }

    /** {@code span} is all that follows the words GROUP BY. */
    public record GroupBy(Span span, boolean distinct, List<Grouping> children) implements SyntaxNode {}

    public sealed interface Grouping extends SyntaxNode {
        /** One expression, or any number in parentheses. */
        record Keys(Span span, List<Expression> children) implements Grouping {}

        record Sets(Span span, Kind kind, List<Grouping> children) implements Grouping {}

        enum Kind {
            ROLLUP,
            CUBE,
            GROUPING_SETS
        }
    }
}
