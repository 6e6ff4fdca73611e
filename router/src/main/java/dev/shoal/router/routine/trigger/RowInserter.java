package dev.shoal.router.routine.trigger;

import dev.shoal.router.routine.runtime.ParameterList;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.router.routine.runtime.TextFormat;
import dev.shoal.router.routine.runtime.Value;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import dev.shoal.sql.ast.dml.InsertedRows;
import dev.shoal.sql.ast.dml.OnConflict;
import dev.shoal.sql.ast.dml.WriteStatement;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.Query;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Executes an INSERT one row at a time. */
final class RowInserter {
    private final RowWriter writer;
    private final WriteStatement.Insert insert;
    private final TargetRelation relation;
    private final RoutineContext context;
    private final List<Trigger> triggers;
    private final @Nullable OnConflict onConflict;

    /** The conflict keys of the rows that an upsert has written. */
    private final Set<String> writtenKeys = new HashSet<>();

    private long rowCount;

    RowInserter(RowWriter writer, WriteStatement.Insert insert) {
        this.writer = writer;
        this.insert = insert;
        this.relation = writer.relation;
        this.context = writer.context;
        this.triggers = writer.findInterceptors("INSERT", List.of());
        this.onConflict = insert.onConflict();
    }

    long execute() {
        writer.checkViewPrivilege("INSERT");
        Optional<List<List<Expression>>> listedRows = insert.rows().getListedRows();
        if (listedRows.isPresent()) {
            // A subquery must not see the rows that the statement inserts.
            boolean hasSubquery = insert.rows().findAll(Query.class).size() > 1;
            Stream<List<Value>> rows = listedRows.get().stream().map(this::evaluateListedRow);
            AtomicInteger remainingCount = new AtomicInteger(listedRows.get().size());
            (hasSubquery ? rows.toList().stream() : rows).forEachOrdered(row -> {
                writer.setHasLaterRows(remainingCount.decrementAndGet() > 0);
                insertRow(row);
            });
            return rowCount;
        }
        Query source = Objects.requireNonNull(insert.rows().source());
        String text = writer.getText(source.span());
        String query = writer.getWithClause().isEmpty() || source.with() == null
                ? text
                : "SELECT * FROM (" + text + ") source";
        writer.forEachRow(writer.getWithClause() + query, writer.parameters, this::insertRow);
        return rowCount;
    }

    private List<TargetRelation.Column> getGivenColumns(int valueCount) {
        return insert.rows().columns().isEmpty()
                ? relation.columns().subList(0, valueCount)
                : insert.rows().columns().stream()
                        .map(column -> relation.getColumn(column.name()))
                        .toList();
    }

    private List<Value> evaluateListedRow(List<Expression> items) {
        boolean hasStar = items.stream().anyMatch(Expression::isStar);
        List<TargetRelation.Column> columns = getGivenColumns(items.size());
        String list = IntStream.range(0, items.size())
                .mapToObj(i -> hasStar
                        ? writer.getText(items.get(i).span())
                        : writer.renderValue(items.get(i), columns.get(i)))
                .collect(Collectors.joining(", "));
        return items.isEmpty()
                ? List.of()
                : context.queryRow(writer.getWithClause() + "SELECT " + list, writer.parameters);
    }

    private void insertRow(List<Value> givenValues) {
        List<TargetRelation.Column> givenColumns = getGivenColumns(givenValues.size());
        boolean ignoresIdentity = insert.rows().overriding() == InsertedRows.Overriding.USER_VALUE;
        Predicate<TargetRelation.Column> isGiven =
                column -> givenColumns.contains(column) && !(ignoresIdentity && column.identity());
        List<TargetRelation.Column> defaulted = relation.columns().stream()
                .filter(column -> !isGiven.test(column) && !column.defaultSql().isEmpty())
                .toList();
        List<Value> defaults = defaulted.isEmpty()
                ? List.of()
                : context.queryRow(
                        defaulted.stream()
                                .map(TargetRelation.Column::defaultSql)
                                .collect(Collectors.joining(", ", "SELECT ", "")),
                        List.of());
        List<Value> fields = relation.columns().stream()
                .map(column -> isGiven.test(column)
                        ? givenValues.get(givenColumns.indexOf(column))
                        : defaulted.contains(column)
                                ? defaults.get(defaulted.indexOf(column))
                                : Value.ofNull(column.type()))
                .toList();
        Value proposed = context.getCoercion().convertFields(fields, relation.rowType());
        Value row = new TriggerInvoker(context)
                .fireRowInterceptors(triggers, relation, "INSERT", Value.ofNull(relation.rowType()), proposed);
        if (row.isNull()) {
            return;
        }
        if (relation.isView()) {
            try (ParameterList parameters = context.createParameterList(writer.parameters)) {
                writer.returnViewRow(row, "", parameters);
            }
            rowCount++;
        } else {
            rowCount += write(row, column -> isGiven.test(column) || defaulted.contains(column));
        }
    }

