package dev.shoal.catalog;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A way to cut the hash space into shard groups, shared by tables whose keys hash alike.
 *
 * @param groups in hash order, with no gap; the ranges need not be of equal width
 */
public record Colocation(int id, List<ShardGroup> groups) {
    private static final String GROUPS = """
            SELECT n.id, n.host, n.port, g.colocation_id, g.id, g.min_hash, g.max_hash
            FROM shoal.shard_group g JOIN shoal.node n ON n.id = g.node_id""";

    /** Every co-location group in the catalog, by id. */
    public static Map<Integer, Colocation> loadAll(SqlConnection coordinator) {
        return index(coordinator.query(GROUPS + " ORDER BY g.min_hash"));
    }

    /** The co-location groups with these ids. */
    public static Map<Integer, Colocation> load(SqlConnection coordinator, Collection<Integer> ids) {
        return ids.isEmpty()
                ? Map.of()
                : index(coordinator.query(GROUPS + " WHERE g.colocation_id = ANY ($1) ORDER BY g.min_hash", ids));
    }

    private static Map<Integer, Colocation> index(List<Row> rows) {
        Map<Integer, List<ShardGroup>> groups = new HashMap<>();
        for (Row row : rows) {
            List<ShardGroup> list = groups.computeIfAbsent(row.int4(3), id -> new ArrayList<>());
            list.add(new ShardGroup(row.int8(4), list.size(), row.int4(5), row.int4(6), Node.of(row)));
        }
        Map<Integer, Colocation> colocations = new HashMap<>();
        groups.forEach((id, list) -> colocations.put(id, new Colocation(id, List.copyOf(list))));
        return colocations;
    }

    /** The group that holds a hash. A NULL key has the hash {@link KeyHash#OF_NULL}, in the first group. */
    public ShardGroup groupFor(int hash) {
        int low = 0;
        int high = groups.size() - 1;
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (hash > groups.get(middle).maxHash()) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return groups.get(low);
    }
}
