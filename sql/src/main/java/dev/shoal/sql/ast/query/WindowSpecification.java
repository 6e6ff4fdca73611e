package dev.shoal.sql.ast.query;

import dev.shoal.sql.lexer.Span;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What follows OVER, or AS in a WINDOW clause.
 *
 * @param base the name of a window in the WINDOW clause
 */
public record WindowSpecification(
        Span span,
        @Nullable String base,
        List<Expression> partition,
        List<Query.SortItem> order,
        @Nullable Frame frame) implements SyntaxNode {
    /** @param children the offsets before PRECEDING and FOLLOWING */
    public record Frame(Span span, List<Expression> children) implements SyntaxNode {}

    @Override
    public List<SyntaxNode> children() {
        return SyntaxNode.collectChildren(partition, order, frame);
    }
}
