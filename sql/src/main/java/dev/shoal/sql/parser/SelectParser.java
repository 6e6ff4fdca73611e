package dev.shoal.sql.parser;

import static java.util.Objects.requireNonNull;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.ast.query.WindowSpecification;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.TokenTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Parses queries in the syntax of PostgreSQL 15 to 18. PostgreSQL validates every statement too, so this checks no more
 * than it needs. Each method stops before the first token that is not its own, and throws {@link
 * UnsupportedSyntaxException} at a token that it does not expect.
 */
public final class SelectParser {
    private static final Set<String> AFTER_QUERY =
            Keywords.words("union intersect except order limit offset fetch for");
    private static final Set<String> AFTER_TARGETS = Keywords.words(
            "from into where group having window union intersect except order limit offset fetch for with on returning");

    private SelectParser() {}

    public static Query parseQuery(Statement statement) {
        return TokenStream.of(statement).whole(SelectParser::parseQuery);
    }

    public static Query parseQuery(TokenStream in) {
        int mark = in.position();
        return parseQueryAfterWith(in, mark, parseWith(in));
    }

    /** Parses a query that starts at {@code mark}, and whose WITH clause has been read. */
    public static Query parseQueryAfterWith(TokenStream in, int mark, Query.@Nullable With with) {
        Query inner = parseSetOperation(in, false);
        List<Query.SortItem> order = in.at("order") ? parseOrderBy(in) : inner.order();
        List<Query.Lock> locks = new ArrayList<>(inner.locks());
        parseLocks(in, locks);
        Query.Paging paging = parsePaging(in, inner.paging());
        parseLocks(in, locks);
        if (with != null && inner.with() != null) {
            throw in.unexpected();
        }
        return new Query(in.spanFrom(mark), with == null ? inner.with() : with, inner.body(), order, paging, locks);
    }

    /** Parses a select list or a RETURNING list. */
    public static List<Select.Target> parseTargets(TokenStream in) {
        return in.atEnd() || endsTargetList(in.peek(0)) ? List.of() : in.list(SelectParser::parseTarget);
    }

    /** Parses names in parentheses. */
    public static List<String> parseNameList(TokenStream in) {
        return in.inside(inner -> inner.list(TokenStream::name));
    }

    /** Parses the WITH clause, if one follows. */
    public static Query.@Nullable With parseWith(TokenStream in) {
        int mark = in.position();
        if (!in.accept("with")) {
            return null;
        }
        boolean recursive = Keywords.isIdentifier(in.peek(1)) && in.accept("recursive");
        List<Query.Cte> ctes = in.list(SelectParser::parseCte);
        return new Query.With(in.spanFrom(mark), recursive, ctes);
    }

    /** Whether the parentheses that follow hold a query, rather than an expression, a join or a list of names. */
    public static boolean isAtSubquery(TokenStream in) {
        if (!(in.peek(0) instanceof TokenTree.Group group) || !group.round()) {
            return false;
        }
        TokenStream inner = new TokenStream(group.children());
        return inner.peek(1) == null ? isAtSubquery(inner) || isAtQuery(inner) : isAtQuery(inner);
    }

    /** Whether a query follows that is not all in parentheses. */
    static boolean isAtQuery(TokenStream in) {
        return in.at("select")
                || in.at("with")
                || in.at("table")
                || (in.at("values") && in.atParentheses(1))
                || (Keywords.isIn(AFTER_QUERY, in.peek(1)) && isAtSubquery(in));
    }

    static boolean endsTargetList(@Nullable TokenTree token) {
        return Keywords.isIn(AFTER_TARGETS, token);
    }

    static List<Query.SortItem> parseOrderBy(TokenStream in) {
        return in.accept("order", "by") ? in.list(SelectParser::parseSortItem) : List.of();
    }

    private static Query.Cte parseCte(TokenStream in) {
        int mark = in.position();
        String name = in.name();
        List<String> columns = in.atParentheses(0) ? parseNameList(in) : List.of();
        in.expect("as");
        Query.Cte.Materialization materialization = in.accept("not", "materialized")
                ? Query.Cte.Materialization.NEVER
                : in.accept("materialized") ? Query.Cte.Materialization.ALWAYS : Query.Cte.Materialization.DEFAULT;
        SyntaxNode body = in.inside(WriteParser::parseWriteOrQuery);
        int clauseMark = in.position();
        List<String> addedColumns = new ArrayList<>();
        if (in.accept("search")) {
            addedColumns.add(parseNameAfter(in, "set"));
        }
        if (in.accept("cycle")) {
            addedColumns.add(parseNameAfter(in, "set"));
            addedColumns.add(parseNameAfter(in, "using"));
        }
        Span searchAndCycle = addedColumns.isEmpty() ? null : in.spanFrom(clauseMark);
        return new Query.Cte(in.spanFrom(mark), name, columns, materialization, body, searchAndCycle, addedColumns);
    }

