package dev.shoal.sql.ast.dml;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The ON CONFLICT clause of an INSERT.
 *
 * @param arbiter not a child node: PostgreSQL matches it against an index, so its literals can never be parameters
 * @param assignments empty for DO NOTHING
 */
public record OnConflict(
        Span span,
        @Nullable Arbiter arbiter,
        List<Assignment> assignments,
        @Nullable Expression where) implements SyntaxNode {

    @Override
    public List<SyntaxNode> children() {
        return SyntaxNode.collectChildren(assignments, where);
    }

    /**
     * @param keys the index's columns and expressions, without operator classes; empty with ON CONSTRAINT
     * @param predicate that of a partial index
     */
    public record Arbiter(
            Span span,
            @Nullable String constraintName,
            List<Expression> keys,
            @Nullable Expression predicate) {}
}
