package dev.shoal.router.routine.delegation;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ast.dml.InsertedRows;
import dev.shoal.sql.ast.dml.TargetColumn;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FunctionCall;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.ast.query.SyntaxNode;
import dev.shoal.sql.lexer.Span;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Collects the edits that make a routine's body take the transaction's time and its sequence values from the router. */
final class BodyRewriter {
    private static final Pattern SEQUENCE_DEFAULT =
            Pattern.compile("(pg_catalog\\.)?nextval\\('([^']|'')*'::(pg_catalog\\.)?regclass\\)");
    private static final Map<String, String> CLOCK_TYPES = Map.of(
            "now", "timestamptz",
            "transaction_timestamp", "timestamptz",
            "current_timestamp", "timestamptz",
            "localtimestamp", "timestamp",
            "current_date", "date",
            "current_time", "timetz",
            "localtime", "time");

    private final String clock;
    private final Map<Span, String> edits = new HashMap<>();
    private final List<String> sequenceDraws = new ArrayList<>();
    private boolean readsClock;
    private String fragmentText = "";
    private int fragmentOffset;

    /** @param clock an expression for the transaction's time */
    BodyRewriter(String clock) {
        this.clock = clock;
    }

    /** Sets the text that spans refer to, and where it would start in the body. */
    void beginFragment(String text, int sourceOffset) {
        fragmentText = text;
        fragmentOffset = sourceOffset;
    }

    Span toSourceSpan(Span span) {
        return new Span(span.start() + fragmentOffset, span.end() + fragmentOffset);
    }

    String getText(Span span) {
        return fragmentText.substring(span.start(), span.end());
    }

    void replace(Span span, String text) {
        edits.put(toSourceSpan(span), text);
    }

    Map<Span, String> getEdits() {
        return edits;
    }

    List<String> getSequenceDraws() {
        return sequenceDraws;
    }

    boolean readsClock() {
        return readsClock;
    }

    /** Returns whether the call reads the transaction's time. */
    boolean replaceClock(FunctionCall call) {
        String type = CLOCK_TYPES.get(call.getSimpleName());
        if (type == null || !call.arguments().isEmpty()) {
            return false;
        }
        String text = getText(call.span());
        boolean hasPrecision = call.syntax() == FunctionCall.Syntax.VALUE_KEYWORD && text.indexOf('(') > 0;
        replace(call.span(), renderClock(type + (hasPrecision ? text.substring(text.indexOf('(')) : "")));
        return true;
    }

    /** Keeps the name that an output column takes from a clock call. Must follow the other edits of the fragment. */
    void keepClockName(Select.Target target) {
        Expression expression = target.expression().unwrap();
        while (expression instanceof Expression.Cast cast) {
            expression = cast.operand().unwrap();
        }
        if (target.alias() == null
                && expression instanceof FunctionCall call
                && CLOCK_TYPES.containsKey(call.getSimpleName())) {
            String alias = " AS " + Quote.identifier(call.getSimpleName());
            edits.merge(toSourceSpan(target.span().after()), alias, (addedValues, name) -> name + addedValues);
        }
    }

    private String renderClock(String type) {
        readsClock = true;
        return "CAST(" + clock + " AS pg_catalog." + type + ")";
    }

    /** Adds the omitted columns whose defaults a shard cannot compute. Returns false if one of them cannot be supplied. */
    boolean supplyDefaults(InsertedRows rows, DistributedTable table, boolean mayDrawSequences) {
        Query source = Objects.requireNonNull(rows.source());
        List<List<? extends SyntaxNode>> values = source.body() instanceof Select select
                ? List.of(select.targets())
                : List.copyOf(rows.getListedRows().orElseThrow());
        List<String> given = rows.columns().isEmpty()
                ? table.columns().stream()
                        .limit(values.getFirst().size())
                        .map(Column::name)
                        .toList()
                : rows.columns().stream().map(TargetColumn::name).toList();
        List<Column> supplied = table.columns().stream()
                .filter(column -> !column.defaultSafeOnWorker() && !given.contains(column.name()))
                .toList();
        if (supplied.isEmpty()) {
            return true;
        }
        boolean hasStar = rows.findAll(Expression.class).stream().anyMatch(Expression::isStar);
        if (rows.overriding() != InsertedRows.Overriding.NOTHING
                || (hasStar && rows.columns().isEmpty())) {
            return false;
        }
        for (List<? extends SyntaxNode> row : values) {
            StringBuilder added = new StringBuilder();
            for (Column column : supplied) {
                String value = renderDefault(column, mayDrawSequences && !(source.body() instanceof Select));
                if (value == null) {
                    return false;
                }
                added.append(", ").append(value);
            }
            replace(row.getLast().span().after(), added.toString());
        }
        String names = supplied.stream().map(Column::sql).collect(Collectors.joining(", "));
        String overriding = supplied.stream().anyMatch(column -> column.identity() == Column.Identity.ALWAYS)
                ? " OVERRIDING SYSTEM VALUE "
                : " ";
        Span beforeSource = new Span(source.span().start(), source.span().start());
        if (rows.columns().isEmpty()) {
            replace(
                    beforeSource,
                    given.stream()
                            .map(Quote::identifier)
                            .collect(Collectors.joining(", ", "(", ", " + names + ")" + overriding)));
        } else {
            replace(rows.columns().getLast().span().after(), ", " + names);
            replace(beforeSource, overriding);
        }
        return true;
    }

    private @Nullable String renderDefault(Column column, boolean mayDrawSequences) {
        String expression = Objects.requireNonNullElse(column.defaultExpression(), "");
        String clockType = CLOCK_TYPES.get(expression.toLowerCase(Locale.ROOT).replace("()", ""));
        if (clockType != null) {
            return renderClock(clockType);
        }
        if (!mayDrawSequences || !SEQUENCE_DEFAULT.matcher(expression).matches()) {
            return null;
        }
        boolean isIdentity = column.identity() != Column.Identity.NONE;
        sequenceDraws.add(
                isIdentity ? "shoal.draw_identity" + expression.substring(expression.indexOf('(')) : expression);
        return LocalBody.SEQUENCE_PARAMETER + sequenceDraws.size();
    }
}
