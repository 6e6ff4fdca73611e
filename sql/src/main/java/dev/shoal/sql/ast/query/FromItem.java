package dev.shoal.sql.ast.query;

import dev.shoal.sql.lexer.Span;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An item of a FROM list. Its span includes LATERAL and the alias. */
public sealed interface FromItem extends SyntaxNode {
    @Nullable
    Alias alias();

    /**
     * @param name empty in {@code AS (a int)}
     * @param definitions the parenthesized column list, if it gives types
     */
    record Alias(
            Span span,
            String name,
            List<String> columns,
            @Nullable Span definitions) {}

    /**
     * A table, a view or a reference to a CTE.
     *
     * @param relationSpan the name with ONLY or {@code *}
     */
    record Table(
            Span span,
            Span relationSpan,
            List<String> name,
            boolean only,
            @Nullable Alias alias,
            @Nullable TableSample sample)
            implements FromItem {
        @Override
        public List<SyntaxNode> children() {
            return SyntaxNode.collectChildren(sample);
        }
    }

    /** @param children the method's arguments, then the seed of REPEATABLE */
    record TableSample(Span span, List<String> method, List<Expression> children) implements SyntaxNode {}

    record Derived(
            Span span,
            boolean lateral,
            Query query,
            @Nullable Alias alias) implements FromItem {
        @Override
        public List<Query> children() {
            return List.of(query);
        }
    }

    /**
     * One function, those of ROWS FROM, XMLTABLE or JSON_TABLE.
     *
     * @param callSpan all but LATERAL and the alias
     */
    record TableFunction(
            Span span,
            Span callSpan,
            List<Expression> children,
            boolean withOrdinality,
            @Nullable Alias alias) implements FromItem {}

    record Join(
            Span span,
            JoinKind kind,
            FromItem left,
            FromItem right,
            boolean natural,
            List<String> using,
            @Nullable String usingAlias,
            @Nullable Expression on,
            @Nullable Alias alias)
            implements FromItem {
        @Override
        public List<SyntaxNode> children() {
            return SyntaxNode.collectChildren(left, right, on);
        }
    }

    enum JoinKind {
        INNER,
        LEFT,
        RIGHT,
        FULL
    }
}
