package dev.shoal.router.planner.dml;

import dev.shoal.sql.ast.dml.Assignment;
import dev.shoal.sql.ast.dml.InsertedRows;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.SyntaxNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * Each shard has its own ctids. If a write only compares them with each other, as batched deletes and the removal of
 * duplicates do, the analyzer can qualify each with the hash of its row's key.
 */
final class CtidUses {
    private static final Set<Integer> TID_TYPES = Set.of(27, 1010);
    private static final Set<String> VALUE_PRESERVING_AGGREGATES = Set.of("min", "max", "array_agg");
    private static final Pattern TID_TEXT = Pattern.compile("\\(\\s*\\d+\\s*,\\s*\\d+\\s*\\)");

    private CtidUses() {}

    /** Whether an UPDATE, a DELETE or a MERGE in {@code statement} reads a ctid outside RETURNING. */
    static boolean selectsRowsByCtid(SyntaxNode statement) {
        return statement.findAll(WriteStatement.class).stream()
                        .anyMatch(write -> !(write.body() instanceof WriteStatement.Insert))
                && !findOutsideReturning(statement, CtidUses::isCtid).isEmpty();
    }

    /** Whether no ctid comes from the client, and none is converted, computed with or stored. */
    static boolean areOnlyCompared(SyntaxNode statement, List<Integer> parameterTypes) {
        return parameterTypes.stream().noneMatch(TID_TYPES::contains)
                && findOutsideReturning(statement, node -> switch (node) {
                            case Expression.Literal literal ->
                                TID_TEXT.matcher(literal.token().value()).find();
                            case Expression.TypedLiteral literal ->
                                literal.type().getSimpleName().equals("tid");
                            case Expression.Cast cast ->
                                cast.type().getSimpleName().equals("tid") || hasCtid(cast);
                            case FunctionCall call ->
                                !VALUE_PRESERVING_AGGREGATES.contains(call.getSimpleName())
                                        && call.arguments().stream().anyMatch(CtidUses::hasCtid);
                            case Assignment assignment -> hasCtid(assignment);
                            case InsertedRows rows -> hasCtid(rows);
                            default -> false;
                        })
                        .isEmpty();
    }

    private static boolean isCtid(SyntaxNode node) {
        return node instanceof Expression.ColumnName column
                && column.names().getLast().equals("ctid");
    }

    private static boolean hasCtid(SyntaxNode node) {
        return node.findAll(SyntaxNode.class).stream().anyMatch(CtidUses::isCtid);
    }

    private static List<SyntaxNode> findOutsideReturning(SyntaxNode statement, Predicate<SyntaxNode> test) {
        List<SyntaxNode> found = new ArrayList<>();
        statement.walk(node -> {
            if (test.test(node)) {
                found.add(node);
            }
            return !(node instanceof WriteStatement.Returning);
        });
        return found;
    }
}
