package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.TextArray;
import dev.shoal.catalog.loader.Catalog;
import java.util.List;

/** A row of {@code shoal.move}. For a split, the source and the target are one node. */
record ShardMove(long id, long group, int source, int target) {
    static List<ShardMove> waitingIn(RebalanceJob job, SqlConnection coordinator) {
        return coordinator
                .query(
                        "SELECT id, group_id, source_node, target_node FROM shoal.pending_move WHERE job_id = $1 ORDER BY id",
                        job.id())
                .stream()
                .map(row -> of(row, 0))
                .toList();
    }

    static ShardMove of(Row row, int from) {
        return new ShardMove(row.int8(from), row.int8(from + 1), row.int4(from + 2), row.int4(from + 3));
    }

    List<Node> nodesToCleanUp(SqlConnection coordinator) {
        List<String> ids = TextArray.parse(coordinator
                .queryRow("SELECT untidy_nodes FROM shoal.move WHERE id = $1", id)
                .text(0));
        return Catalog.nodes(coordinator).stream()
                .filter(node -> ids.contains(Integer.toString(node.id())))
                .toList();
    }

    /** The groups that will hold the rows. */
    List<ShardGroup> pieces(SqlConnection coordinator, Node on) {
        return coordinator
                .query(
                        "SELECT group_id, min_hash, max_hash FROM shoal.move_piece WHERE move_id = $1 ORDER BY min_hash",
                        id)
                .stream()
                .map(row -> new ShardGroup(row.int8(0), 0, row.int4(1), row.int4(2), on))
                .toList();
    }

    /** Starts a new attempt and returns its number. Once this returns, no earlier attempt can switch. */
    int claim(SqlConnection coordinator) {
        return coordinator
                .queryRow("UPDATE shoal.move SET attempt = attempt + 1 WHERE id = $1 RETURNING attempt", id)
                .int4(0);
    }

    /** To be called before anything is made on a worker. */
    void begin(SqlConnection coordinator) {
        coordinator.query("""
                UPDATE shoal.move SET state = 'copying', untidy_nodes = ARRAY[source_node, target_node], blocking_reason = NULL
                WHERE id = $1""", id);
    }

    void noteBlocking(SqlConnection coordinator, String reason) {
        coordinator.query("UPDATE shoal.move SET blocking_reason = $2 WHERE id = $1", id, reason);
    }

    void noteCatchingUp(SqlConnection coordinator) {
        coordinator.query("UPDATE shoal.move SET state = 'catching up' WHERE id = $1", id);
    }

    /** For a move whose tables are gone. */
    void skip(SqlConnection coordinator) {
        coordinator.query("UPDATE shoal.move SET state = 'done' WHERE id = $1", id);
    }

    void markCleanedUp(SqlConnection coordinator, Node node) {
        coordinator.query(
                "UPDATE shoal.move SET untidy_nodes = array_remove(untidy_nodes, $2) WHERE id = $1", id, node.id());
    }

    boolean isDone(SqlConnection coordinator) {
        return coordinator
                .queryRow("SELECT state = 'done' FROM shoal.move WHERE id = $1", id)
                .bool(0);
    }
}
