package dev.shoal.sql.ast.dml;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A WHEN clause of MERGE. */
public record MergeClause(Span span, Match match, @Nullable Expression condition, Action action) implements SyntaxNode {
    public enum Match {
        MATCHED,
        NOT_MATCHED_BY_TARGET,
        NOT_MATCHED_BY_SOURCE
    }

    public sealed interface Action {}

    public record Update(List<Assignment> assignments) implements Action {}

    public record Insert(InsertedRows rows) implements Action {}

    public record Delete() implements Action {}

    public record DoNothing() implements Action {}

    @Override
    public List<SyntaxNode> children() {
        return switch (action) {
            case Update update -> SyntaxNode.collectChildren(condition, update.assignments);
            case Insert insert -> SyntaxNode.collectChildren(condition, insert.rows);
            case Delete delete -> SyntaxNode.collectChildren(condition);
            case DoNothing nothing -> SyntaxNode.collectChildren(condition);
        };
    }
}
