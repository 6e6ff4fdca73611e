package dev.shoal.sql.parser;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.Operation;
import dev.shoal.sql.ast.query.TypeName;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.TokenTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Parses operators by precedence climbing. It stops before the first token that cannot continue the expression. */
public final class ExpressionParser {
    private static final Set<String> COMPARISONS = Keywords.words("= < > <= >= <>");
    private static final Set<String> QUANTIFIERS = Keywords.words("any some all");
    private static final Set<String> MEMBERSHIP_WORDS = Keywords.words("between in like ilike similar");

    /** PostgreSQL's precedence levels above AND, from the loosest. */
    private enum Level {
        NOT,
        IS,
        COMPARISON,
        MEMBERSHIP,
        OTHER_OPERATOR,
        ADDITION,
        MULTIPLICATION,
        POWER,
        AT_TIME_ZONE,
        COLLATE,
        SIGN,
        CAST
    }

    private final TokenStream in;

    private ExpressionParser(TokenStream in) {
        this.in = in;
    }

    /** @throws UnsupportedSyntaxException if no expression follows */
    public static Expression parseExpression(TokenStream in) {
        return PredicateParser.parsePredicate(in);
    }

    /** Parses an operand of AND, OR or NOT. */
    static Expression parseComparison(TokenStream in) {
        return new ExpressionParser(in).parseAbove(Level.NOT);
    }

    /** Parses an expression that cannot contain IN or AND outside parentheses, as the operands of BETWEEN and POSITION. */
    static Expression parseRestricted(TokenStream in) {
        return new ExpressionParser(in).parseAbove(Level.MEMBERSHIP);
    }

    /** Whether the next word has no operand after it, so that it is a column label without AS. */
    static boolean isAtColumnLabel(TokenStream in) {
        return in.peek(1) == null || in.peek(1).is(",") || SelectParser.endsTargetList(in.peek(1));
    }

    private Expression parseAbove(Level floor) {
        int mark = in.position();
        Expression left = parsePrefix();
        for (Level level = peekLevel(); level != null && level.compareTo(floor) > 0; level = peekLevel()) {
            left = parseInfix(mark, left, level);
        }
        return left;
    }

    private Expression parsePrefix() {
        int mark = in.position();
        if (in.accept("not")) {
            List<Expression> operand = List.of(parseComparison(in));
            return new Operation(in.spanFrom(mark), Operation.Kind.NOT, "not", operand);
        } else if (isAtOperator() && !in.at("*")) {
            boolean qualified = in.at("operator");
            boolean sign = in.at("-") || in.at("+");
            String symbol = parseOperatorSymbol();
            List<Expression> operand = List.of(parseAbove(sign ? Level.SIGN : Level.OTHER_OPERATOR));
            return new Operation(in.spanFrom(mark), Operation.Kind.OPERATOR, symbol, qualified, operand);
        }
        return PrimaryParser.parsePrimary(in);
    }

    private boolean isAtOperator() {
        return (in.peek(0) instanceof Token token && token.kind() == Token.Kind.OPERATOR && !token.is("=>"))
                || (in.at("operator") && in.atParentheses(1));
    }

    private String parseOperatorSymbol() {
        TokenTree symbol = in.accept("operator") && in.next() instanceof TokenTree.Group group
                ? group.children().isEmpty() ? group : group.children().getLast()
                : in.next();
        if (symbol instanceof Token token) {
            return token.value();
        }
        throw in.unexpected();
    }

    /** Returns the level of the infix or postfix operator that follows; null if none does. */
    private @Nullable Level peekLevel() {
        if (!(in.peek(0) instanceof Token token)) {
            return null;
        } else if (isAtOperator()) {
            return switch (token.value()) {
                case "+", "-" -> Level.ADDITION;
                case "*", "/", "%" -> Level.MULTIPLICATION;
                case "^" -> Level.POWER;
                default -> COMPARISONS.contains(token.value()) ? Level.COMPARISON : Level.OTHER_OPERATOR;
            };
        } else if (token.is("::")) {
            return Level.CAST;
        } else if (token.is("isnull") || token.is("notnull")) {
            return Level.IS;
        } else if (token.kind() != Token.Kind.WORD || isAtColumnLabel(in)) {
            return null;
        }
        return switch (token.value()) {
            case "is" -> Level.IS;
            case "not" -> Keywords.isIn(MEMBERSHIP_WORDS, in.peek(1)) ? Level.MEMBERSHIP : null;
            case "between", "in", "like", "ilike" -> Level.MEMBERSHIP;
            case "similar" -> in.at("similar", "to") ? Level.MEMBERSHIP : null;
            case "at" -> in.at("at", "time", "zone") || in.at("at", "local") ? Level.AT_TIME_ZONE : null;
            case "collate" -> Level.COLLATE;
            case "overlaps" -> Level.CAST;
            default -> null;
        };
    }

