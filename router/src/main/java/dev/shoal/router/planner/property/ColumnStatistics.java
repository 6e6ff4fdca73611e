package dev.shoal.router.planner.property;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.TableInstance;
import java.util.OptionalDouble;

/** What the statistics of one shard say about a column. */
public final class ColumnStatistics {
    private ColumnStatistics() {}

    /** Returns the number of distinct values in one shard, where {@link #getDistinctFraction} has a result. */
    public static OptionalDouble getShardDistinctCount(ColumnId column, Metadata metadata) {
        OptionalDouble fraction = getDistinctFraction(column, metadata);
        if (fraction.isEmpty()) {
            return fraction;
        }
        DistributedTable table =
                column.getTable().flatMap(TableInstance::getDistributedTable).orElseThrow();
        return OptionalDouble.of(Math.max(
                1,
                fraction.getAsDouble()
                        * metadata.getSize(table).rowCount()
                        / table.groups().size()));
    }

    /** Returns a shard's distinct values divided by its rows; empty for a computed column, or if the table was never analyzed. */
    public static OptionalDouble getDistinctFraction(ColumnId column, Metadata metadata) {
        return column.getTable()
                .flatMap(TableInstance::getDistributedTable)
                .map(table -> metadata.getDistinctFractions(table).get(column.getName()))
                .map(OptionalDouble::of)
                .orElse(OptionalDouble.empty());
    }
}