    private long write(Value row, Predicate<TargetRelation.Column> hasValue) {
        try (ParameterList parameters = context.createParameterList(writer.parameters)) {
            StringJoiner names = new StringJoiner(", ");
            StringJoiner values = new StringJoiner(", ");
            Iterator<Value> fields = row.getFields().iterator();
            for (TargetRelation.Column column : relation.columns()) {
                Value field = fields.next();
                if (!column.generated() && (hasValue.test(column) || !field.isNull())) {
                    names.add(Quote.identifier(column.name()));
                    values.add(parameters.add(field));
                }
            }
            String sql = "INSERT INTO " + writer.getTargetSql()
                    + (names.length() == 0
                            ? " DEFAULT VALUES"
                            : " (" + names + ") OVERRIDING SYSTEM VALUE VALUES (" + values + ")");
            if (onConflict == null || onConflict.assignments().isEmpty()) {
                return writer.writeRow(
                        sql + (onConflict == null ? "" : " " + writer.getText(onConflict.span())), parameters);
            }
            return upsert(sql, row, onConflict, parameters);
        }
    }

    private long upsert(String insertSql, Value row, OnConflict clause, ParameterList parameters) {
        OnConflict.Arbiter arbiter = Objects.requireNonNull(clause.arbiter());
        List<String> keys = findConflictKeys(arbiter);
        String proposedRow = relation.rowType().cast(parameters.add(row));
        List<Value> keyValues = context.queryRow(
                "SELECT " + String.join(", ", keys) + " FROM " + proposedRow + " AS " + writer.alias,
                parameters.getParameters());
        String key = TextFormat.formatRow(Value.getTexts(keyValues));
        if (keyValues.stream().noneMatch(Value::isNull) && writtenKeys.contains(key)) {
            throw ShoalException.of(
                    SqlState.CARDINALITY_VIOLATION, "ON CONFLICT DO UPDATE command cannot affect row a second time");
        }
        List<String> assigned = RowWriter.getAssignedColumns(clause.assignments());
        long count;
        if (writer.findInterceptors("UPDATE", assigned).isEmpty()) {
            count = writer.writeRow(insertSql + " " + writer.getText(clause.span()), parameters);
        } else {
            // A conflicting row is locked and left unchanged, so that its triggers can run before it is updated.
            String lockOnly = " ON CONFLICT " + writer.getText(arbiter.span()) + " DO UPDATE SET "
                    + writer.getText(clause.assignments().getFirst().span()) + " WHERE false";
            count = writer.writeRow(insertSql + lockOnly, parameters);
            if (count == 0) {
                count = updateConflictingRow(clause, keys, keyValues, proposedRow, parameters);
            }
        }
        if (count > 0) {
            writtenKeys.add(key);
        }
        return count;
    }

    private long updateConflictingRow(
            OnConflict clause, List<String> keys, List<Value> keyValues, String proposedRow, ParameterList parameters) {
        List<String> conditions = new ArrayList<>();
        for (int i = 0; i < keys.size(); i++) {
            conditions.add(
                    keys.get(i) + (keyValues.get(i).isNull() ? " IS NULL" : " = " + parameters.add(keyValues.get(i))));
        }
        Expression predicate = Objects.requireNonNull(clause.arbiter()).predicate();
        if (predicate != null) {
            conditions.add("(" + writer.getText(predicate.span()) + ")");
        }
        // The keys name the target's columns without a qualifier, so they are evaluated apart from the proposed row.
        String keyCondition = IntStream.range(0, conditions.size())
                .mapToObj(i -> i < keys.size()
                                && relation.rowType().findField(keys.get(i).replace("\"", "")) >= 0
                        ? writer.alias + "." + conditions.get(i)
                        : "(SELECT " + conditions.get(i) + " FROM (SELECT " + writer.alias + ".*) AS " + writer.alias
                                + ")")
                .collect(Collectors.joining(" AND "));
        String condition = keyCondition
                + (clause.where() == null
                        ? ""
                        : " AND (" + writer.getText(clause.where().span()) + ")");
        return new RowUpdater(writer, "UPDATE", clause.assignments())
                .execute(", " + proposedRow + " AS excluded", condition, parameters.getParameters());
    }

    private List<String> findConflictKeys(OnConflict.Arbiter arbiter) {
        if (arbiter.constraintName() == null) {
            return arbiter.keys().stream()
                    .map(key -> writer.getText(key.span()))
                    .toList();
        }
        return context.getCoordinator().query("""
                SELECT a.attname FROM pg_catalog.pg_constraint k
                JOIN pg_catalog.pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
                WHERE k.conrelid = $1::pg_catalog.oid AND k.conname = $2""", relation.oid(), arbiter.constraintName()).stream()
                .map(row -> Quote.identifier(row.text(0)))
                .toList();
    }
}