    private Expression parseInfix(int mark, Expression left, Level level) {
        if (isAtOperator()) {
            boolean qualified = in.at("operator");
            String symbol = parseOperatorSymbol();
            return isAtQuantifier()
                    ? parseQuantified(mark, left, symbol, qualified)
                    : create(mark, Operation.Kind.OPERATOR, symbol, qualified, left, parseAbove(level));
        } else if (in.accept("::")) {
            TypeName type = TypeParser.parseTypeName(in);
            return new Expression.Cast(in.spanFrom(mark), left, type);
        } else if (in.accept("overlaps")) {
            return create(mark, Operation.Kind.OVERLAPS, "overlaps", false, left, PrimaryParser.parsePrimary(in));
        } else if (in.accept("collate")) {
            in.qualifiedName();
            return create(mark, Operation.Kind.COLLATE, "collate", false, left);
        } else if (in.accept("at", "local")) {
            return create(mark, Operation.Kind.AT_TIME_ZONE, "at local", false, left);
        } else if (in.accept("at", "time", "zone")) {
            return create(mark, Operation.Kind.AT_TIME_ZONE, "at time zone", false, left, parseAbove(level));
        }
        return level == Level.IS ? parseIs(mark, left) : parseMembership(mark, left);
    }

    private boolean isAtQuantifier() {
        return Keywords.isIn(QUANTIFIERS, in.peek(0)) && in.atParentheses(1);
    }

    private Expression parseQuantified(int mark, Expression left, String symbol, boolean qualified) {
        Operation.Kind kind = in.next().is("all") ? Operation.Kind.ALL : Operation.Kind.ANY;
        Expression right = SelectParser.isAtSubquery(in)
                ? PrimaryParser.parseSubquery(in, in.position(), Expression.Subquery.Kind.SET)
                : in.inside(ExpressionParser::parseExpression);
        return create(mark, kind, symbol, qualified, left, right);
    }

    private Expression parseIs(int mark, Expression left) {
        if (!in.accept("is")) {
            return create(mark, Operation.Kind.IS, in.next().is("isnull") ? "is null" : "is not null", false, left);
        }
        String prefix = in.accept("not") ? "is not " : "is ";
        if (in.accept("distinct", "from")) {
            return create(mark, Operation.Kind.IS, prefix + "distinct from", false, left, parseAbove(Level.IS));
        }
        in.acceptAny("nfc", "nfd", "nfkc", "nfkd");
        String test = in.name();
        if (test.equals("json")) {
            in.acceptAny("value", "scalar", "array", "object");
            if (in.accept("with", "unique") || in.accept("without", "unique")) {
                in.accept("keys");
            }
        }
        return create(mark, Operation.Kind.IS, prefix + test, false, left);
    }

    private Expression parseMembership(int mark, Expression left) {
        boolean negated = in.accept("not");
        String operator = (negated ? "not " : "") + (in.accept("similar", "to") ? "similar to" : in.name());
        if (operator.endsWith("between")) {
            operator += in.accept("symmetric") ? " symmetric" : "";
            in.accept("asymmetric");
            Expression lower = parseAbove(Level.IS);
            in.expect("and");
            return create(mark, Operation.Kind.BETWEEN, operator, false, left, lower, parseAbove(Level.MEMBERSHIP));
        } else if (!operator.endsWith("in")) {
            if (isAtQuantifier()) {
                return parseQuantified(mark, left, operator, false);
            }
            Expression pattern = parseAbove(Level.MEMBERSHIP);
            return in.at("escape") && !isAtColumnLabel(in) && in.accept("escape")
                    ? create(mark, Operation.Kind.LIKE, operator, false, left, pattern, parseAbove(Level.MEMBERSHIP))
                    : create(mark, Operation.Kind.LIKE, operator, false, left, pattern);
        } else if (SelectParser.isAtSubquery(in)) {
            Expression set = PrimaryParser.parseSubquery(in, in.position(), Expression.Subquery.Kind.SET);
            return create(
                    mark, negated ? Operation.Kind.ALL : Operation.Kind.ANY, negated ? "<>" : "=", false, left, set);
        }
        List<Expression> operands = new ArrayList<>(List.of(left));
        operands.addAll(in.inside(inner -> inner.list(ExpressionParser::parseExpression)));
        return new Operation(in.spanFrom(mark), Operation.Kind.IN_LIST, operator, operands);
    }

    private Expression create(
            int mark, Operation.Kind kind, String operator, boolean qualified, Expression... operands) {
        return new Operation(in.spanFrom(mark), kind, operator, qualified, List.of(operands));
    }
}
