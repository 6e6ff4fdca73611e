package dev.shoal.cli.inspect;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.local.client.TextTable;
import dev.shoal.router.admin.WorkerQueries;
import dev.shoal.router.transaction.Gid;
import dev.shoal.router.transaction.PreparedTransactionRecovery;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
        name = "status",
        description = {
            "Shows the workers, the sizes and skew of the tables, the moves under way and the transactions in doubt.",
            "It fails if a worker is down."
        })
public final class StatusCommand implements Callable<Integer> {
    private static final String WORKERS = """
            SELECT id, host || ':' || port,
                CASE WHEN id <> ALL ($1) THEN 'down' WHEN should_have_shards THEN 'up' ELSE 'up, draining' END,
                count(shardid), pg_size_pretty(sum(shard_size))
            FROM shoal.node LEFT JOIN shoal.citus_shards ON (nodename, nodeport) = (host, port) GROUP BY id ORDER BY id""";

    private static final String TABLES = """
            SELECT table_name, citus_table_type, count(shardid), pg_size_pretty(sum(shard_size)),
                pg_size_pretty(max(shard_size)), round(max(shard_size) / nullif(avg(shard_size), 0), 2)
            FROM shoal.citus_shards GROUP BY 1, 2 ORDER BY table_name::text""";

    private static final String MOVES = """
            SELECT sessionid, min(shardid), sourcename || ':' || sourceport, targetname || ':' || targetport, status,
                pg_size_pretty(sum(p.shard_size)), CASE status WHEN 'done' THEN 100 WHEN 'waiting' THEN 0
                    ELSE least(99, floor(100 * sum(target_shard_size) / greatest(sum(source_shard_size), 1))) END || '%'
            FROM shoal.get_rebalance_progress() p JOIN shoal.shard s ON s.id = shardid
            GROUP BY 1, 3, 4, 5, group_id ORDER BY 1, 2""";

    private static final String DECISION = """
            SELECT coalesce((SELECT CASE WHEN committed THEN 'commit' ELSE 'roll back' END
                FROM shoal.decisions WHERE gid = $1), 'none yet')""";

    @Mixin
    private final CoordinatorOption coordinator = new CoordinatorOption();

    @Override
    public Integer call() {
        try (ServerConnections servers = coordinator.connect()) {
            SqlConnection catalog = servers.coordinator();
            catalog.execute("BEGIN READ ONLY");
            WorkerQueries.supply(catalog, "sizes", servers.up());
            List<Integer> up = servers.up().keySet().stream().map(Node::id).toList();
            print("Workers", catalog.query(WORKERS, up), "id", "address", "state", "shards", "size");
            servers.down().values().forEach(reason -> System.out.println(reason + "\n"));
            print("Tables", catalog.query(TABLES), "table", "type", "shards", "size", "largest shard", "skew");
            print("Moves", catalog.query(MOVES), "job", "shard", "from", "to", "state", "size", "copied");
            print("Transactions in doubt", inDoubt(servers), "worker", "gid", "role", "seconds", "decision");
            return servers.down().isEmpty() ? 0 : 1;
        }
    }

    /** Every two-phase commit is prepared for an instant, so those younger than a second are left out. */
    private static List<Row> inDoubt(ServerConnections servers) {
        List<Row> rows = new ArrayList<>();
        servers.up().forEach((node, worker) -> {
            for (Row prepared : worker.query(PreparedTransactionRecovery.PREPARED)) {
                if (prepared.int8(3) >= 1) {
                    String decision = readDecision(servers, prepared.text(0));
                    rows.add(new Row(
                            List.of(node.address(), prepared.text(0), prepared.text(1), prepared.text(3), decision)));
                }
            }
        });
        return rows;
    }

    private static String readDecision(ServerConnections servers, String gid) {
        Map<Integer, SqlConnection> byNodeId = new HashMap<>(Map.of(0, servers.coordinator()));
        servers.up().forEach((node, worker) -> byNodeId.put(node.id(), worker));
        int nodeId = Gid.getDecidingNodeId(gid);
        SqlConnection decidingNode = byNodeId.get(nodeId);
        return decidingNode == null
                ? "unknown: worker " + nodeId + " is down"
                : decidingNode.queryRow(DECISION, gid).text(0);
    }

    private static void print(String title, List<Row> rows, String... columns) {
        List<List<String>> table = new ArrayList<>(List.of(List.of(columns)));
        for (Row row : rows) {
            table.add(row.values().stream()
                    .map(value -> TextTable.printable(Objects.requireNonNullElse(value, "")))
                    .toList());
        }
        System.out.println(title + (rows.isEmpty() ? ": none" : "\n" + TextTable.of(table)) + "\n");
    }
}
