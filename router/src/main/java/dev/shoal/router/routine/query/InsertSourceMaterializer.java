package dev.shoal.router.routine.query;

import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.ResultRows;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import dev.shoal.sql.lexer.Span;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.TextSplicer;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.parser.WriteParser;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Runs the query of an INSERT that has calls first, and then inserts its rows, so that each default is evaluated once. */
record InsertSourceMaterializer(CallExecution execution) {
    Optional<String> tryExecute() {
        CallingStatement statement = execution.statement();
        Statement text = statement.getStatement();
        if (statement.findWrittenNames().size() != 1
                || !(WriteParser.parseWriteOrQuery(text) instanceof WriteStatement write)
                || !(write.body() instanceof WriteStatement.Insert insert)
                || insert.rows().source() == null) {
            return Optional.empty();
        }
        Query source = insert.rows().source();
        Query.With with = write.with();
        boolean hasCallInSource = statement.calls().stream()
                .map(call -> call.site().range().toSpan(text))
                .anyMatch(span -> source.span().contains(span)
                        || (with != null && with.span().contains(span)));
        if (!hasCallInSource || source.body() instanceof Query.Values) {
            return Optional.empty();
        }
        String sourceText =
                text.text().substring(source.span().start(), source.span().end());
        String query = with == null
                ? sourceText
                : text.text().substring(0, with.span().end())
                        + (source.with() == null ? " " + sourceText : " SELECT * FROM (" + sourceText + ") source");
        try (ParameterList parameters = execution.createParameterList();
                ResultRows rows = execution.context().query(query, execution.parameters())) {
            if (rows.getRowCount() > 1) {
                statement.calls().stream()
                        .filter(statement::seesStatementWrites)
                        .findFirst()
                        .ifPresent(call -> {
                            throw ReplayRestrictions.createVisibilityRefusal(call);
                        });
            }
            TextSplicer sql = new TextSplicer(text.text()).replace(source.span(), renderRows(rows, source, parameters));
            if (with != null) {
                sql.replace(with.span(), "");
            }
            return Optional.of(execution.executeInstead(sql.render(), parameters));
        }
    }

    /** An untyped literal stays in the select list, where it takes the type of its target column. */
    private String renderRows(ResultRows rows, Query source, ParameterList parameters) {
        List<Select.Target> targets = source.body() instanceof Select select ? select.targets() : List.of();
        boolean hasTargetPerColumn =
                targets.size() == rows.getRowType().getFields().size();
        return parameters.addRows(
                rows,
                (index, column) -> Objects.requireNonNullElse(
                        hasTargetPerColumn
                                ? findUntypedLiteral(
                                        targets.get(index).expression().span())
                                : null,
                        column));
    }

    private @Nullable String findUntypedLiteral(Span span) {
        Statement text = execution.statement().getStatement();
        return text.tokens().stream()
                .filter(token -> Span.of(token).equals(span) && (token.kind() == Token.Kind.STRING || token.is("null")))
                .map(token -> text.text().substring(span.start(), span.end()))
                .findFirst()
                .orElse(null);
    }
}
