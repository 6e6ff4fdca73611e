package dev.shoal.sql.ast.query;

import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Token;
import java.util.List;
import java.util.Locale;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A value expression, grouped by PostgreSQL's operator precedence. */
public sealed interface Expression extends SyntaxNode
        permits Expression.ColumnName,
                Expression.Star,
                Expression.Literal,
                Expression.TypedLiteral,
                Expression.Parameter,
                Expression.Default,
                Expression.Parenthesized,
                Expression.Cast,
                Expression.Case,
                Expression.ArrayConstructor,
                Expression.RowConstructor,
                Expression.Subscript,
                Expression.FieldSelection,
                Expression.NamedArgument,
                Expression.Subquery,
                Operation,
                FunctionCall {
    @Override
    default List<? extends SyntaxNode> children() {
        return List.of();
    }

    /** Returns this expression without enclosing parentheses. */
    default Expression unwrap() {
        Expression expression = this;
        while (expression instanceof Parenthesized parenthesized) {
            expression = parenthesized.operand();
        }
        return expression;
    }

    /** Whether this is {@code *}, {@code t.*} or {@code (value).*}, which expand to several values in a list. */
    default boolean isStar() {
        return unwrap() instanceof Star || (unwrap() instanceof FieldSelection selection && selection.field() == null);
    }

    /** {@code a}, {@code t.a} or {@code s.t.a}. It may also name a whole row. */
    record ColumnName(Span span, List<String> names) implements Expression {}

    /** {@code t.*}, or {@code *} if {@code qualifier} is empty. */
    record Star(Span span, List<String> qualifier) implements Expression {}

    /** A number without its sign, a string, a bit string, NULL, TRUE or FALSE. */
    record Literal(Span span, Token token) implements Expression {
        /** Whether its type is inferred from its context. */
        public boolean isUntyped() {
            return token.kind() == Token.Kind.STRING || token.is("null");
        }

        /** Returns the value of an integer in any base; empty for other literals and beyond the range of {@code bigint}. */
        public OptionalLong getIntegerValue() {
            if (token.kind() != Token.Kind.INTEGER && token.kind() != Token.Kind.NUMBER) {
                return OptionalLong.empty();
            }
            String digits = token.value().replace("_", "").toLowerCase(Locale.ROOT);
            int radix = digits.startsWith("0x") ? 16 : digits.startsWith("0o") ? 8 : digits.startsWith("0b") ? 2 : 10;
            try {
                return OptionalLong.of(Long.parseLong(radix == 10 ? digits : digits.substring(2), radix));
            } catch (NumberFormatException e) {
                return OptionalLong.empty();
            }
        }
    }

    /** {@code date '2024-01-01'} or {@code interval '1' day}. The string cannot be replaced by a parameter. */
    record TypedLiteral(Span span, TypeName type, Token token) implements Expression {}

    record Parameter(Span span, int number) implements Expression {}

    /** DEFAULT in INSERT or UPDATE. */
    record Default(Span span) implements Expression {}

    record Parenthesized(Span span, Expression operand) implements Expression {
        @Override
        public List<Expression> children() {
            return List.of(operand);
        }
    }

    /** {@code operand::type} or {@code CAST(operand AS type)}. */
    record Cast(Span span, Expression operand, TypeName type) implements Expression {
        @Override
        public List<Expression> children() {
            return List.of(operand);
        }
    }

    /** @param children the operand if any, each condition and result, then the ELSE result if {@code hasElse} */
    record Case(Span span, List<Expression> children, boolean hasElse) implements Expression {}

    /** {@code ARRAY[...]}, or {@code [...]} nested in one. */
    record ArrayConstructor(Span span, List<Expression> children) implements Expression {}

    /** @param explicit whether it has the key word ROW */
    record RowConstructor(Span span, List<Expression> children, boolean explicit) implements Expression {}

    /** Consecutive subscripts and slices: {@code operand[1][2:3]}. */
    record Subscript(Span span, Expression operand, List<Expression> indexes) implements Expression {
        @Override
        public List<SyntaxNode> children() {
            return SyntaxNode.collectChildren(operand, indexes);
        }
    }

    /** {@code (operand).field}, or {@code (operand).*} if {@code field} is null. */
    record FieldSelection(
            Span span, Expression operand, @Nullable String field) implements Expression {
        @Override
        public List<Expression> children() {
            return List.of(operand);
        }
    }

    /** {@code name => value} or {@code VARIADIC value} in a call, or {@code value AS name} in XMLFOREST and XMLATTRIBUTES. */
    record NamedArgument(Span span, @Nullable String name, boolean variadic, Expression value) implements Expression {
        @Override
        public List<Expression> children() {
            return List.of(value);
        }
    }

    /** A query in an expression. Its span includes the parentheses, and EXISTS or ARRAY. */
    record Subquery(Span span, Kind kind, Query query) implements Expression {
        public enum Kind {
            /** At most one row. */
            SCALAR,
            EXISTS,
            ARRAY,
            /** The right operand of IN, ANY or ALL. */
            SET,
            /** The argument of JSON_ARRAY, which has no parentheses of its own. */
            JSON_ARRAY
        }

        @Override
        public List<Query> children() {
            return List.of(query);
        }
    }
}
