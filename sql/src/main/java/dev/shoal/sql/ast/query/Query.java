package dev.shoal.sql.ast.query;

import dev.shoal.sql.lexer.Span;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A SELECT, VALUES or set operation with the clauses that may follow any of them. */
public record Query(Span span, @Nullable With with, Body body, List<SortItem> order, Paging paging, List<Lock> locks)
        implements SyntaxNode {
    @Override
    public List<SyntaxNode> children() {
        return SyntaxNode.collectChildren(with, body, order, paging.count, paging.offset, locks);
    }

    public sealed interface Body extends SyntaxNode permits Select, SetOperation, Values {}

    /** A left-associative chain of one set operator. */
    public record SetOperation(Span span, Kind kind, boolean all, List<Query> children) implements Body {
        public enum Kind {
            UNION,
            INTERSECT,
            EXCEPT
        }
    }

    public record Values(Span span, List<List<Expression>> rows) implements Body {
        @Override
        public List<Expression> children() {
            return rows.stream().flatMap(List::stream).toList();
        }
    }

    public record With(Span span, boolean recursive, List<Cte> ctes) implements SyntaxNode {
        @Override
        public List<Cte> children() {
            return ctes;
        }
    }

    /**
     * @param body a {@link Query}, or a data-modifying statement
     * @param searchAndCycle the SEARCH and CYCLE clauses
     * @param addedColumns the columns that those clauses append
     */
    public record Cte(
            Span span,
            String name,
            List<String> columns,
            Materialization materialization,
            SyntaxNode body,
            @Nullable Span searchAndCycle,
            List<String> addedColumns)
            implements SyntaxNode {
        public enum Materialization {
            DEFAULT,
            ALWAYS,
            NEVER
        }

        @Override
        public List<SyntaxNode> children() {
            return List.of(body);
        }
    }

    /** {@code span} includes ASC, DESC, USING and NULLS. */
    public record SortItem(Span span, Expression expression) implements SyntaxNode {
        @Override
        public List<Expression> children() {
            return List.of(expression);
        }
    }

    /** LIMIT, FETCH FIRST and OFFSET. A limited query without a {@code count} fetches one row. */
    public record Paging(
            boolean limited,
            @Nullable Expression count,
            @Nullable Expression offset,
            boolean withTies) {
        public static final Paging NONE = new Paging(false, null, null, false);
    }

    /** A locking clause. It applies to all tables if {@code tables} is empty. */
    public record Lock(Span span, Strength strength, List<String> tables, WaitPolicy waitPolicy) implements SyntaxNode {
        /** From the weakest to the strongest. */
        public enum Strength {
            KEY_SHARE,
            SHARE,
            NO_KEY_UPDATE,
            UPDATE
        }

        /** A later constant overrides an earlier one. */
        public enum WaitPolicy {
            WAIT,
            SKIP_LOCKED,
            NOWAIT
        }

        @Override
        public List<SyntaxNode> children() {
            return List.of();
        }
    }
}
