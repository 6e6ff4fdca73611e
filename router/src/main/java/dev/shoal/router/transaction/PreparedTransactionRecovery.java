package dev.shoal.router.transaction;

import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.pool.RolePools;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finishes the prepared transactions that a router left behind, as far as one role may. Every step is safe beside the
 * transaction's own router and beside other routers' recovery, because the first decision stored under a gid is final.
 */
public final class PreparedTransactionRecovery {
    /** For each: its gid, its owner, whether this role may finish it, and its age in seconds. */
    public static final String PREPARED = """
            SELECT gid, owner,
                   pg_catalog.pg_has_role(session_user, owner, CASE WHEN pg_catalog.current_setting('server_version_num')::int
                       >= 160000 THEN 'SET' ELSE 'MEMBER' END),
                   pg_catalog.floor(pg_catalog.date_part('epoch', pg_catalog.clock_timestamp() - prepared))::pg_catalog.int8
            FROM pg_catalog.pg_prepared_xacts
            WHERE database = pg_catalog.current_database() AND pg_catalog.starts_with(gid, 'shoal_')""";

    /** How long another router may take from PREPARE to its decision before it is presumed dead. */
    static final long ABANDON_TIMEOUT_SECONDS = 3;

    private static final Logger LOG = LoggerFactory.getLogger(PreparedTransactionRecovery.class);
    private static final int MAX_DELETED_DECISION_COUNT = 50_000;

    private final Node coordinator;
    private final RolePools pools;

    private record PreparedTransaction(String gid, String owner, boolean mayFinish, long ageSeconds) {
        boolean isAbandoned() {
            return Gid.isFromThisProcess(gid) ? !Gid.isInProgress(gid) : ageSeconds >= ABANDON_TIMEOUT_SECONDS;
        }
    }

    PreparedTransactionRecovery(Node coordinator, RolePools pools) {
        this.coordinator = coordinator;
        this.pools = pools;
    }

    /** Aborts a transaction unless it is decided, and returns whether it is committed. */
    boolean fence(Node decidingNode, String gid) {
        return pools.useBriefly(
                decidingNode,
                sql -> sql.queryRow("SELECT shoal.decide_abort($1)", gid).bool(0));
    }

    /**
     * One round over the cluster. A decision is deleted only if it was stored before every worker was seen without its
     * prepared transaction, and every worker has made that durable.
     *
     * @param workers the workers that the router knows; they are recovered even if the coordinator is down
     */
    public void run(List<Node> workers) {
        Map<Node, Set<String>> decisionsByNode = new HashMap<>();
        Stream.concat(Stream.of(coordinator), workers.stream())
                .forEach(node -> tryOn(node, () -> decisionsByNode.put(node, readCommitDecisions(node))));
        boolean sawEveryWorker = true;
        for (Node worker : workers) {
            sawEveryWorker &= tryOn(worker, () -> {
                Set<String> preparedGids = recover(worker, workers);
                decisionsByNode.values().forEach(gids -> gids.removeAll(preparedGids));
            });
        }
        decisionsByNode.values().removeIf(Set::isEmpty);
        if (sawEveryWorker && !decisionsByNode.isEmpty() && isCompleteList(workers)) {
            workers.forEach(worker -> pools.useBriefly(worker, sql -> sql.query("SELECT shoal.flush_wal()")));
            decisionsByNode.forEach(
                    (node, gids) -> pools.useBriefly(node, sql -> sql.query("SELECT shoal.forget_commits($1)", gids)));
        }
    }

    /** A decision that was read may be that of a transaction which added a worker. */
    private boolean isCompleteList(List<Node> workers) {
        return workers.containsAll(pools.useBriefly(coordinator, Catalog::nodes));
    }

    private static boolean tryOn(Node node, Runnable work) {
        try {
            work.run();
            return true;
        } catch (ShoalException e) {
            LOG.debug("could not recover on {}: {}", node, e.message());
            return false;
        }
    }

    private Set<String> readCommitDecisions(Node node) {
        return pools
                .useBriefly(
                        node,
                        sql -> sql.query(
                                "SELECT gid FROM shoal.decisions WHERE committed ORDER BY substr(gid, 40) <> session_user LIMIT $1",
                                MAX_DELETED_DECISION_COUNT))
                .stream()
                .map(row -> row.text(0))
                .collect(Collectors.toCollection(HashSet::new));
    }

    /**
     * Finishes what can be finished on {@code worker}, and returns the gids that it had prepared.
     *
     * @param workers those that may hold the decisions
     */
    public Set<String> recover(Node worker, List<Node> workers) {
        List<PreparedTransaction> transactions = listPrepared(worker);
        for (PreparedTransaction transaction : transactions) {
            if (transaction.mayFinish && (transaction.ageSeconds >= 1 || transaction.isAbandoned())) {
                tryOn(worker, () -> resolve(worker, transaction, workers, transaction.isAbandoned()));
            }
        }
        return transactions.stream().map(PreparedTransaction::gid).collect(Collectors.toSet());
    }

    /** Finishes what routers of catalog version 2 left on {@code worker}. It holds no in-doubt lock, so nothing waits for it. */
    public void recoverBeforeUpgrade(Node worker) {
        for (PreparedTransaction transaction : listPrepared(worker)) {
            if (transaction.mayFinish && Gid.isOfVersion2(transaction.gid)) {
                resolve(worker, transaction, List.of(), true);
            }
        }
    }

    private List<PreparedTransaction> listPrepared(Node worker) {
        return pools.useBriefly(worker, sql -> sql.query(PREPARED)).stream()
                .filter(row -> Gid.isWellFormed(row.text(0)) && row.nullable(1) != null)
                .map(row -> new PreparedTransaction(row.text(0), row.text(1), row.bool(2), row.int8(3)))
                .toList();
    }

    private void resolve(Node worker, PreparedTransaction transaction, List<Node> workers, boolean abortsUndecided) {
        String gid = transaction.gid;
        int nodeId = Gid.getDecidingNodeId(gid);
        Node decidingNode = Stream.concat(Stream.of(coordinator), workers.stream())
                .filter(node -> node.id() == nodeId)
                .findFirst()
                .orElse(null);
        if (decidingNode == null) {
            LOG.warn("cannot resolve {} on {}: its deciding node {} is not in the cluster", gid, worker, nodeId);
        } else if (abortsUndecided || hasDecision(decidingNode, gid)) {
            FaultPoint.reach("recovery.before-fence");
            // Also for a decision that exists: the fence waits until standbys have it.
            boolean committed = fence(decidingNode, gid);
            FaultPoint.reach("recovery.before-finish");
            pools.useBriefly(worker, backend -> finish(backend, transaction, committed));
        }
    }

    private boolean hasDecision(Node decidingNode, String gid) {
        return !pools.useBriefly(decidingNode, sql -> sql.query("SELECT FROM shoal.decisions WHERE gid = $1", gid))
                .isEmpty();
    }

    /** Returns false if another process finished the transaction first. */
    private static boolean finish(Backend worker, PreparedTransaction transaction, boolean commit) {
        worker.execute("SET ROLE " + Quote.identifier(transaction.owner));
        try {
            worker.execute((commit ? "COMMIT" : "ROLLBACK") + " PREPARED " + Quote.literal(transaction.gid));
            LOG.info("{} {} on {}", commit ? "committed" : "rolled back", transaction.gid, worker.node());
            return true;
        } catch (ShoalException e) {
            if (e.is(SqlState.UNDEFINED_OBJECT) || e.is(SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE)) {
                return false;
            }
            throw e;
        } finally {
            worker.execute("RESET ROLE");
        }
    }
}
