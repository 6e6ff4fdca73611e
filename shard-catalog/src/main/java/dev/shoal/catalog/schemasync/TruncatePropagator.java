package dev.shoal.catalog.schemasync;

import dev.shoal.catalog.ClusterConnections;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ParallelTasks;
import dev.shoal.catalog.SqlConnection;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Empties the shards and copies of the tables that the coordinator truncated, cascades and partitions included. */
final class TruncatePropagator {
    private TruncatePropagator() {}

    /** One statement for each worker, since the tables may refer to each other. */
    static void run(ClusterConnections cluster, SchemaSnapshot snapshot, Collection<Long> truncated) {
        Map<SqlConnection, String> statements = new HashMap<>();
        for (Node node : snapshot.nodes()) {
            String shards = snapshot.tables().stream()
                    .filter(table -> truncated.contains(table.oid()))
                    .flatMap(table -> table.getPlacements(node).stream()
                            .map(place -> place.getName(table).sql()))
                    .collect(Collectors.joining(", "));
            if (!shards.isEmpty()) {
                statements.put(cluster.worker(node), "TRUNCATE " + shards);
            }
        }
        ParallelTasks.forEach(
                statements.entrySet(), entry -> WorkerScript.apply(entry.getKey(), List.of(entry.getValue())));
    }
}
