package dev.shoal.sql.parser;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.Operation;
import dev.shoal.sql.lexer.Span;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import net.sf.jsqlparser.expression.BinaryExpression;
import net.sf.jsqlparser.expression.NotExpression;
import net.sf.jsqlparser.expression.operators.conditional.AndExpression;
import net.sf.jsqlparser.parser.CCJSqlParser;
import net.sf.jsqlparser.parser.CCJSqlParserConstants;
import net.sf.jsqlparser.parser.ParseException;
import net.sf.jsqlparser.parser.StringProvider;
import net.sf.jsqlparser.schema.Column;

/**
 * Has JSqlParser group AND, OR and NOT. It sees only those: each operand is masked as a column {@code cN}, since
 * JSqlParser misreads many of PostgreSQL's literals and operators.
 */
final class PredicateParser {
    private final List<Expression> operands = new ArrayList<>(2);

    /** For each operand, the start offset of the NOT before it, or -1. */
    private final List<Integer> negationStarts = new ArrayList<>(2);

    private final StringBuilder masked = new StringBuilder();
    private final Set<Operation.Kind> connectives = EnumSet.noneOf(Operation.Kind.class);

    private PredicateParser() {}

    static Expression parsePredicate(TokenStream in) {
        PredicateParser parser = new PredicateParser();
        do {
            parser.addOperand(in);
        } while (parser.acceptConnective(in));
        return parser.group(in);
    }

    private void addOperand(TokenStream in) {
        boolean negated = in.at("not");
        negationStarts.add(negated ? in.next().start() : -1);
        if (negated) {
            connectives.add(Operation.Kind.NOT);
        }
        masked.append(negated ? "NOT c" : "c").append(operands.size());
        operands.add(ExpressionParser.parseComparison(in));
    }

    private boolean acceptConnective(TokenStream in) {
        if (!(in.at("and") || in.at("or")) || ExpressionParser.isAtColumnLabel(in)) {
            return false;
        }
        Operation.Kind kind = in.next().is("and") ? Operation.Kind.AND : Operation.Kind.OR;
        connectives.add(kind);
        masked.append(' ').append(kind).append(' ');
        return true;
    }

    private Expression group(TokenStream in) {
        if (connectives.isEmpty()) {
            return operands.getFirst();
        } else if (connectives.size() == 1 && !connectives.contains(Operation.Kind.NOT)) {
            return connect(connectives.iterator().next(), operands);
        }
        try {
            CCJSqlParser parser =
                    new CCJSqlParser(new StringProvider(masked.toString())).withAllowComplexParsing(false);
            Object tree = parser.Expression();
            if (parser.getNextToken().kind != CCJSqlParserConstants.EOF) {
                throw in.unexpected();
            }
            return convert(tree);
        } catch (ParseException e) {
            throw in.unexpected();
        }
    }

    private Expression convert(Object node) {
        if (node instanceof NotExpression not) {
            int index = getOperandIndex(not.getExpression());
            Expression operand = operands.get(index);
            Span span = new Span(negationStarts.get(index), operand.span().end());
            return new Operation(span, Operation.Kind.NOT, "not", List.of(operand));
        } else if (!(node instanceof BinaryExpression)) {
            return operands.get(getOperandIndex(node));
        }
        // A chain is a tree as deep as it is long, so its left edge is followed in a loop.
        Deque<Expression> chain = new ArrayDeque<>();
        Object left = node;
        while (left.getClass() == node.getClass()) {
            chain.push(convert(((BinaryExpression) left).getRightExpression()));
            left = ((BinaryExpression) left).getLeftExpression();
        }
        chain.push(convert(left));
        return connect(node instanceof AndExpression ? Operation.Kind.AND : Operation.Kind.OR, List.copyOf(chain));
    }

    private static int getOperandIndex(Object column) {
        return Integer.parseInt(((Column) column).getColumnName().substring(1));
    }

    private static Expression connect(Operation.Kind kind, List<Expression> operands) {
        Span span = operands.getFirst().span().through(operands.getLast().span());
        return new Operation(span, kind, kind.name().toLowerCase(Locale.ROOT), operands);
    }
}