    private static String parseNameAfter(TokenStream in, String keyword) {
        while (!in.accept(keyword)) {
            in.next();
        }
        return in.name();
    }

    /** INTERSECT binds more tightly than UNION and EXCEPT. */
    private static Query parseSetOperation(TokenStream in, boolean intersection) {
        int mark = in.position();
        Query left = intersection ? parseBranch(in) : parseSetOperation(in, true);
        while (intersection ? in.at("intersect") : in.at("union") || in.at("except")) {
            String word = ((Token) requireNonNull(in.peek(0))).value();
            boolean all = in.at(word, "all");
            List<Query> branches = new ArrayList<>(List.of(left));
            while (in.at(word) && in.at(word, "all") == all) {
                in.next();
                in.acceptAny("all", "distinct");
                branches.add(intersection ? parseBranch(in) : parseSetOperation(in, true));
            }
            Query.SetOperation.Kind kind = Query.SetOperation.Kind.valueOf(word.toUpperCase(Locale.ROOT));
            left = wrapBody(new Query.SetOperation(in.spanFrom(mark), kind, all, branches));
        }
        return left;
    }

    private static Query parseBranch(TokenStream in) {
        int mark = in.position();
        if (in.atParentheses(0)) {
            return in.inside(SelectParser::parseQuery);
        } else if (in.accept("values")) {
            List<List<Expression>> rows = in.list(row -> row.inside(SelectParser::parseExpressionList));
            return wrapBody(new Query.Values(in.spanFrom(mark), rows));
        }
        return wrapBody(in.at("table") ? parseTableCommand(in) : parseSelect(in));
    }

    private static List<Expression> parseExpressionList(TokenStream in) {
        return in.list(ExpressionParser::parseExpression);
    }

    private static Query wrapBody(Query.Body body) {
        return new Query(body.span(), null, body, List.of(), Query.Paging.NONE, List.of());
    }

    private static Select parseTableCommand(TokenStream in) {
        Span keyword = Span.of(in.next());
        List<Select.Target> star = List.of(new Select.Target(keyword, new Expression.Star(keyword, List.of()), null));
        FromItem table = FromParser.parseTable(in);
        Span span = keyword.through(table.span());
        return new Select(span, keyword, false, List.of(), star, null, List.of(table), null, null, null, List.of());
    }

    private static Select parseSelect(TokenStream in) {
        int mark = in.position();
        in.expect("select");
        in.accept("all");
        boolean distinct = in.accept("distinct");
        List<Expression> distinctOn =
                distinct && in.accept("on") ? in.inside(SelectParser::parseExpressionList) : List.of();
        List<Select.Target> targets = parseTargets(in);
        Select.Into into = in.at("into") ? parseInto(in) : null;
        List<FromItem> from = in.accept("from") ? FromParser.parseFromList(in) : List.of();
        Expression where = in.accept("where") ? ExpressionParser.parseExpression(in) : null;
        Select.GroupBy groupBy = in.accept("group", "by") ? parseGroupBy(in) : null;
        Expression having = in.accept("having") ? ExpressionParser.parseExpression(in) : null;
        List<Select.NamedWindow> windows = in.accept("window") ? in.list(SelectParser::parseNamedWindow) : List.of();
        return new Select(
                in.spanFrom(mark), null, distinct, distinctOn, targets, into, from, where, groupBy, having, windows);
    }

    private static Select.Target parseTarget(TokenStream in) {
        int mark = in.position();
        Expression expression = ExpressionParser.parseExpression(in);
        boolean bareLabel = in.peek(0) instanceof Token token && token.isName() && !endsTargetList(token);
        String alias = in.accept("as") || bareLabel ? in.name() : null;
        return new Select.Target(in.spanFrom(mark), expression, alias);
    }

    private static Select.Into parseInto(TokenStream in) {
        int mark = in.position();
        in.expect("into");
        String persistence = "";
        while (in.peek(1) instanceof Token next && (Keywords.isIdentifier(next) || next.is("table"))) {
            persistence =
                    in.at("temp") || in.at("temporary") ? "TEMPORARY" : in.at("unlogged") ? "UNLOGGED" : persistence;
            in.next();
        }
        int nameMark = in.position();
        List<String> name = in.qualifiedName();
        return new Select.Into(in.spanFrom(mark), persistence, in.spanFrom(nameMark), name);
    }

