package dev.shoal.sql.ast.dml;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import java.util.List;

/**
 * A column that is written: all of it, or an element or a field, as in {@code tags[1]}.
 *
 * @param children the subscripts
 */
public record TargetColumn(Span span, Span nameSpan, String name, List<Expression> children) implements SyntaxNode {
    public boolean isWhole() {
        return span.equals(nameSpan);
    }
}
