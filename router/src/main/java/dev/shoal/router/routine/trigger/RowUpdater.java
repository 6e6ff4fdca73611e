package dev.shoal.router.routine.trigger;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.SqlResources;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.dml.Assignment;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.FromItem;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Executes an UPDATE or a DELETE one row at a time: it locks and reads the rows first, with the values to assign. */
final class RowUpdater {
    private final RowWriter writer;
    private final TargetRelation relation;
    private final RoutineContext context;
    private final String operation;
    private final List<Assignment> assignments;
    private final List<String> assignedColumns;
    private final List<Trigger> triggers;
    private final String rowText;

    /** Whether rows are told apart by ctid, for lack of a primary key. */
    private final boolean usesCtid;

    RowUpdater(RowWriter writer, String operation, List<Assignment> assignments) {
        this.writer = writer;
        this.relation = writer.relation;
        this.context = writer.context;
        this.operation = operation;
        this.assignments = assignments;
        this.assignedColumns = RowWriter.getAssignedColumns(assignments);
        this.triggers = writer.findInterceptors(operation, assignedColumns);
        this.rowText = "CAST(ROW(" + writer.alias + ".*) AS pg_catalog.text)";
        this.usesCtid = !relation.isView() && relation.primaryKey().isEmpty();
    }

    /** @param otherRelations FROM items, each after a comma */
    long execute(String otherRelations, String condition, List<ParameterValue> parameters) {
        writer.checkViewPrivilege(operation);
        writer.checkRowsCanBeLocked(operation);
        List<String> outputs = new ArrayList<>(
                List.of(rowText, usesCtid && !otherRelations.isEmpty() ? writer.alias + ".ctid" : "NULL"));
        Map<String, DataType> joinedTypes = describeJoinedRelations(otherRelations, parameters);
        joinedTypes.keySet().forEach(alias -> outputs.add("CAST(ROW(" + alias + ".*) AS pg_catalog.text)"));
        int firstAssigned = outputs.size();
        assignments.forEach(assignment -> outputs.addAll(renderValues(assignment)));
        String lock = relation.isView()
                ? ""
                : (operation.equals("DELETE") ? " FOR UPDATE OF " : " FOR NO KEY UPDATE OF ") + writer.alias;
        String query = writer.getWithClause() + "SELECT " + String.join(", ", outputs) + " FROM "
                + writer.getTargetSql() + otherRelations + " WHERE " + condition + lock;
        boolean mayRepeatRows = !otherRelations.isEmpty() && !relation.isView();
        Set<String> visitedRows = new HashSet<>();
        AtomicLong rowCount = new AtomicLong();
        writer.forEachRow(query, parameters, row -> {
            if (!mayRepeatRows
                    || visitedRows.add(
                            SqlResources.digest(row.get(0).text() + row.get(1).text()))) {
                Map<String, Value> joinedRows = new LinkedHashMap<>();
                joinedTypes.forEach((alias, type) -> joinedRows.put(
                        alias, new Value(type, row.get(2 + joinedRows.size()).text())));
                rowCount.addAndGet(changeRow(
                        new Value(relation.rowType(), row.get(0).text()),
                        joinedRows,
                        row.subList(firstAssigned, row.size())));
            }
        });
        return rowCount.get();
    }

    /** Returns an expression for each column, or one for all the columns that a subquery supplies. */
    private List<String> renderValues(Assignment assignment) {
        return assignment
                .getValues()
                .map(values -> IntStream.range(0, values.size())
                        .mapToObj(i -> writer.renderValue(
                                values.get(i),
                                relation.getColumn(assignment.columns().get(i).name())))
                        .toList())
                .orElseGet(() -> {
                    String value = writer.getText(assignment.value().span());
                    return List.of(
                            assignment.value().unwrap() instanceof Expression.RowConstructor
                                    ? "CAST(" + value + " AS pg_catalog.text)"
                                    : "(SELECT CAST(ROW(assigned.*) AS pg_catalog.text) FROM " + value
                                            + " AS assigned)");
                });
    }

    private Value assignValues(Value oldRow, List<Value> outputs) {
        List<Value> fields = oldRow.getFields();
        Iterator<Value> remaining = outputs.iterator();
        for (Assignment assignment : assignments) {
            List<Value> packed = assignment.getValues().isPresent()
                    ? null
                    : new Value(DataType.RECORD, remaining.next().text()).getFields();
            for (int i = 0; i < assignment.columns().size(); i++) {
                Value value = packed == null
                        ? remaining.next()
                        : i < packed.size() ? packed.get(i) : Value.ofNull(DataType.UNKNOWN);
                fields.set(
                        relation.rowType().findField(assignment.columns().get(i).name()), value);
            }
        }
        return context.getCoercion().convertFields(fields, relation.rowType());
    }

    /** Returns the row types of the other relations, by alias, if RETURNING may use them. */
    private Map<String, DataType> describeJoinedRelations(String otherRelations, List<ParameterValue> parameters) {
        Map<String, DataType> types = new LinkedHashMap<>();
        if (writer.write.returning() != null && writer.write.body() instanceof WriteStatement.Searched searched) {
            for (String alias : searched.from().stream()
                    .flatMap(this::listAliases)
                    .map(Quote::identifier)
                    .toList()) {
                String sql = writer.getWithClause() + "SELECT " + alias + ".* FROM " + writer.getTargetSql()
                        + otherRelations;
                types.put(
                        alias,
                        context.getTypes()
                                .getRowType(context.describe(sql, RoutineContext.getParameterTypes(parameters))));
            }
        }
        return types;
    }

