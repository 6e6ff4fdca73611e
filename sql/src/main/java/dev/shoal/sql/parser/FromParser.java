package dev.shoal.sql.parser;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.TokenTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Parses the items of a FROM list. */
public final class FromParser {
    private static final Set<String> JOIN_WORDS = Keywords.words("join cross natural inner left right full");

    private FromParser() {}

    public static List<FromItem> parseFromList(TokenStream in) {
        return in.list(FromParser::parseFromItem);
    }

    public static FromItem parseFromItem(TokenStream in) {
        int mark = in.position();
        FromItem item = parsePrimary(in);
        while (Keywords.isIn(JOIN_WORDS, in.peek(0))) {
            item = parseJoin(in, mark, item);
        }
        return item;
    }

    private static FromItem parseJoin(TokenStream in, int mark, FromItem left) {
        boolean cross = in.accept("cross");
        boolean natural = in.accept("natural");
        FromItem.JoinKind kind = in.accept("left")
                ? FromItem.JoinKind.LEFT
                : in.accept("right")
                        ? FromItem.JoinKind.RIGHT
                        : in.accept("full") ? FromItem.JoinKind.FULL : FromItem.JoinKind.INNER;
        in.acceptAny("inner", "outer");
        in.expect("join");
        boolean qualified = !cross && !natural;
        FromItem right = qualified ? parseFromItem(in) : parsePrimary(in);
        Expression on = null;
        List<String> using = List.of();
        String usingAlias = null;
        if (qualified && in.accept("using")) {
            using = SelectParser.parseNameList(in);
            usingAlias = in.accept("as") ? in.name() : null;
        } else if (qualified) {
            in.expect("on");
            on = ExpressionParser.parseExpression(in);
        }
        return new FromItem.Join(in.spanFrom(mark), kind, left, right, natural, using, usingAlias, on, null);
    }

    private static FromItem parsePrimary(TokenStream in) {
        int mark = in.position();
        boolean lateral = in.accept("lateral");
        if (SelectParser.isAtSubquery(in)) {
            Query query = in.inside(SelectParser::parseQuery);
            FromItem.Alias alias = parseAlias(in);
            return new FromItem.Derived(in.spanFrom(mark), lateral, query, alias);
        } else if (in.atParentheses(0)) {
            if (!(in.inside(FromParser::parseFromItem) instanceof FromItem.Join join)) {
                throw in.unexpected();
            }
            FromItem.Alias alias = parseAlias(in);
            return new FromItem.Join(
                    in.spanFrom(mark),
                    join.kind(),
                    join.left(),
                    join.right(),
                    join.natural(),
                    join.using(),
                    join.usingAlias(),
                    join.on(),
                    alias == null ? join.alias() : alias);
        } else if (!isAtFunction(in)) {
            return parseTable(in);
        }
        int callMark = in.position();
        List<Expression> calls = in.accept("rows", "from")
                ? in.inside(inner -> inner.list(FromParser::parseCallWithDefinitions))
                : List.of(PrimaryParser.parsePrimary(in));
        boolean withOrdinality = in.accept("with", "ordinality");
        Span callSpan = in.spanFrom(callMark);
        FromItem.Alias alias = parseAlias(in);
        return new FromItem.TableFunction(in.spanFrom(mark), callSpan, calls, withOrdinality, alias);
    }

    private static boolean isAtFunction(TokenStream in) {
        if (in.at("rows", "from") || CallParser.isAtKeywordCall(in)) {
            return true;
        }
        int mark = in.position();
        boolean only = in.at("only");
        in.qualifiedName();
        boolean call = !only && in.atParentheses(0);
        in.reset(mark);
        return call;
    }

    private static Expression parseCallWithDefinitions(TokenStream in) {
        Expression call = PrimaryParser.parsePrimary(in);
        if (in.accept("as")) {
            in.skipParentheses();
        }
        return call;
    }

    static FromItem.Table parseTable(TokenStream in) {
        int mark = in.position();
        boolean only = in.accept("only");
        List<String> name = in.atParentheses(0) ? in.inside(TokenStream::qualifiedName) : in.qualifiedName();
        in.accept("*");
        Span relationSpan = in.spanFrom(mark);
        FromItem.Alias alias = parseAlias(in);
        FromItem.TableSample sample = in.at("tablesample") ? parseSample(in) : null;
        return new FromItem.Table(in.spanFrom(mark), relationSpan, name, only, alias, sample);
    }

    private static FromItem.TableSample parseSample(TokenStream in) {
        int mark = in.position();
        in.expect("tablesample");
        List<String> method = in.qualifiedName();
        List<Expression> arguments = new ArrayList<>(in.inside(inner -> inner.list(ExpressionParser::parseExpression)));
        if (in.accept("repeatable")) {
            arguments.add(in.inside(ExpressionParser::parseExpression));
        }
        return new FromItem.TableSample(in.spanFrom(mark), method, arguments);
    }

    private static FromItem.@Nullable Alias parseAlias(TokenStream in) {
        int mark = in.position();
        if (!in.accept("as") && !Keywords.isIdentifier(in.peek(0))) {
            return null;
        }
        String name = in.atParentheses(0) ? "" : in.name();
        if (!(in.peek(0) instanceof TokenTree.Group group)) {
            return new FromItem.Alias(in.spanFrom(mark), name, List.of(), null);
        }
        List<String> columns = in.inside(inner -> inner.list(FromParser::parseColumnDefinition));
        boolean hasTypes = group.children().size() >= 2 * columns.size();
        return new FromItem.Alias(in.spanFrom(mark), name, columns, hasTypes ? Span.of(group) : null);
    }

    /** Returns the column's name, and skips its type if it has one. */
    private static String parseColumnDefinition(TokenStream in) {
        String name = in.name();
        while (!in.atEnd() && !in.at(",")) {
            in.next();
        }
        return name;
    }
}
