package dev.shoal.sql.parser;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.WindowSpecification;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.TokenTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Parses function calls with their aggregate and window clauses. */
final class CallParser {
    private static final Set<String> WINDOW_CLAUSES = Keywords.words("partition order rows range groups");
    private static final Set<String> FRAME_WORDS =
            Keywords.words("rows range groups between and preceding following exclude ties group others");

    private CallParser() {}

    /** Whether a call follows whose name is a reserved word, or that needs no parentheses. */
    static boolean isAtKeywordCall(TokenStream in) {
        return (Keywords.isValueFunction(in.peek(0)) && !(in.at("current_schema") && in.atParentheses(1)))
                || in.at("collation", "for");
    }

    static FunctionCall parseKeywordCall(TokenStream in) {
        int mark = in.position();
        if (in.accept("collation", "for")) {
            return parseCall(in, mark, List.of("pg_collation_for"), false);
        }
        List<String> name = List.of(in.name());
        Span nameSpan = in.spanFrom(mark);
        in.skipParentheses();
        return new FunctionCall(
                in.spanFrom(mark),
                nameSpan,
                name,
                FunctionCall.Syntax.VALUE_KEYWORD,
                false,
                List.of(),
                List.of(),
                false,
                null,
                null);
    }

    /** @param mayBeKeyword whether {@code name} is one unquoted word, which may start a special form */
    static FunctionCall parseCall(TokenStream in, int mark, List<String> name, boolean mayBeKeyword) {
        Span nameSpan = in.spanFrom(mark);
        FunctionCall.Syntax syntax =
                mayBeKeyword ? SpecialFormParser.getSyntax(name.getFirst()) : FunctionCall.Syntax.FUNCTION;
        Arguments arguments = in.inside(inner -> syntax == FunctionCall.Syntax.FUNCTION
                ? parseArguments(inner)
                : SpecialFormParser.parseArguments(inner, name.getFirst()));
        boolean withinGroup = in.accept("within", "group");
        List<Query.SortItem> order = withinGroup ? in.inside(SelectParser::parseOrderBy) : arguments.order;
        Expression filter = null;
        if (in.atParentheses(1) && in.accept("filter")) {
            filter = in.inside(inner -> {
                inner.expect("where");
                return ExpressionParser.parseExpression(inner);
            });
        }
        WindowSpecification window = in.accept("over") ? parseWindow(in) : null;
        return new FunctionCall(
                in.spanFrom(mark),
                nameSpan,
                name,
                syntax,
                arguments.distinct,
                arguments.values,
                order,
                withinGroup,
                filter,
                window);
    }

    record Arguments(boolean distinct, List<Expression> values, List<Query.SortItem> order) {}

    private static Arguments parseArguments(TokenStream in) {
        if (in.atEnd() || in.accept("*")) {
            return new Arguments(false, List.of(), List.of());
        }
        boolean distinct = in.accept("distinct");
        in.accept("all");
        return new Arguments(distinct, in.list(CallParser::parseArgument), SelectParser.parseOrderBy(in));
    }

    static Expression parseArgument(TokenStream in) {
        int mark = in.position();
        boolean variadic = in.accept("variadic");
        TokenTree second = in.peek(1);
        String name = null;
        if (second != null && (second.is("=>") || second.is(":="))) {
            name = in.name();
            in.next();
        }
        Expression value = ExpressionParser.parseExpression(in);
        return variadic || name != null
                ? new Expression.NamedArgument(in.spanFrom(mark), name, variadic, value)
                : value;
    }

    /** Parses a window's name, or its definition in parentheses. */
    static WindowSpecification parseWindow(TokenStream in) {
        if (!(in.peek(0) instanceof TokenTree.Group group)) {
            int mark = in.position();
            String base = in.name();
            return new WindowSpecification(in.spanFrom(mark), base, List.of(), List.of(), null);
        }
        return in.inside(inner -> {
            String base = inner.atEnd() || Keywords.isIn(WINDOW_CLAUSES, inner.peek(0)) ? null : inner.name();
            List<Expression> partition =
                    inner.accept("partition", "by") ? inner.list(ExpressionParser::parseExpression) : List.of();
            List<Query.SortItem> order = SelectParser.parseOrderBy(inner);
            return new WindowSpecification(
                    Span.of(group), base, partition, order, inner.atEnd() ? null : parseFrame(inner));
        });
    }

    private static WindowSpecification.Frame parseFrame(TokenStream in) {
        int mark = in.position();
        List<Expression> offsets = new ArrayList<>(2);
        while (!in.atEnd()) {
            if (Keywords.isIn(FRAME_WORDS, in.peek(0))) {
                in.next();
            } else if (!in.accept("current", "row")
                    && !in.accept("no", "others")
                    && !in.accept("unbounded", "preceding")
                    && !in.accept("unbounded", "following")) {
                offsets.add(ExpressionParser.parseExpression(in));
            }
        }
        return new WindowSpecification.Frame(in.spanFrom(mark), offsets);
    }
}
