package dev.shoal.sql.ast.dml;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The column list and the rows of an INSERT, or of an INSERT action of MERGE.
 *
 * @param columns empty if the statement lists none
 * @param source null for DEFAULT VALUES
 */
public record InsertedRows(
        Span span,
        List<TargetColumn> columns,
        Overriding overriding,
        @Nullable Query source) implements SyntaxNode {

    public enum Overriding {
        NOTHING,
        SYSTEM_VALUE,
        USER_VALUE
    }

    @Override
    public List<SyntaxNode> children() {
        return SyntaxNode.collectChildren(columns, source);
    }

    /**
     * The rows of a plain VALUES list, whose items each take the type of their column and may be DEFAULT. DEFAULT VALUES is
     * one row without items. Empty for any other query.
     */
    public Optional<List<List<Expression>>> getListedRows() {
        if (source == null) {
            return Optional.of(List.of(List.of()));
        }
        return source.with() == null
                        && source.order().isEmpty()
                        && source.paging().equals(Query.Paging.NONE)
                        && source.body() instanceof Query.Values values
                ? Optional.of(values.rows())
                : Optional.empty();
    }
}
