package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A column that is added to shards that have rows, and where the values for those rows come from. */
sealed interface AddedColumn {
    void addTo(WorkerScript script, String shard);

    /**
     * @param stored the one value that the coordinator computed for old rows, where it still shows it
     * @param rewritten whether it rewrote the shell instead, as it does for a volatile default
     */
    static AddedColumn of(
            TableDefinition table,
            ColumnDefinition column,
            Optional<String> stored,
            boolean rewritten,
            SchemaDiff change) {
        if (stored.isPresent() || !rewritten || column.generation() != null) {
            return new FromDefault(column, constant(stored.orElse(null)));
        }
        if (change.hints().changedDefaults().contains(column.name())) {
            throw ShoalException.refuse(
                    "cannot tell what default column \"" + column.name() + "\" was added with",
                    "Add the column and change its default in separate statements.");
        }
        Row described = change.coordinator()
                .queryRow(
                        "SELECT default_expression, base_type FROM shoal.describe_columns($1) WHERE name = $2",
                        List.of(table.oid()),
                        column.name());
        String expression = described.nullable(0);
        if (expression == null) {
            return new FromDefault(column, "NULL");
        }
        String value = "shoal.to_text((" + expression + ")::" + described.text(1) + ")";
        if (!change.functions().isVolatile(expression)) {
            String once = change.coordinator().queryRow("SELECT " + value).nullable(0);
            return new FromDefault(column, constant(once));
        }
        return change.functions().isSafeDefault(expression)
                ? new FromDefault(column, "(" + expression + ")")
                : new FromCoordinator(column, value, change);
    }

    private static String constant(@Nullable String text) {
        return text == null ? "NULL" : Quote.literal(text);
    }

    /** The column's own default is a dependent object, which is applied afterwards. */
    private static List<String> add(String shard, ColumnDefinition column, String value) {
        String add = "ALTER TABLE " + shard + " ADD COLUMN " + column.definition(value);
        return column.generation() != null
                ? List.of(add)
                : List.of(add, "ALTER TABLE " + shard + " ALTER COLUMN " + column.sql() + " DROP DEFAULT");
    }

    /** A constant, or an expression that a worker can compute for each row. */
    record FromDefault(ColumnDefinition column, String value) implements AddedColumn {
        @Override
        public void addTo(WorkerScript script, String shard) {
            add(shard, column, value).forEach(script::add);
        }
    }

    /**
     * Values such as nextval's, which the coordinator computes. They wait in a table on the worker, and the rewrite
     * that adds the column fetches one for each row, so no trigger fires.
     */
    record FromCoordinator(ColumnDefinition column, String value, SchemaDiff change) implements AddedColumn {
        @Override
        public void addTo(WorkerScript script, String shard) {
            script.addStep(worker -> fill(worker, shard));
        }

        private void fill(SqlConnection worker, String shard) {
            Row counted = worker.queryRow("SELECT * FROM shoal.lock_and_count($1)", shard);
            String values = counted.text(1) + ".shoal_fill";
            WorkerScript.apply(worker, List.of("CREATE UNLOGGED TABLE " + values + " (value pg_catalog.text)"));
            change.withCoordinator(coordinator -> RowCopier.pipe(
                    coordinator,
                    "COPY (SELECT " + value + " FROM pg_catalog.generate_series(1, " + counted.int8(0) + ")) TO STDOUT",
                    worker,
                    "COPY " + values + " FROM STDIN"));
            worker.execute("DECLARE shoal_fill NO SCROLL CURSOR FOR TABLE " + values);
            WorkerScript.apply(worker, add(shard, column, "shoal.next_fill()::" + column.type()));
            worker.execute("CLOSE shoal_fill; DROP TABLE " + values);
        }
    }
}
