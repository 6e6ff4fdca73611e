package dev.shoal.cli.advise;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the advice depends on. Table names are SQL, qualified where the default search path does not find them.
 *
 * @param tables by name, without partitions: their sizes and constraints count for the partitioned table
 */
record Schema(
        Map<String, Table> tables, List<UniqueKey> uniqueKeys, List<ForeignKey> foreignKeys, List<Obstacle> obstacles) {
    record Table(String name, long sizeBytes, boolean partitioned, boolean forcesRowSecurity, List<Column> columns) {
        Optional<Column> findColumn(String columnName) {
            return columns.stream()
                    .filter(column -> column.name().equals(columnName))
                    .findFirst();
        }
    }

    /** @param hashFamily equal for columns that can be co-located; null if it cannot be a distribution column */
    record Column(String name, @Nullable String hashFamily, boolean notNull) {}

    /** @param columns those that it compares for equality, without expressions */
    record UniqueKey(String table, String name, boolean primary, boolean exclusion, List<String> columns) {}

    record ForeignKey(String table, String name, List<String> columns, String parent, List<String> parentColumns) {}

    /** A reason why a table cannot be distributed by any column. */
    record Obstacle(String table, String cause) {}
}
