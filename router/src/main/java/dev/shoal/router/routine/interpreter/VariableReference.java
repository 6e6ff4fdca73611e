package dev.shoal.router.routine.interpreter;

import dev.shoal.router.routine.call.StatementOutline;
import dev.shoal.router.routine.call.TokenRange;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.Quote;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Token;
import dev.shoal.sql.plpgsql.Namespace;
import dev.shoal.sql.plpgsql.Variable;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A name in an SQL fragment that matches a variable. It may still turn out to be a column, a relation or a key word.
 *
 * @param type of the variable, or of its field {@code field}; null if there is no such field
 * @param nullRecord whether the value is an anonymous record that is NULL
 */
record VariableReference(
        TokenRange range,
        Variable variable,
        @Nullable String field,
        int fieldIndex,
        @Nullable DataType type,
        boolean nullRecord,
        @Nullable String collation) {
    private static final Set<String> BEFORE_LIST_ITEM = Set.of("select", "distinct", "returning", "(", ",");
    private static final Set<String> BEFORE_LIST = Set.of("row", "values", ",", "=", "(", "in", "select");

    /** Returns the names in a fragment that could refer to a variable, whatever the variables' types are. */
    static List<TokenRange> findNames(StatementOutline outline, Namespace namespace) {
        List<TokenRange> names = new ArrayList<>();
        for (int i = 0; i < outline.size(); i++) {
            Token token = outline.getToken(i);
            if ((Keywords.isIdentifier(token) || token.kind() == Token.Kind.PARAMETER)
                    && !outline.isAny(i - 1, Set.of(".", "::", "as"))
                    && !(token.is("unbounded") && outline.isAny(i + 1, Set.of("preceding", "following")))) {
                TokenRange name = outline.getNameRange(i);
                if (!outline.isAny(name.end(), Set.of("(", "=>", ":="))
                        && namespace
                                .resolve(outline.getNames(name), variable -> true)
                                .isPresent()) {
                    names.add(name);
                }
            }
        }
        return names;
    }

    static Optional<VariableReference> resolve(
            StatementOutline outline, TokenRange name, Namespace namespace, Frame frame) {
        List<String> names = outline.getNames(name);
        return namespace.resolve(names, frame::hasFields).flatMap(match -> {
            Variable variable = match.variable();
            Value value = frame.getValue(variable.slot());
            if (names.size() == match.nameCount()) {
                boolean star = outline.is(name.end(), ".") && outline.is(name.end() + 1, "*");
                TokenRange range = new TokenRange(name.start(), name.end() + (star ? 2 : 0));
                return star && !value.type().isRow()
                        ? Optional.empty()
                        : Optional.of(new VariableReference(
                                range,
                                variable,
                                null,
                                -1,
                                value.type(),
                                value.type().isRecord() && value.isNull(),
                                frame.getCollation(variable)));
            }
            if (names.size() > match.nameCount() + 1) {
                return Optional.empty();
            }
            int index = value.type().findField(names.getLast());
            DataType type =
                    index < 0 ? null : value.type().getFields().get(index).type();
            return Optional.of(new VariableReference(
                    name,
                    variable,
                    names.getLast(),
                    index,
                    type,
                    false,
                    index < 0 ? null : value.type().getFields().get(index).collation()));
        });
    }

    /** Returns the SQL that replaces the name, and adds the parameters that it uses to {@code inputs}. */
    String render(StatementOutline outline, Frame frame, List<BoundFragment.Input> inputs) {
        List<Integer> path = field == null ? List.of() : List.of(fieldIndex);
        Value value = frame.getValue(variable.slot(), path);
        if (outline.is(range.end() - 1, "*") && isListItem(outline)) {
            if (!value.type().isRecord()) {
                return "(" + renderValue(value, path, inputs) + ").*";
            }
            List<String> fields = renderFields(value, path, inputs);
            return outline.isStructural(range.start())
                    ? ParameterList.renderSelectList(value.type(), fields)
                    : String.join(", ", fields);
        }
        String sql = renderValue(value, path, inputs);
        if (collation != null) {
            sql = "(" + sql + " COLLATE " + collation + ")";
        }
        return isWholeOutputItem(outline)
                ? sql + " AS "
                        + Quote.identifier(
                                field != null ? field : outline.getNames(range).getLast())
                : sql;
    }

    /** Whether a star expands to fields, as in a select list or a row constructor, and does not stand for the whole row. */
    private boolean isListItem(StatementOutline outline) {
        int parent = outline.getParent(range.start());
        boolean endsItem = range.end() == outline.size()
                || outline.isAny(range.end(), Set.of(",", ")"))
                || outline.getClause(range.end()) != outline.getClause(range.start());
        return outline.isAny(range.start() - 1, BEFORE_LIST_ITEM)
                && endsItem
                && (outline.isStructural(range.start())
                        || outline.isAny(parent - 1, Set.of("row", "values"))
                        || (outline.isAny(parent - 1, BEFORE_LIST)
                                && (outline.getContents(parent).size() > range.size()
                                        || outline.getClause(parent) == StatementOutline.Clause.VALUES)));
    }

    /** A parameter has no name of its own to give to an output column. */
    private boolean isWholeOutputItem(StatementOutline outline) {
        return outline.getToken(range.end() - 1).isName() && outline.isWholeOutputItem(range);
    }

    private String renderValue(Value value, List<Integer> path, List<BoundFragment.Input> inputs) {
        if (value.type().isRecord()) {
            return nullRecord
                    ? DataType.RECORD.cast("NULL")
                    : ParameterList.renderRecord(value.type(), renderFields(value, path, inputs));
        }
        BoundFragment.Input input = new BoundFragment.Input(variable.slot(), path, null);
        if (!inputs.contains(input)) {
            inputs.add(input);
        }
        return "$" + (inputs.indexOf(input) + 1);
    }

    private List<String> renderFields(Value row, List<Integer> path, List<BoundFragment.Input> inputs) {
        List<String> rendered = new ArrayList<>();
        for (Value fieldValue : row.getFields()) {
            List<Integer> fieldPath = new ArrayList<>(path);
            fieldPath.add(rendered.size());
            rendered.add(renderValue(fieldValue, List.copyOf(fieldPath), inputs));
        }
        return rendered;
    }
}
