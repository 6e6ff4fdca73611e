package dev.shoal.sql.parser;

import dev.shoal.sql.ast.dml.Assignment;
import dev.shoal.sql.ast.dml.InsertedRows;
import dev.shoal.sql.ast.dml.MergeClause;
import dev.shoal.sql.ast.dml.OnConflict;
import dev.shoal.sql.ast.dml.TargetColumn;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FromItem;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.lexer.TokenTree;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Parses an INSERT, UPDATE, DELETE or MERGE that PostgreSQL has accepted. */
public final class WriteParser {
    private static final Set<String> COMMANDS = Keywords.words("insert update delete merge");

    private WriteParser() {}

    /** Returns a {@link WriteStatement} or a {@link Query}, whichever follows the WITH clause. */
    public static SyntaxNode parseWriteOrQuery(Statement statement) {
        return TokenStream.of(statement).whole(WriteParser::parseWriteOrQuery);
    }

    public static SyntaxNode parseWriteOrQuery(TokenStream in) {
        int mark = in.position();
        Query.With with = SelectParser.parseWith(in);
        if (!Keywords.isIn(COMMANDS, in.peek(0))) {
            return SelectParser.parseQueryAfterWith(in, mark, with);
        }
        FromItem.Table target;
        WriteStatement.Body body;
        if (in.accept("insert", "into")) {
            target = parseTarget(in, false);
            body = new WriteStatement.Insert(parseInsertedRows(in), parseOnConflict(in));
        } else if (in.accept("update")) {
            target = parseTarget(in, true);
            List<Assignment> assignments = parseAssignments(in);
            List<FromItem> from = in.accept("from") ? FromParser.parseFromList(in) : List.of();
            body = new WriteStatement.Update(assignments, from, parseWhere(in), parseCurrentOf(in));
        } else if (in.accept("delete", "from")) {
            target = parseTarget(in, true);
            List<FromItem> using = in.accept("using") ? FromParser.parseFromList(in) : List.of();
            body = new WriteStatement.Delete(using, parseWhere(in), parseCurrentOf(in));
        } else {
            in.expect("merge", "into");
            target = parseTarget(in, true);
            body = parseMerge(in);
        }
        WriteStatement.Returning returning = parseReturning(in);
        return new WriteStatement(in.spanFrom(mark), with, target, body, returning);
    }

    private static FromItem.Table parseTarget(TokenStream in, boolean allowsBareAlias) {
        int mark = in.position();
        boolean only = in.accept("only");
        List<String> name = in.atParentheses(0) ? in.inside(TokenStream::qualifiedName) : in.qualifiedName();
        in.accept("*");
        Span relationSpan = in.spanFrom(mark);
        int aliasMark = in.position();
        FromItem.Alias alias = null;
        if (in.accept("as") || (allowsBareAlias && !in.at("set") && Keywords.isIdentifier(in.peek(0)))) {
            String aliasName = in.name();
            alias = new FromItem.Alias(in.spanFrom(aliasMark), aliasName, List.of(), null);
        }
        return new FromItem.Table(in.spanFrom(mark), relationSpan, name, only, alias, null);
    }

    private static InsertedRows parseInsertedRows(TokenStream in) {
        int mark = in.position();
        List<TargetColumn> columns =
                in.atParentheses(0) && !SelectParser.isAtSubquery(in) ? parseColumnList(in) : List.of();
        InsertedRows.Overriding overriding = in.accept("overriding", "system", "value")
                ? InsertedRows.Overriding.SYSTEM_VALUE
                : in.accept("overriding", "user", "value")
                        ? InsertedRows.Overriding.USER_VALUE
                        : InsertedRows.Overriding.NOTHING;
        Query source = in.accept("default", "values") ? null : SelectParser.parseQuery(in);
        return new InsertedRows(in.spanFrom(mark), columns, overriding, source);
    }

    private static List<TargetColumn> parseColumnList(TokenStream in) {
        return in.inside(inner -> inner.list(WriteParser::parseTargetColumn));
    }

    private static TargetColumn parseTargetColumn(TokenStream in) {
        int mark = in.position();
        String name = in.name();
        Span nameSpan = in.spanFrom(mark);
        List<Expression> subscripts = new ArrayList<>();
        while (in.at(".") || in.peek(0) instanceof TokenTree.Group) {
            if (in.accept(".")) {
                in.name();
            } else {
                subscripts.addAll(in.inside(WriteParser::parseSubscript));
            }
        }
        return new TargetColumn(in.spanFrom(mark), nameSpan, name, subscripts);
    }

    private static List<Expression> parseSubscript(TokenStream in) {
        List<Expression> bounds = new ArrayList<>();
        while (!in.atEnd()) {
            if (!in.accept(":")) {
                bounds.add(ExpressionParser.parseExpression(in));
            }
        }
        return bounds;
    }

