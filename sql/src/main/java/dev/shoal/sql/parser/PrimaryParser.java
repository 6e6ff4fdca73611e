package dev.shoal.sql.parser;

import static java.util.Objects.requireNonNull;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.TypeName;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.TokenTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Parses the operands of operators: literals, names, calls, constructors and subqueries, with their subscripts and fields. */
final class PrimaryParser {
    private static final Set<String> CONSTANTS = Keywords.words("null true false");

    private PrimaryParser() {}

    static Expression parsePrimary(TokenStream in) {
        int mark = in.position();
        Expression primary = parseAtom(in);
        while (true) {
            if (isAtSquareBracket(in, 0)) {
                List<Expression> indexes = new ArrayList<>();
                while (isAtSquareBracket(in, 0)) {
                    indexes.addAll(in.inside(PrimaryParser::parseSlice));
                }
                primary = new Expression.Subscript(in.spanFrom(mark), primary, indexes);
            } else if (in.accept(".")) {
                String field = in.accept("*") ? null : in.name();
                primary = new Expression.FieldSelection(in.spanFrom(mark), primary, field);
            } else {
                return primary;
            }
        }
    }

    /** Parses a parenthesized query, as an expression that starts at {@code mark}. */
    static Expression parseSubquery(TokenStream in, int mark, Expression.Subquery.Kind kind) {
        Query query = in.inside(SelectParser::parseQuery);
        return new Expression.Subquery(in.spanFrom(mark), kind, query);
    }

    private static boolean isAtSquareBracket(TokenStream in, int ahead) {
        return in.peek(ahead) instanceof TokenTree.Group group && !group.round();
    }

    private static List<Expression> parseSlice(TokenStream in) {
        List<Expression> bounds = new ArrayList<>(2);
        if (!in.at(":")) {
            bounds.add(ExpressionParser.parseExpression(in));
        }
        if (in.accept(":") && !in.atEnd()) {
            bounds.add(ExpressionParser.parseExpression(in));
        }
        return bounds;
    }

    private static Expression parseAtom(TokenStream in) {
        int mark = in.position();
        if (SelectParser.isAtSubquery(in)) {
            return parseSubquery(in, mark, Expression.Subquery.Kind.SCALAR);
        } else if (in.atParentheses(0)) {
            List<Expression> fields = in.inside(inner -> inner.list(ExpressionParser::parseExpression));
            return fields.size() == 1
                    ? new Expression.Parenthesized(in.spanFrom(mark), fields.getFirst())
                    : new Expression.RowConstructor(in.spanFrom(mark), fields, false);
        }
        if (!(in.peek(0) instanceof Token token)) {
            throw in.unexpected();
        }
        return switch (token.kind()) {
            case PARAMETER -> new Expression.Parameter(Span.of(in.next()), token.parameterNumber());
            case STRING, BIT_STRING, INTEGER, NUMBER -> new Expression.Literal(Span.of(in.next()), token);
            case WORD, QUOTED -> parseWord(in, token);
            case OPERATOR, PUNCTUATION -> {
                in.expect("*");
                yield new Expression.Star(Span.of(token), List.of());
            }
        };
    }

    private static Expression parseWord(TokenStream in, Token token) {
        int mark = in.position();
        if (Keywords.isIn(CONSTANTS, token)) {
            return new Expression.Literal(Span.of(in.next()), token);
        } else if (in.accept("default")) {
            return new Expression.Default(Span.of(token));
        } else if (in.accept("case")) {
            return parseCase(in, mark);
        } else if (in.accept("array")) {
            return in.atParentheses(0) ? parseSubquery(in, mark, Expression.Subquery.Kind.ARRAY) : parseArray(in, mark);
        } else if (in.atParentheses(1) && in.accept("exists")) {
            return parseSubquery(in, mark, Expression.Subquery.Kind.EXISTS);
        } else if (in.atParentheses(1) && in.accept("row")) {
            List<Expression> fields =
                    in.inside(inner -> inner.atEnd() ? List.of() : inner.list(ExpressionParser::parseExpression));
            return new Expression.RowConstructor(in.spanFrom(mark), fields, true);
        } else if (in.atParentheses(1) && in.acceptAny("cast", "treat")) {
            Span span = Span.of(token).through(Span.of(requireNonNull(in.peek(0))));
            return in.inside(inner -> {
                Expression operand = ExpressionParser.parseExpression(inner);
                inner.expect("as");
                return new Expression.Cast(span, operand, TypeParser.parseTypeName(inner));
            });
        } else if (CallParser.isAtKeywordCall(in)) {
            return CallParser.parseKeywordCall(in);
        } else if (!Keywords.isFunctionName(token)) {
            throw in.unexpected();
        }
        TypeName type = TypeParser.parseTypeName(in);
        if (in.peek(0) instanceof Token string && string.kind() == Token.Kind.STRING) {
            in.next();
            if (type.name().equals(List.of("interval"))) {
                TypeParser.skipIntervalFields(in);
            }
            return new Expression.TypedLiteral(in.spanFrom(mark), type, string);
        }
        in.reset(mark);
        List<String> name = in.qualifiedName();
        if (in.atParentheses(0)) {
            return CallParser.parseCall(in, mark, name, token.kind() == Token.Kind.WORD && name.size() == 1);
        }
        return in.accept(".", "*")
                ? new Expression.Star(in.spanFrom(mark), name)
                : new Expression.ColumnName(in.spanFrom(mark), name);
    }

    private static Expression parseArray(TokenStream in, int mark) {
        List<Expression> elements = in.inside(inner -> inner.atEnd()
                ? List.of()
                : inner.list(element -> isAtSquareBracket(element, 0)
                        ? parseArray(element, element.position())
                        : ExpressionParser.parseExpression(element)));
        return new Expression.ArrayConstructor(in.spanFrom(mark), elements);
    }

    private static Expression parseCase(TokenStream in, int mark) {
        List<Expression> children = new ArrayList<>();
        if (!in.at("when")) {
            children.add(ExpressionParser.parseExpression(in));
        }
        while (in.accept("when")) {
            children.add(ExpressionParser.parseExpression(in));
            in.expect("then");
            children.add(ExpressionParser.parseExpression(in));
        }
        boolean hasElse = in.accept("else");
        if (hasElse) {
            children.add(ExpressionParser.parseExpression(in));
        }
        in.expect("end");
        return new Expression.Case(in.spanFrom(mark), children, hasElse);
    }
}
