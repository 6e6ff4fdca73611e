package dev.shoal.sql.ast.query;

import dev.shoal.sql.lexer.Span;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A node of the syntax tree. Statements that contain queries implement it too, so that one traversal covers all. */
public interface SyntaxNode {
    /** The node's range in the text of its statement. */
    Span span();

    /** The direct children in source order, subqueries included. */
    List<? extends SyntaxNode> children();

    /** Visits this node and its descendants in preorder. The children of a node are skipped if {@code visitor} returns false. */
    default void walk(Predicate<SyntaxNode> visitor) {
        Deque<SyntaxNode> pending = new ArrayDeque<>();
        pending.push(this);
        while (!pending.isEmpty()) {
            SyntaxNode node = pending.pop();
            if (visitor.test(node)) {
                node.children().reversed().forEach(pending::push);
            }
        }
    }

    /** Returns the nodes of a type among this node and its descendants, in preorder. */
    default <T> List<T> findAll(Class<T> type) {
        List<T> found = new ArrayList<>();
        walk(node -> {
            if (type.isInstance(node)) {
                found.add(type.cast(node));
            }
            return true;
        });
        return found;
    }

    /** Flattens nodes, lists of nodes and nulls into a list of children in source order. */
    static List<SyntaxNode> collectChildren(@Nullable Object... parts) {
        List<SyntaxNode> children = new ArrayList<>();
        for (Object part : parts) {
            if (part instanceof List<?> list) {
                list.forEach(element -> children.add((SyntaxNode) element));
            } else if (part != null) {
                children.add((SyntaxNode) part);
            }
        }
        children.sort(Comparator.comparingInt(child -> child.span().start()));
        return children;
    }
}
