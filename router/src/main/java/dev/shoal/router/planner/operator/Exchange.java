package dev.shoal.router.planner.operator;

import dev.shoal.catalog.Colocation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Moves rows between nodes. Its input is not correlated.
 *
 * @param keys for REPARTITION, the one column whose hash chooses a row's shard group; otherwise the columns by which a
 *     correlated subquery searches the rows
 * @param colocation the destination of a REPARTITION
 * @param reason why the rows move, in SQL terms; may be empty
 */
public record Exchange(
        Operator input,
        Kind kind,
        List<ColumnId> keys,
        @Nullable Colocation colocation,
        String reason) implements Operator.Unary {
    public enum Kind {
        /** Concatenates the rows of the shards of one task. Nothing crosses the network. */
        SHARD_UNION,
        /** Sends partial results to the coordinator. */
        MERGE,
        /** Sends rows to the coordinator for an aggregate or a window that needs them all. */
        GATHER,
        /** Sends rows to the coordinator for a join, a filter or a subquery that cannot run on the shards. */
        FALLBACK,
        /** Makes all rows available on every node. */
        BROADCAST,
        REPARTITION
    }

    public Exchange(Operator input, Kind kind, String reason) {
        this(input, kind, List.of(), null, reason);
    }

    @Override
    public Operator map(Mapper mapper) {
        return new Exchange(mapper.mapInput(input), kind, mapper.mapColumns(keys), colocation, reason);
    }
}
