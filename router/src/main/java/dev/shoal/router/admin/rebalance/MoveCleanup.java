package dev.shoal.router.admin.rebalance;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.TextArray;
import dev.shoal.sql.Quote;
import java.util.List;

/**
 * Brings one worker into line with the catalog after an attempt at a move, however far that got: the groups that the
 * catalog places here are made as their shells are, and the others are dropped. The caller has claimed the move.
 */
final class MoveCleanup {
    private static final int MAX_TRIES = 10;

    private static final String GROUPS = """
            SELECT id, EXISTS (SELECT FROM shoal.shard_group g WHERE (g.id, g.node_id) = (involved.id, $3))
            FROM (SELECT $2::bigint UNION SELECT group_id FROM shoal.move_piece WHERE move_id = $1) involved (id)""";

    /** For each shard: its name, its replica identity as a letter and as SQL, and its valid foreign keys. */
    private static final String SHELLS = """
            SELECT format('%I.%I', shoal.shard_schema(s.group_id, n.nspname), c.relname), c.relreplident,
                coalesce((SELECT format('USING INDEX %I', relname) FROM pg_index JOIN pg_class i ON i.oid = indexrelid
                    WHERE indrelid = c.oid AND indisreplident), 'DEFAULT'),
                ARRAY(SELECT quote_ident(conname) FROM pg_constraint
                    WHERE conrelid = c.oid AND contype = 'f' AND conparentid = 0 AND convalidated)
            FROM shoal.shard s JOIN pg_class c ON c.oid = s.relation JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE s.group_id = $1 """;

    /** The shard, or else those of its partitions that hold a foreign key in its stead, with the key's definition. */
    private static final String HOLDERS_OF_KEY = """
            SELECT conrelid::regclass, conrelid = $1::regclass, pg_get_constraintdef(oid) FROM pg_constraint
            WHERE contype = 'f' AND conparentid = 0 AND quote_ident(conname) = $2
                AND (conrelid = $1::regclass OR conrelid IN (SELECT relid FROM pg_partition_tree($1::regclass)))
            ORDER BY 2 DESC""";

    private final MoveConnections site;
    private final ShardMove move;
    private final Node node;
    private final SqlConnection worker;

    MoveCleanup(MoveConnections site, ShardMove move, Node node) {
        this.site = site;
        this.move = move;
        this.node = node;
        this.worker = site.worker(node);
    }

    void remove() {
        runWithRetries("DROP PUBLICATION IF EXISTS " + LogicalTransfer.PUBLICATION);
        for (Row group : site.coordinator().query(GROUPS, move.id(), move.group(), node.id())) {
            if (group.bool(1)) {
                List<Row> shells = site.coordinator().query(SHELLS, group.int8(0));
                restoreReplicaIdentity(shells);
                validateForeignKeys(shells);
            } else {
                drop(group.int8(0));
            }
        }
    }

    private void drop(long group) {
        String schemas = "SELECT nspname FROM pg_namespace WHERE starts_with(nspname, $1)";
        for (Row schema : worker.query(schemas, "shoal_" + group + "_")) {
            runWithRetries("DROP SCHEMA " + Quote.identifier(schema.text(0)) + " CASCADE");
        }
    }

    private void restoreReplicaIdentity(List<Row> shells) {
        String isFull = "SELECT FROM pg_class WHERE oid = to_regclass($1) AND relreplident = 'f'";
        for (Row shell : shells) {
            if (!shell.text(1).equals("f")
                    && !worker.query(isFull, shell.text(0)).isEmpty()) {
                String restore = "ALTER TABLE " + shell.text(0) + " REPLICA IDENTITY " + shell.text(2);
                LockRetryPolicy.alter(site, node, List.of(shell.text(0)), List.of(restore), MAX_TRIES);
            }
        }
    }

    private void validateForeignKeys(List<Row> shells) {
        for (Row shell : shells) {
            String shard = shell.text(0);
            for (String key : TextArray.parse(shell.text(3))) {
                // The switch may still be prepared here, and its keys unseen.
                runWithRetries("LOCK " + shard + " IN SHARE UPDATE EXCLUSIVE MODE");
                List<Row> holders = worker.query(HOLDERS_OF_KEY, shard, key);
                holders.forEach(
                        holder -> runWithRetries("ALTER TABLE " + holder.text(0) + " VALIDATE CONSTRAINT " + key));
                if (!holders.isEmpty() && !holders.getFirst().bool(1)) {
                    String adopt = "ALTER TABLE " + shard + " ADD CONSTRAINT " + key + " "
                            + worker.query(HOLDERS_OF_KEY, shard, key)
                                    .getFirst()
                                    .text(2);
                    LockRetryPolicy.alter(site, node, List.of(shard), List.of(adopt), MAX_TRIES);
                }
            }
        }
    }

    /** For what holds up no client. It may have to wait until recovery has finished a dead mover's switch. */
    private void runWithRetries(String statement) {
        worker.execute("SET LOCAL lock_timeout = '10s'; " + statement);
    }
}
