package dev.shoal.router.executor.task;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.protocol.RowSink;
import java.util.ArrayList;
import java.util.List;

/**
 * Has a worker price a join's random reads as cached ones, if all the tables fit in its cache. PostgreSQL's default price
 * is that of a disk, and makes it hash a whole shard where a few index lookups would do. One PostgreSQL often escapes
 * that, since a parallel plan divides the lookups' price among its processes; shards are run in parallel without their
 * planner's knowledge. A price that the session or the worker has set is left alone.
 *
 * @param tables a table or a shard on the worker for each relation that is joined
 * @param copies how many like it the worker has
 */
public record PageCosts(List<String> tables, List<Integer> copies) {
    public static final String SETTING = "random_page_cost";

    private static final String LOWER = """
            SELECT pg_catalog.set_config('random_page_cost', '1.1', true)
            FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.text[]), pg_catalog.unnest($2::pg_catalog.int4[])) t (name, copies)
            HAVING pg_catalog.current_setting('random_page_cost') = '4'
                AND pg_catalog.sum(pg_catalog.pg_total_relation_size(pg_catalog.to_regclass(name)) * copies)
                    <= pg_catalog.pg_size_bytes(pg_catalog.current_setting('effective_cache_size'))""";

    private static final String RESTORE = "SELECT pg_catalog.set_config('random_page_cost', NULL, true)";

    /** For the worker that holds {@code group}. */
    public static PageCosts of(List<Relation> joined, ShardGroup group) {
        List<String> tables = new ArrayList<>();
        List<Integer> copies = new ArrayList<>();
        for (Relation relation : joined) {
            if (relation instanceof DistributedTable table) {
                tables.add(table.shardName(group));
                copies.add((int) table.groups().stream()
                        .filter(other -> other.node().equals(group.node()))
                        .count());
            } else {
                tables.add(relation.name().sql());
                copies.add(1);
            }
        }
        return new PageCosts(tables, copies);
    }

    void lower(Backend worker) {
        worker.queue(LOWER, RowSink.DISCARD, tables, copies);
    }

    void restore(Backend worker) {
        worker.queue(RESTORE);
    }
}
