package dev.shoal.catalog.schemasync;

import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** How the columns of one table changed. A partition has no changes of its own: they reach it from its parent. */
final class ColumnDiff {
    private final TableDefinition table;
    private final SchemaDiff change;
    private final boolean hasNewStorage;
    private final boolean isRewritten;
    private final List<String> actions = new ArrayList<>();
    private final RenameOrder<String> renames = new RenameOrder<>();
    private final List<AddedColumn> added = new ArrayList<>();
    private boolean isConverted;

    /** Whether the stored values may have been computed by an expression that the catalogs do not show. */
    private boolean hasUnknownValues;

    ColumnDiff(TableDefinition old, TableDefinition table, SchemaDiff change) {
        this.table = table;
        this.change = change;
        List<TableDefinition> leaves = change.after().getLeafPartitions(table).stream()
                .filter(leaf -> change.before().tablesByOid().containsKey(leaf.oid()))
                .toList();
        hasNewStorage = leaves.stream().anyMatch(change::hasNewStorage);
        isRewritten = leaves.stream().anyMatch(change::isRewritten);
        if (old.parent() != 0 && table.parent() != 0) {
            return;
        }
        hasUnknownValues = isRewritten && change.hints().runsCode();
        for (ColumnDefinition oldColumn : old.columns()) {
            table.findColumn(oldColumn.number())
                    .ifPresentOrElse(
                            column -> compare(oldColumn, column),
                            () -> actions.add("DROP COLUMN " + oldColumn.sql() + " CASCADE"));
        }
        for (ColumnDefinition column : table.columns()) {
            if (old.findColumn(column.number()).isEmpty()) {
                Optional<String> stored = leaves.stream()
                        .flatMap(leaf -> leaf.columns().stream())
                        .filter(other -> other.name().equals(column.name()) && other.storedDefault() != null)
                        .map(ColumnDefinition::storedDefault)
                        .findFirst();
                added.add(AddedColumn.of(table, column, stored, isRewritten && table.distribution() != null, change));
            }
        }
    }

    private void compare(ColumnDefinition oldColumn, ColumnDefinition column) {
        renames.add(
                oldColumn.name(),
                column.name(),
                (from, to) -> "RENAME COLUMN " + Quote.identifier(from) + " TO " + Quote.identifier(to));
        if (!oldColumn.typeVersion().equals(column.typeVersion())
                || (isRewritten && change.hints().conversions().containsKey(oldColumn.name()))) {
            isConverted = true;
            actions.add("ALTER COLUMN " + oldColumn.sql() + " TYPE " + column.typeClause()
                    + (column.generation() == null ? buildUsingClause(oldColumn, column) : ""));
        }
    }

    private String buildUsingClause(ColumnDefinition oldColumn, ColumnDefinition column) {
        DdlHints hints = change.hints();
        boolean isInStatement = hints.conversions().containsKey(oldColumn.name());
        if (table.distribution() == null && hasNewStorage) {
            return " USING NULL";
        }
        if (!hasNewStorage || (isInStatement && !isRewritten)) {
            // Without a rewrite the values stay as they are. A table without partitions has none, and may lack the
            // cast.
            return change.after().getLeafPartitions(table).isEmpty()
                    ? " USING NULL"
                    : " USING " + oldColumn.sql() + "::" + column.type();
        }
        if (isInStatement) {
            return hints.conversions()
                    .getOrDefault(oldColumn.name(), Optional.empty())
                    .map(this::translateConversion)
                    .orElse("");
        }
        // ALTER TYPE ... CASCADE converts the columns of typed tables, and has no USING.
        if (isRewritten && hints.source() == DdlHints.Source.OTHER_DDL) {
            return "";
        }
        hasUnknownValues = true;
        return " USING NULL";
    }

    private String translateConversion(String expression) {
        Set<String> calls = change.functions().coordinatorOnlyCalls(expression);
        if (!calls.isEmpty()) {
            throw ShoalException.refuse(
                    "the USING expression for distributed table \""
                            + table.name().name() + "\" calls "
                            + calls.iterator().next() + "(), which needs the coordinator but would run on the workers",
                    "Add a column of the new type, fill it with UPDATE, and drop the old one.");
        }
        return " USING " + TransactionTimeRewriter.rewriteCode(expression);
    }

    /** Whether the copies of a reference table must be emptied and loaded again, since the coordinator computed values. */
    boolean requiresReload() {
        return table.distribution() == null
                && ((hasNewStorage && (isConverted || !added.isEmpty())) || hasUnknownValues);
    }

    boolean isConverted() {
        return isConverted;
    }

    /** Drops go first, so that their types can be dropped, unless a conversion may still read them. */
    void drop(WorkerScript script, String oldShard) {
        if (hasUnknownValues && table.distribution() != null) {
            String cause = "distributed table \"" + table.name().name()
                    + "\" was rewritten by code that runs on the coordinator, so its new values cannot be computed on the shards";
            script.add("SELECT shoal.require_empty(%s, %s, %s)"
                    .formatted(
                            Quote.literal(oldShard),
                            Quote.literal(cause),
                            Quote.literal("Run the ALTER TABLE as a statement of its own.")));
        }
        if (!isConverted && !actions.isEmpty()) {
            script.add("ALTER TABLE " + oldShard + " " + String.join(", ", actions));
        }
    }

    void alter(WorkerScript script, String shard) {
        if (isConverted) {
            script.add("ALTER TABLE " + shard + " " + String.join(", ", actions));
        }
        renames.steps().forEach(step -> script.add("ALTER TABLE " + shard + " " + step));
        added.forEach(column -> column.addTo(script, shard));
    }
}
