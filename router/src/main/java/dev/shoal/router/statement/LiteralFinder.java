package dev.shoal.router.statement;

import dev.shoal.sql.ast.dml.Assignment;
import dev.shoal.sql.ast.dml.InsertedRows;
import dev.shoal.sql.ast.dml.OnConflict;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.Operation;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.ast.query.TypeName;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Token;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the literals whose position in the syntax tree makes them equivalent to a parameter: operands of comparisons in WHERE,
 * assigned values, and the items of INSERT ... VALUES. Any other literal may be matched against an expression, an index or a
 * column position, or may be needed by the planner.
 */
final class LiteralFinder {
    private static final Set<String> OPERATORS = Set.of("=", "<>", "<", "<=", ">", ">=", "+", "-");

    private final List<Span> spans = new ArrayList<>();

    private LiteralFinder() {}

    /** Returns the literals in source order. The span of a negative number includes its sign. */
    static List<Span> findReplaceableLiterals(SyntaxNode tree) {
        LiteralFinder finder = new LiteralFinder();
        tree.walk(node -> {
            finder.addClauses(node);
            return true;
        });
        finder.spans.sort(Comparator.comparingInt(Span::start));
        return finder.spans;
    }

    private void addClauses(SyntaxNode node) {
        switch (node) {
            case Select select -> addOperands(select.where());
            case OnConflict onConflict -> addOperands(onConflict.where());
            case WriteStatement write
            when write.body() instanceof WriteStatement.Searched searched -> addOperands(searched.where());
            case Assignment assignment -> assignment.getValues().ifPresent(values -> values.forEach(this::addValue));
            case InsertedRows inserted ->
                inserted.getListedRows().ifPresent(rows -> rows.forEach(row -> row.forEach(this::addValue)));
            default -> {}
        }
    }

    private void addValue(Expression expression) {
        Span literal = findLiteral(expression);
        if (literal != null) {
            spans.add(literal);
        } else {
            addOperands(expression);
        }
    }

    private void addOperands(@Nullable Expression expression) {
        if (expression == null || !(expression.unwrap() instanceof Operation operation)) {
            return;
        }
        List<Expression> operands = operation.children();
        boolean takesParameters =
                switch (operation.kind()) {
                    case OPERATOR -> operands.size() == 2 && OPERATORS.contains(operation.operator());
                    case IN_LIST, BETWEEN -> true;
                    default -> false;
                };
        // An operation on constants alone is folded by the planner.
        if (takesParameters && operands.stream().anyMatch(operand -> findLiteral(operand) == null)) {
            operands.forEach(this::addValue);
        } else if (operation.kind() == Operation.Kind.AND
                || operation.kind() == Operation.Kind.OR
                || operation.kind() == Operation.Kind.NOT) {
            operands.forEach(this::addOperands);
        }
    }

    private static @Nullable Span findLiteral(Expression expression) {
        return switch (expression.unwrap()) {
            case Expression.Literal literal when StatementFingerprint.isLiteral(literal.token()) -> literal.span();
            case Expression.Cast(Span span, Expression.Literal literal, TypeName type)
            when literal.token().kind() == Token.Kind.STRING && !type.hasModifier() -> literal.span();
            case Operation sign
            when sign.operator().equals("-")
                    && !sign.qualified()
                    && sign.children().size() == 1
                    && sign.children().getFirst() instanceof Expression.Literal literal
                    && (literal.token().kind() == Token.Kind.INTEGER
                            || literal.token().kind() == Token.Kind.NUMBER) -> sign.span();
            default -> null;
        };
    }
}
