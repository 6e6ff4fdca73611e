package dev.shoal.sql.ast.dml;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An INSERT, UPDATE, DELETE or MERGE.
 *
 * @param target never names a CTE
 */
public record WriteStatement(
        Span span,
        Query.@Nullable With with,
        FromItem.Table target,
        Body body,
        @Nullable Returning returning) implements SyntaxNode {

    @Override
    public List<SyntaxNode> children() {
        return SyntaxNode.collectChildren(with, target, body.getChildren(), returning);
    }

    /** The name that qualifies the target's columns. */
    public String getTargetAlias() {
        return target.alias() == null ? target.name().getLast() : target.alias().name();
    }

    /** The assignments of UPDATE, of ON CONFLICT DO UPDATE, or of all the clauses of MERGE. */
    public List<Assignment> getAssignments() {
        return switch (body) {
            case Insert insert -> insert.onConflict == null ? List.of() : insert.onConflict.assignments();
            case Update update -> update.assignments;
            case Delete delete -> List.of();
            case Merge merge ->
                merge.clauses.stream()
                        .flatMap(clause -> clause.action() instanceof MergeClause.Update update
                                ? update.assignments().stream()
                                : Stream.empty())
                        .toList();
        };
    }

    public sealed interface Body {
        /** The first word of the command tag. */
        String getCommand();

        /** The body's nodes in source order. */
        List<SyntaxNode> getChildren();
    }

    /** An UPDATE or a DELETE, which changes the rows that satisfy a condition or the row that a cursor is on. */
    public sealed interface Searched extends Body {
        /** The FROM or USING list. */
        List<FromItem> from();

        @Nullable
        Expression where();

        @Nullable
        CurrentOf currentOf();
    }

    public record Insert(InsertedRows rows, @Nullable OnConflict onConflict) implements Body {
        @Override
        public String getCommand() {
            return "INSERT";
        }

        @Override
        public List<SyntaxNode> getChildren() {
            return SyntaxNode.collectChildren(rows, onConflict);
        }
    }

    public record Update(
            List<Assignment> assignments,
            List<FromItem> from,
            @Nullable Expression where,
            @Nullable CurrentOf currentOf)
            implements Searched {
        @Override
        public String getCommand() {
            return "UPDATE";
        }

        @Override
        public List<SyntaxNode> getChildren() {
            return SyntaxNode.collectChildren(assignments, from, where);
        }
    }

    public record Delete(
            List<FromItem> from,
            @Nullable Expression where,
            @Nullable CurrentOf currentOf) implements Searched {
        @Override
        public String getCommand() {
            return "DELETE";
        }

        @Override
        public List<SyntaxNode> getChildren() {
            return SyntaxNode.collectChildren(from, where);
        }
    }

    public record Merge(FromItem source, Expression on, List<MergeClause> clauses) implements Body {
        public boolean hasClause(MergeClause.Match match) {
            return clauses.stream().anyMatch(clause -> clause.match() == match);
        }

        @Override
        public String getCommand() {
            return "MERGE";
        }

        @Override
        public List<SyntaxNode> getChildren() {
            return SyntaxNode.collectChildren(source, on, clauses);
        }
    }

    /** @param span {@code CURRENT OF cursor}, without WHERE */
    public record CurrentOf(Span span, String cursor) {}

    /**
     * @param oldAlias the name that {@code WITH (OLD AS name)} gives to the old row; null if it is not renamed
     * @param newAlias likewise for the new row
     */
    public record Returning(
            Span span, @Nullable String oldAlias, @Nullable String newAlias, List<Select.Target> children)
            implements SyntaxNode {
        public Span getListSpan() {
            return children.getFirst().span().through(children.getLast().span());
        }
    }
}
