package dev.shoal.router.routine.trigger;

import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.TextArray;
import dev.shoal.router.routine.catalog.TriggerType;
import dev.shoal.router.routine.runtime.DataType;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * A table or a view, with the triggers that the router fires for it.
 *
 * @param kind {@code pg_class.relkind}
 * @param statementEndConstraints those that a later row of the same statement can satisfy
 */
record TargetRelation(
        long oid,
        QualifiedName name,
        char kind,
        DataType rowType,
        List<TargetRelation.Column> columns,
        List<String> primaryKey,
        boolean referencesItself,
        boolean hasNativeStatementTriggers,
        List<String> statementEndConstraints,
        List<Trigger> triggers) {

    /** @param defaultSql empty if it has no default */
    record Column(String name, DataType type, String defaultSql, boolean identity, boolean generated) {}

    private record Key(String name) {}

    static TargetRelation load(List<String> names, RoutineContext context) {
        String name = names.stream().map(Quote::identifier).collect(Collectors.joining("."));
        return context.getMetadata(new Key(name), () -> {
            Row row = context.getCoordinator().queryRow("SELECT * FROM shoal.describe_write_target($1)", name);
            DataType rowType = context.getTypes().getType(row.int4(4));
            List<String> defaults = TextArray.parse(row.text(5));
            List<String> identities = TextArray.parse(row.text(6));
            List<String> generated = TextArray.parse(row.text(7));
            List<Column> columns = new ArrayList<>();
            for (DataType.Field field : rowType.getFields()) {
                int i = columns.size();
                columns.add(new Column(
                        field.name(),
                        field.type(),
                        defaults.get(i),
                        !identities.get(i).isEmpty(),
                        generated.get(i).equals("t")));
            }
            List<Trigger> triggers =
                    context.getCoordinator().query("SELECT * FROM shoal.describe_triggers($1)", row.text(0)).stream()
                            .map(Trigger::fromRow)
                            .toList();
            return new TargetRelation(
                    row.int8(0),
                    new QualifiedName(row.text(1), row.text(2)),
                    row.text(3).charAt(0),
                    rowType,
                    columns,
                    TextArray.parse(row.text(8)),
                    row.bool(9),
                    row.bool(10),
                    TextArray.parse(context.getCoordinator()
                            .queryRow("SELECT shoal.list_statement_end_constraints($1)", row.text(0))
                            .text(0)),
                    triggers);
        });
    }

    /** Returns this table, or its partition named {@code tableName}. */
    TargetRelation findMember(String tableName, RoutineContext context) {
        if (name.name().equals(tableName)) {
            return this;
        }
        return context.getMetadata(List.of(name, tableName), () -> {
            Row partition = context.getCoordinator().queryRow("""
                    SELECT n.nspname FROM pg_catalog.pg_partition_tree($1::pg_catalog.oid) t
                    JOIN pg_catalog.pg_class c ON c.oid = t.relid JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
                    WHERE c.relname = $2""", oid, tableName);
            return load(List.of(partition.text(0), tableName), context);
        });
    }

    boolean isView() {
        return kind == 'v';
    }

    Column getColumn(String columnName) {
        return columns.get(rowType.findField(columnName));
    }

    List<Trigger> findTriggers(String operation, Collection<String> assignedColumns, Predicate<TriggerType> filter) {
        return triggers.stream()
                .filter(trigger -> filter.test(trigger.type()) && trigger.isFiredBy(operation, assignedColumns))
                .toList();
    }
}
