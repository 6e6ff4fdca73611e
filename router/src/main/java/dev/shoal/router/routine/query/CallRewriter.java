package dev.shoal.router.routine.query;

import dev.shoal.router.routine.call.ResolvedCall;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.TextFormat;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.Quote;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.TextSplicer;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Replaces calls by expressions over their results. The results of a call are a {@code text[]}: the values themselves, or, if
 * {@link #isEncodedAsRecords}, what {@code shoal.expand_rows} takes.
 */
final class CallRewriter {
    private final StatementOutline outline;
    private final TextSplicer sql;

    CallRewriter(StatementOutline outline) {
        this.outline = outline;
        this.sql = new TextSplicer(outline.getStatement().text());
    }

    String render() {
        return sql.render();
    }

    /** Returns the text of a range, with the replacements made so far. */
    String render(TokenRange range) {
        return render(range.toSpan(outline.getStatement()));
    }

    String render(Span span) {
        return sql.render(span);
    }

    void replace(TokenRange range, String replacement) {
        sql.replace(range.toSpan(outline.getStatement()), replacement);
    }

    /** In FROM, unnest cannot return arrays, nor name its column in a ROWS FROM list. */
    private boolean isEncodedAsRecords(ResolvedCall call) {
        DataType type = call.resultType();
        int start = call.site().range().start();
        return type.isRecord()
                || (outline.startsFromItem(start)
                        && !type.isRow()
                        && (type.arrayOid() == 0 || outline.getClause(start) == StatementOutline.Clause.FUNCTION_LIST));
    }

    /** Returns a consumer of a call's values that passes the elements of its results to {@code elements}. */
    Consumer<Value> createEncoder(ResolvedCall call, Consumer<@Nullable String> elements) {
        if (!isEncodedAsRecords(call)) {
            return value -> elements.accept(value.text());
        }
        boolean skipsNull = !outline.startsFromItem(call.site().range().start())
                && !call.routine().returnsSet();
        AtomicLong count = new AtomicLong();
        return value -> {
            List<Value> fields = call.resultType().isRecord() ? value.getFields() : List.of(value);
            if (value.isNull() && (skipsNull || fields.isEmpty())) {
                return;
            }
            if (count.getAndIncrement() == 0) {
                elements.accept(TextFormat.formatArray(fields.stream()
                        .map(field -> toColumnType(field.type()))
                        .flatMap(type ->
                                Stream.of(Integer.toUnsignedString(type.oid()), Integer.toString(type.modifier())))
                        .toList()));
            }
            elements.accept(TextFormat.formatArray(Value.getTexts(fields)));
        };
    }

    private static DataType toColumnType(DataType type) {
        return type.oid() == DataType.VOID.oid() || type.oid() == DataType.UNKNOWN.oid() ? DataType.TEXT : type;
    }

    /** Whether {@link #replaceWithResults} can express the call. */
    boolean hasKnownResultType(ResolvedCall call) {
        DataType type = call.resultType();
        return !type.isRecord()
                || type.fields() != null
                || outline.startsFromItem(call.site().range().start());
    }

    /** Replaces a scalar call by its value. */
    void replaceWithValue(ResolvedCall call, Value value, ParameterList parameters) {
        List<Value> fields = value.type().isRecord() ? value.getFields() : List.of();
        replaceExpression(call, value.type(), () -> parameters.add(value), index -> parameters.add(fields.get(index)));
    }

    /** @param results an expression for the call's results */
    void replaceWithResults(ResolvedCall call, String results) {
        DataType type = call.resultType();
        if (outline.startsFromItem(call.site().range().start())) {
            replaceFromItem(call, results);
            return;
        }
        boolean returnsSet = call.routine().returnsSet();
        String record =
                "SELECT shoal_record FROM ROWS FROM (" + renderExpansion(results, type.getFields()) + ") shoal_record";
        String first = returnsSet ? "pg_catalog.unnest(" + results + ")" : "(" + results + ")[1]";
        String row = returnsSet ? "pg_catalog.unnest((" + results + ")[2:])" : "(" + results + ")[2]";
        replaceExpression(
                call,
                type,
                () -> !type.isRecord()
                        ? type.cast(first)
                        : returnsSet ? "pg_catalog.unnest(ARRAY(" + record + "))" : "(" + record + ")",
                index -> type.getFields()
                        .get(index)
                        .type()
                        .cast("(CAST(" + row + " AS pg_catalog.text[]))[" + (index + 1) + "]"));
    }

    /** PostgreSQL cannot select a field from a subquery's anonymous record, so the selection is replaced too. */
    private void replaceExpression(
            ResolvedCall call, DataType type, Supplier<String> whole, IntFunction<String> field) {
        TokenRange range = call.site().range();
        boolean selectsField = type.isRecord()
                && outline.is(range.start() - 1, "(")
                && outline.is(range.end(), ")")
                && outline.is(range.end() + 1, ".");
        if (!selectsField) {
            String collation = call.collation() != null && type.isCollatable() ? " COLLATE " + call.collation() : "";
            replaceNamed(
                    range, "(" + whole.get() + collation + ")", call.routine().name());
            return;
        }
        TokenRange selection = new TokenRange(range.start() - 1, range.end() + 3);
        if (outline.is(range.end() + 2, "*")) {
            List<String> fields =
                    IntStream.range(0, type.getFields().size()).mapToObj(field).toList();
            boolean isOutput = outline.isStructural(selection.start());
            replace(selection, isOutput ? ParameterList.renderSelectList(type, fields) : String.join(", ", fields));
        } else {
            String name = outline.getToken(range.end() + 2).value();
            replaceNamed(selection, "(" + field.apply(type.findField(name)) + ")", name);
        }
    }

    /** Keeps the name that the call gives to an output column, also through casts and parentheses. */
    private void replaceNamed(TokenRange range, String expression, String name) {
        int start = range.start();
        int end = range.end();
        while (end < outline.size() && !outline.isWholeOutputItem(new TokenRange(start, end))) {
            if (outline.is(end, "::")) {
                end = outline.getNameRange(end + 1).end();
                end = outline.is(end, "(") || outline.is(end, "[") ? outline.getPartner(end) + 1 : end;
            } else if (outline.is(start - 1, "(") && outline.is(end, ")") && !outline.isStructural(start)) {
                start--;
                end++;
            } else {
                break;
            }
        }
        replace(range, expression);
        if (outline.isWholeOutputItem(new TokenRange(start, end))) {
            sql.replace(
                    new TokenRange(start, end).toSpan(outline.getStatement()).after(), " AS " + Quote.identifier(name));
        }
    }

    private void replaceFromItem(ResolvedCall call, String results) {
        TokenRange range = call.site().range();
        DataType type = call.resultType();
        Routine routine = call.routine();
        boolean isInList = outline.getClause(range.start()) == StatementOutline.Clause.FUNCTION_LIST;
        int end = outline.is(range.end(), "with") && outline.is(range.end() + 1, "ordinality")
                ? range.end() + 2
                : range.end();
        int aliasIndex = outline.is(end, "as") ? end + 1 : end;
        boolean hasAlias = !isInList && outline.hasAlias(end) && !outline.is(aliasIndex, "(");
        Optional<String> outputName = routine.parameters().stream()
                .filter(parameter -> parameter.isOutput() && !parameter.name().isEmpty() && !type.isRow())
                .map(Routine.Parameter::name)
                .findFirst();
        if (!isEncodedAsRecords(call)) {
            replace(range, "pg_catalog.unnest(CAST(" + results + " AS " + type.sql() + "[]))");
        } else if (type.isRecord()
                && routine.findParameters(Routine.Parameter::isOutput).isEmpty()) {
            replace(range, "shoal.expand_rows(" + results + ")");
        } else {
            String columnName =
                    outputName.orElse(hasAlias ? outline.getToken(aliasIndex).value() : routine.name());
            String expansion = renderExpansion(
                    results, type.isRecord() ? type.getFields() : List.of(new DataType.Field(columnName, type)));
            replace(range, isInList ? expansion : "ROWS FROM (" + expansion + ")");
        }
        if (isInList) {
            return;
        }
        String columnList =
                outputName.map(name -> " (" + Quote.identifier(name) + ")").orElse("");
        if (hasAlias && !outline.is(aliasIndex + 1, "(")) {
            insertAfter(aliasIndex, columnList);
        } else if (!hasAlias && outline.is(end, "as")) {
            insertAfter(end, Quote.identifier(routine.name()));
        } else if (!hasAlias) {
            insertAfter(end - 1, " AS " + Quote.identifier(routine.name()) + columnList);
        }
    }

    void insertAfter(int tokenIndex, String text) {
        sql.replace(Span.of(outline.getToken(tokenIndex)).after(), text);
    }

    private static String renderExpansion(String results, List<DataType.Field> fields) {
        return fields.stream()
                .map(field -> Quote.identifier(field.name()) + " "
                        + toColumnType(field.type()).sql())
                .collect(Collectors.joining(", ", "shoal.expand_rows(" + results + ") AS (", ")"));
    }

    /** Replaces the name of a relation in FROM by a subquery or a function, under the same alias. */
    void replaceRelation(TokenRange name, String fromItem) {
        int start = outline.is(name.start() - 1, "only") ? name.start() - 1 : name.start();
        boolean isTableCommand = outline.is(start - 1, "table");
        String alias = outline.hasAlias(name.end())
                ? ""
                : " AS " + Quote.identifier(outline.getNames(name).getLast());
        replace(
                new TokenRange(isTableCommand ? start - 1 : start, name.end()),
                (isTableCommand ? "SELECT * FROM " : "") + fromItem + alias);
    }
}
