package dev.shoal.sql.ast.dml;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import java.util.List;
import java.util.Optional;

/**
 * An item of a SET list.
 *
 * @param isRow whether the columns are in parentheses. {@code value} is then a subquery or a row constructor
 */
public record Assignment(Span span, List<TargetColumn> columns, Expression value, boolean isRow) implements SyntaxNode {
    @Override
    public List<SyntaxNode> children() {
        return SyntaxNode.collectChildren(columns, value);
    }

    /** One expression for each column; empty where a subquery or a star supplies several. */
    public Optional<List<Expression>> getValues() {
        if (!isRow) {
            return Optional.of(List.of(value));
        }
        return value.unwrap() instanceof Expression.RowConstructor row
                        && row.children().stream().noneMatch(Expression::isStar)
                ? Optional.of(row.children())
                : Optional.empty();
    }
}