    private Stream<String> listAliases(FromItem item) {
        FromItem.Alias alias = item.alias();
        if (alias != null) {
            return Stream.of(alias.name());
        } else if (item instanceof FromItem.Table table) {
            return Stream.of(table.name().getLast());
        } else if (item instanceof FromItem.Join join
                && !join.natural()
                && join.using().isEmpty()) {
            return Stream.concat(listAliases(join.left()), listAliases(join.right()));
        }
        throw ShoalException.refuse(
                "\"" + relation.name().name()
                        + "\" is written one row at a time, so RETURNING needs a name for each FROM item",
                "Give an alias to " + writer.getText(item.span()) + ".");
    }

    private static String renderJoinedRows(Map<String, Value> joinedRows, ParameterList parameters) {
        return joinedRows.entrySet().stream()
                .map(row -> "(SELECT "
                        + ParameterList.renderSelectList(
                                row.getValue().type(),
                                row.getValue().getFields().stream()
                                        .map(parameters::add)
                                        .toList())
                        + ") AS " + row.getKey())
                .collect(Collectors.joining(", "));
    }

    private long changeRow(Value oldRow, Map<String, Value> joinedRows, List<Value> outputs) {
        Value proposed = operation.equals("DELETE") ? Value.ofNull(relation.rowType()) : assignValues(oldRow, outputs);
        Value row = new TriggerInvoker(context).fireRowInterceptors(triggers, relation, operation, oldRow, proposed);
        if (row.isNull()) {
            return 0;
        }
        try (ParameterList parameters = context.createParameterList(writer.parameters)) {
            String joined = renderJoinedRows(joinedRows, parameters);
            if (relation.isView()) {
                writer.returnViewRow(row, joined, parameters);
                return 1;
            }
            String target = writer.getTargetSql();
            String where = " WHERE " + renderIdentity(oldRow, parameters);
            String sql = operation.equals("DELETE")
                    ? "DELETE FROM " + target
                    : "UPDATE " + target + " SET " + renderChanges(oldRow, row, parameters);
            long count = writer.writeRow(
                    sql
                            + (joined.isEmpty() ? "" : (operation.equals("DELETE") ? " USING " : " FROM ") + joined)
                            + where,
                    parameters);
            boolean isCascadeTarget = operation.equals("DELETE") && relation.referencesItself();
            if (count == 0
                    && !isCascadeTarget
                    && !context.getStack()
                            .getSnapshots()
                            .runWithNewSnapshots(() -> context.queryRow(
                                            "SELECT EXISTS (SELECT FROM " + target + where + ")",
                                            parameters.getParameters())
                                    .getFirst()
                                    .isTrue())) {
                throw ShoalException.of(
                                SqlState.TRIGGERED_DATA_CHANGE_VIOLATION,
                                "tuple to be " + operation.toLowerCase(Locale.ROOT)
                                        + "d was already modified by an operation triggered by the current command")
                        .with(
                                ShoalException.HINT,
                                "Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows.");
            }
            return count;
        }
    }

    /** Matches the row only while it is unchanged, and names its shard. */
    private String renderIdentity(Value oldRow, ParameterList parameters) {
        Set<String> keyColumns = new LinkedHashSet<>(relation.primaryKey());
        if (context.getCatalog().relation(relation.oid()).orElse(null) instanceof DistributedTable table) {
            keyColumns.add(table.key().name());
        }
        StringJoiner conditions = new StringJoiner(" AND ");
        List<Value> fields = oldRow.getFields();
        for (String column : keyColumns) {
            Value value = fields.get(relation.rowType().findField(column));
            conditions.add(writer.alias + "." + Quote.identifier(column)
                    + (value.isNull() ? " IS NULL" : " = " + parameters.add(value)));
        }
        conditions.add(rowText + " = " + parameters.add(Value.ofText(oldRow.text())));
        // Rows with equal values are interchangeable, so any one of them will do.
        return usesCtid
                ? conditions + " AND " + writer.alias + ".ctid = (SELECT min(ctid) FROM " + writer.getTargetSql()
                        + " WHERE " + conditions + ")"
                : conditions.toString();
    }

    private String renderChanges(Value oldRow, Value newRow, ParameterList parameters) {
        List<Value> oldFields = oldRow.getFields();
        List<Value> newFields = newRow.getFields();
        StringJoiner changes = new StringJoiner(", ");
        for (int i = 0; i < newFields.size(); i++) {
            TargetRelation.Column column = relation.columns().get(i);
            boolean isAssigned = assignedColumns.contains(column.name());
            if (column.generated()
                    ? isAssigned
                    : isAssigned
                            || !Objects.equals(
                                    oldFields.get(i).text(), newFields.get(i).text())) {
                changes.add(Quote.identifier(column.name()) + " = "
                        + (column.generated() ? "DEFAULT" : parameters.add(newFields.get(i))));
            }
        }
        return changes.toString();
    }
}
