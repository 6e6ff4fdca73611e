package dev.shoal.router.plan;

import dev.shoal.catalog.DistributedTable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A write that assigns to the distribution column. It runs in place with the shards' range check suspended, so that
 * triggers and foreign keys see an UPDATE. Then the rows that are on the wrong shard are moved.
 *
 * @param alias the name of the target in the statement
 * @param newGroup the group of the new key, if it is known beforehand: rows that are already there do not move
 * @param scannedTables the tables to scan for misplaced rows afterwards; empty if the statement returns them itself
 */
public record KeyChange(String alias, @Nullable ShardPruning newGroup, List<DistributedTable> scannedTables) {}
