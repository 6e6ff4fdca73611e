package dev.shoal.catalog;

import dev.shoal.catalog.hash.KeyHash;
import java.util.List;

/**
 * A table whose rows are spread over shards by the hash of one column. Each partition of a distributed table is a
 * distributed table too, in the same co-location group.
 *
 * @param key the distribution column
 * @param keyHash the hash of a value as the key column would store it
 */
public record DistributedTable(
        long oid,
        QualifiedName name,
        List<Column> columns,
        TableProperties traits,
        Column key,
        KeyHash keyHash,
        Colocation colocation)
        implements Relation {

    /** The position of the distribution column in {@link #columns()}. */
    public int keyIndex() {
        return columns.indexOf(key);
    }

    public List<ShardGroup> groups() {
        return colocation.groups();
    }

    /** The name of this table's shard in a group, as SQL. */
    public String shardName(ShardGroup group) {
        return group.shardOf(name).sql();
    }

    /** Whether rows with equal keys lie in the same shard group. */
    public boolean isColocatedWith(DistributedTable other) {
        return colocation.id() == other.colocation.id();
    }
}
