package dev.shoal.router.routine.interpreter;

import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TextArrayBuffer;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The transition tables of a trigger. A statement that names one gets it as a CTE over an array parameter. */
public record TransitionTables(Map<String, TextArrayBuffer> rowsByName, DataType rowType) {
    public static final TransitionTables NONE = new TransitionTables(Map.of(), DataType.RECORD);

    /** A statement with {@code insertedLength} characters inserted at {@code insertionOffset}. */
    record Expansion(String sql, List<ParameterValue> parameters, int insertionOffset, int insertedLength) {}

    Expansion expand(String sql, List<ParameterValue> parameters, RoutineContext context) {
        Expansion unchanged = new Expansion(sql, parameters, 0, 0);
        if (rowsByName.isEmpty()) {
            return unchanged;
        }
        StatementOutline outline = new StatementOutline(context.tokenize(sql));
        for (int i = 0; i < outline.size(); i++) {
            String name = outline.getToken(i).value();
            if (outline.getClause(i) == StatementOutline.Clause.TARGET
                    && outline.isAny(i - 1, Set.of("into", "update", "from", "only"))
                    && rowsByName.containsKey(name)
                    && !outline.is(i + 1, ".")) {
                throw ErrorConditions.createUnsupportedError(
                        "relation \"" + name + "\" cannot be the target of a modifying statement");
            }
        }
        List<ParameterValue> extended = new ArrayList<>(parameters);
        List<String> definitions = new ArrayList<>();
        rowsByName.forEach((name, rows) -> {
            if (outline.findRelations().stream().map(outline::getNames).anyMatch(List.of(name)::equals)) {
                extended.add(rows.toParameter());
                definitions.add(Quote.identifier(name) + " AS (SELECT * FROM pg_catalog.unnest(CAST($" + extended.size()
                        + " AS " + rowType.sql() + "[])))");
            }
        });
        if (definitions.isEmpty()) {
            return unchanged;
        }
        int start = outline.is(0, "(")
                ? 0
                : Math.max(0, outline.findOutermost("with", "select", "insert", "update", "delete", "merge", "values"));
        boolean hasWith = outline.is(start, "with");
        int offset = outline.getToken(hasWith ? start + (outline.is(start + 1, "recursive") ? 2 : 1) : start)
                .start();
        String inserted =
                hasWith ? String.join(", ", definitions) + ", " : "WITH " + String.join(", ", definitions) + " ";
        return new Expansion(
                sql.substring(0, offset) + inserted + sql.substring(offset), extended, offset, inserted.length());
    }
}