    private static Select.GroupBy parseGroupBy(TokenStream in) {
        int mark = in.position();
        boolean distinct = in.accept("distinct");
        in.accept("all");
        List<Select.Grouping> items = in.list(SelectParser::parseGrouping);
        return new Select.GroupBy(in.spanFrom(mark), distinct, items);
    }

    private static Select.Grouping parseGrouping(TokenStream in) {
        int mark = in.position();
        Select.Grouping.Kind kind;
        if (in.accept("grouping", "sets")) {
            kind = Select.Grouping.Kind.GROUPING_SETS;
        } else if (in.atParentheses(1) && (in.at("rollup") || in.at("cube"))) {
            kind = in.next().is("cube") ? Select.Grouping.Kind.CUBE : Select.Grouping.Kind.ROLLUP;
        } else if (in.peek(0) instanceof TokenTree.Group group
                && group.children().isEmpty()) {
            return new Select.Grouping.Keys(Span.of(in.next()), List.of());
        } else {
            Expression key = ExpressionParser.parseExpression(in);
            return new Select.Grouping.Keys(key.span(), flattenKeys(key).toList());
        }
        List<Select.Grouping> items = in.inside(inner -> inner.list(SelectParser::parseGrouping));
        return new Select.Grouping.Sets(in.spanFrom(mark), kind, items);
    }

    /** In GROUP BY, {@code (a, b)} is two keys and not one row. */
    private static Stream<Expression> flattenKeys(Expression key) {
        return key.unwrap() instanceof Expression.RowConstructor row && !row.explicit()
                ? row.children().stream().flatMap(SelectParser::flattenKeys)
                : Stream.of(key);
    }

    private static Select.NamedWindow parseNamedWindow(TokenStream in) {
        int mark = in.position();
        String name = in.name();
        in.expect("as");
        WindowSpecification window = CallParser.parseWindow(in);
        return new Select.NamedWindow(in.spanFrom(mark), name, window);
    }

    private static Query.SortItem parseSortItem(TokenStream in) {
        int mark = in.position();
        Expression expression = ExpressionParser.parseExpression(in);
        if (in.accept("using") && in.next().is("operator")) {
            in.skipParentheses();
        }
        in.acceptAny("asc", "desc");
        if (in.accept("nulls")) {
            in.next();
        }
        return new Query.SortItem(in.spanFrom(mark), expression);
    }

    private static Query.Paging parsePaging(TokenStream in, Query.Paging paging) {
        if (in.accept("limit", "all")) {
            return parsePaging(in, paging);
        } else if (in.accept("limit")) {
            return parsePaging(
                    in, new Query.Paging(true, ExpressionParser.parseExpression(in), paging.offset(), false));
        } else if (in.accept("offset")) {
            Expression offset = ExpressionParser.parseExpression(in);
            in.acceptAny("row", "rows");
            return parsePaging(in, new Query.Paging(paging.limited(), paging.count(), offset, paging.withTies()));
        } else if (in.accept("fetch")) {
            in.next();
            Expression count = in.at("row") || in.at("rows") ? null : ExpressionParser.parseExpression(in);
            in.next();
            boolean withTies = in.accept("with", "ties");
            in.accept("only");
            return parsePaging(in, new Query.Paging(true, count, paging.offset(), withTies));
        }
        return paging;
    }

    private static void parseLocks(TokenStream in, List<Query.Lock> locks) {
        in.accept("for", "read", "only");
        for (int mark = in.position(); in.accept("for"); mark = in.position()) {
            Query.Lock.Strength strength;
            if (in.accept("no", "key", "update")) {
                strength = Query.Lock.Strength.NO_KEY_UPDATE;
            } else if (in.accept("key", "share")) {
                strength = Query.Lock.Strength.KEY_SHARE;
            } else if (in.accept("share")) {
                strength = Query.Lock.Strength.SHARE;
            } else {
                in.expect("update");
                strength = Query.Lock.Strength.UPDATE;
            }
            List<String> tables = in.accept("of") ? in.list(TokenStream::name) : List.of();
            Query.Lock.WaitPolicy waitPolicy = in.accept("nowait")
                    ? Query.Lock.WaitPolicy.NOWAIT
                    : in.accept("skip", "locked") ? Query.Lock.WaitPolicy.SKIP_LOCKED : Query.Lock.WaitPolicy.WAIT;
            locks.add(new Query.Lock(in.spanFrom(mark), strength, tables, waitPolicy));
        }
    }
}