    private static @Nullable OnConflict parseOnConflict(TokenStream in) {
        int mark = in.position();
        if (!in.accept("on", "conflict")) {
            return null;
        }
        OnConflict.Arbiter arbiter = in.at("do") ? null : parseArbiter(in);
        if (in.accept("do", "nothing")) {
            return new OnConflict(in.spanFrom(mark), arbiter, List.of(), null);
        }
        in.expect("do", "update");
        List<Assignment> assignments = parseAssignments(in);
        Expression where = parseWhere(in);
        return new OnConflict(in.spanFrom(mark), arbiter, assignments, where);
    }

    private static OnConflict.Arbiter parseArbiter(TokenStream in) {
        int mark = in.position();
        if (in.accept("on", "constraint")) {
            String name = in.name();
            return new OnConflict.Arbiter(in.spanFrom(mark), name, List.of(), null);
        }
        List<Expression> keys = in.inside(inner -> inner.list(WriteParser::parseIndexKey));
        Expression predicate = parseWhere(in);
        return new OnConflict.Arbiter(in.spanFrom(mark), null, keys, predicate);
    }

    private static Expression parseIndexKey(TokenStream in) {
        int mark = in.position();
        Expression key;
        if (!in.atParentheses(0) && !in.atParentheses(1) && !(in.peek(1) instanceof Token next && next.is("."))) {
            String name = in.name();
            key = new Expression.ColumnName(in.spanFrom(mark), List.of(name));
        } else {
            key = ExpressionParser.parseExpression(in);
        }
        while (!in.atEnd() && !in.at(",")) {
            in.next();
        }
        return key;
    }

    private static List<Assignment> parseAssignments(TokenStream in) {
        in.expect("set");
        return in.list(WriteParser::parseAssignment);
    }

    private static Assignment parseAssignment(TokenStream in) {
        int mark = in.position();
        boolean isRow = in.atParentheses(0);
        List<TargetColumn> columns = isRow ? parseColumnList(in) : List.of(parseTargetColumn(in));
        in.expect("=");
        Expression value = ExpressionParser.parseExpression(in);
        return new Assignment(in.spanFrom(mark), columns, value, isRow);
    }

    private static @Nullable Expression parseWhere(TokenStream in) {
        return !in.at("where", "current", "of") && in.accept("where") ? ExpressionParser.parseExpression(in) : null;
    }

    private static WriteStatement.@Nullable CurrentOf parseCurrentOf(TokenStream in) {
        if (!in.accept("where")) {
            return null;
        }
        int mark = in.position();
        in.expect("current", "of");
        String cursor = in.name();
        return new WriteStatement.CurrentOf(in.spanFrom(mark), cursor);
    }

    private static WriteStatement.Merge parseMerge(TokenStream in) {
        in.expect("using");
        FromItem source = FromParser.parseFromItem(in);
        in.expect("on");
        Expression on = ExpressionParser.parseExpression(in);
        List<MergeClause> clauses = new ArrayList<>();
        for (int mark = in.position(); in.accept("when"); mark = in.position()) {
            MergeClause.Match match =
                    in.accept("not") ? MergeClause.Match.NOT_MATCHED_BY_TARGET : MergeClause.Match.MATCHED;
            in.expect("matched");
            in.accept("by", "target");
            match = in.accept("by", "source") ? MergeClause.Match.NOT_MATCHED_BY_SOURCE : match;
            Expression condition = in.accept("and") ? ExpressionParser.parseExpression(in) : null;
            in.expect("then");
            MergeClause.Action action = parseAction(in);
            clauses.add(new MergeClause(in.spanFrom(mark), match, condition, action));
        }
        return new WriteStatement.Merge(source, on, clauses);
    }

    private static MergeClause.Action parseAction(TokenStream in) {
        if (in.accept("update")) {
            return new MergeClause.Update(parseAssignments(in));
        } else if (in.accept("insert")) {
            return new MergeClause.Insert(parseInsertedRows(in));
        } else if (in.accept("delete")) {
            return new MergeClause.Delete();
        }
        in.expect("do", "nothing");
        return new MergeClause.DoNothing();
    }

    private static WriteStatement.@Nullable Returning parseReturning(TokenStream in) {
        int mark = in.position();
        if (!in.accept("returning")) {
            return null;
        }
        Map<String, String> aliases = new HashMap<>();
        if (in.accept("with")) {
            in.inside(inner -> inner.list(option -> {
                String row = option.name();
                option.expect("as");
                aliases.put(row, option.name());
                return row;
            }));
        }
        List<Select.Target> targets = SelectParser.parseTargets(in);
        return new WriteStatement.Returning(in.spanFrom(mark), aliases.get("old"), aliases.get("new"), targets);
    }
}
