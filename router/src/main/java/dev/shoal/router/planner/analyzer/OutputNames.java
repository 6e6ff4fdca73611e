package dev.shoal.router.planner.analyzer;

import static java.util.Objects.requireNonNull;

import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Operation;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Token;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Derives the name that PostgreSQL gives a target without an alias. */
final class OutputNames {
    private static final Name NAMELESS = new Name("?column?", false);

    private final SourceText source;
    private final Map<Span, String> subqueryNames = new HashMap<>();

    /** @param strong whether the name survives a cast or a CASE around its expression */
    private record Name(String text, boolean strong) {}

    OutputNames(SourceText source) {
        this.source = source;
    }

    void addSubquery(Expression.Subquery subquery, List<String> columnNames) {
        subqueryNames.put(subquery.span(), columnNames.isEmpty() ? NAMELESS.text : columnNames.getFirst());
    }

    /** Call after {@code expression} has been analyzed. */
    String getDefaultName(Expression expression) {
        return derive(expression).text;
    }

    private Name derive(Expression expression) {
        return switch (expression) {
            case Expression.Parenthesized parenthesized -> derive(parenthesized.operand());
            case Expression.ColumnName column -> new Name(column.names().getLast(), true);
            case Expression.Star star ->
                star.qualifier().isEmpty()
                        ? NAMELESS
                        : new Name(star.qualifier().getLast(), true);
            case Expression.Subscript subscript -> derive(subscript.operand());
            case Expression.FieldSelection selection ->
                selection.field() == null ? derive(selection.operand()) : new Name(selection.field(), true);
            case Expression.Cast cast ->
                orElse(derive(cast.operand()), cast.type().getSimpleName());
            case Expression.TypedLiteral literal -> new Name(literal.type().getSimpleName(), false);
            case Expression.Case branches ->
                orElse(branches.hasElse() ? derive(branches.children().getLast()) : NAMELESS, "case");
            case Expression.ArrayConstructor array -> new Name("array", true);
            case Expression.RowConstructor row -> new Name("row", true);
            case Expression.Subquery subquery ->
                new Name(
                        subquery.kind() == Expression.Subquery.Kind.SCALAR
                                ? requireNonNull(subqueryNames.get(subquery.span()))
                                : subquery.kind().name().toLowerCase(Locale.ROOT),
                        true);
            case FunctionCall call -> new Name(getFunctionName(call), true);
            case Operation operation ->
                switch (operation.kind()) {
                    case COLLATE -> derive(operation.children().getFirst());
                    case AT_TIME_ZONE -> new Name("timezone", true);
                    case OVERLAPS -> new Name("overlaps", true);
                    default ->
                        operation.operator().equals("is normalized") ? new Name("is_normalized", true) : NAMELESS;
                };
            case Expression.Literal literal -> NAMELESS;
            case Expression.Parameter parameter -> NAMELESS;
            case Expression.Default keyword -> NAMELESS;
            case Expression.NamedArgument argument -> NAMELESS;
        };
    }

    private static Name orElse(Name name, String weakName) {
        return name.strong ? name : new Name(weakName, false);
    }

    private String getFunctionName(FunctionCall call) {
        if (call.syntax() != FunctionCall.Syntax.SPECIAL
                || !call.getSimpleName().equals("trim")) {
            return call.getSimpleName();
        }
        Token side = source.getTokens(call.span()).get(2);
        return side.is("leading") ? "ltrim" : side.is("trailing") ? "rtrim" : "btrim";
    }
}
