package dev.shoal.router.transaction.deadlock;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.router.transaction.Gid;
import dev.shoal.router.transaction.Participants;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Finds the deadlocks that no single server can see. Each router reports which backends belong to its waiting
 * transactions, joins everyone's reports with the servers' lock waits, and cancels a transaction of its own that is the
 * youngest of a cycle. So all routers choose the same victim.
 */
public final class DeadlockDetector {
    public static final long PERIOD_MILLIS = 200;

    private static final long MIN_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(400);
    private static final String DETAIL = "The transaction was part of a cycle of lock waits across servers.";

    /** A move of shards gives up its waits by itself, so no client need be the victim of its cycles. */
    private static final String WAITS = """
            SELECT pid, blocker, prepared.gid
            FROM pg_locks waiting
            CROSS JOIN unnest(CASE WHEN NOT granted THEN pg_blocking_pids(pid) END) blocker
            LEFT JOIN LATERAL (
                SELECT p.gid FROM pg_locks held
                JOIN pg_locks own ON own.virtualtransaction = held.virtualtransaction AND own.pid IS NULL
                JOIN pg_prepared_xacts p ON p.transaction = own.transactionid
                WHERE blocker = 0 AND held.pid IS NULL
                  AND (held.locktype, held.database, held.relation, held.transactionid::text, held.classid, held.objid)
                      IS NOT DISTINCT FROM (waiting.locktype, waiting.database, waiting.relation,
                                            waiting.transactionid::text, waiting.classid, waiting.objid)) prepared ON true
            WHERE pid NOT IN (SELECT pid FROM pg_stat_activity WHERE application_name = 'Shoal move')""";

    private final String router = UUID.randomUUID().toString();

    /** The servers are not read at one instant, so a victim must be found in two consecutive rounds. */
    private Map<String, Long> previousVictims = Map.of();

    private record WaitingSession(Participants session, long statement) {}

    private record Member(String transaction, int nodeId, int processId) {}

    /** Runs one detection round. Not thread-safe. */
    public void run(Collection<Participants> sessions, Supplier<List<Node>> workers) {
        Map<String, WaitingSession> waitingSessions = new HashMap<>();
        List<Member> members = new ArrayList<>();
        for (Participants session : sessions) {
            long statement = session.cancellation().running();
            if (session.cancellation().runningNanos() < MIN_WAIT_NANOS) {
                continue;
            }
            List<Backend> held = session.getLockingBackends();
            if (held.size() > 1) {
                // Names sort by age.
                String name =
                        "%016x-%s-%x".formatted(session.admittedMillis(), router, System.identityHashCode(session));
                waitingSessions.put(name, new WaitingSession(session, statement));
                String gid = session.getPreparedGid();
                for (Backend backend : held) {
                    for (int processId :
                            gid == null ? List.of(backend.pid()) : List.of(backend.pid(), Gid.toProcessId(gid))) {
                        members.add(new Member(name, backend.node().id(), processId));
                    }
                }
            }
        }
        Map<String, Long> found = new HashMap<>();
        if (!waitingSessions.isEmpty()) {
            ClusterContext cluster =
                    waitingSessions.values().iterator().next().session.cluster();
            WaitGraph graph = readWaitGraph(cluster, workers.get(), exchangeWaiters(cluster, members));
            waitingSessions.forEach((name, waiting) -> {
                if (graph.isVictim(name)) {
                    found.put(name, waiting.statement);
                    if (previousVictims.getOrDefault(name, 0L) == waiting.statement) {
                        waiting.session.cancellation().cancel(waiting.statement, newDeadlockError());
                    }
                }
            });
        }
        previousVictims = found;
    }

    /** Returns the members of all routers, or only {@code ownMembers} while the coordinator is down. */
    private List<Member> exchangeWaiters(ClusterContext cluster, List<Member> ownMembers) {
        try {
            return queryWaiters(cluster, ownMembers).stream()
                    .map(row -> new Member(row.text(0), row.int4(1), row.int4(2)))
                    .toList();
        } catch (ShoalException coordinatorDown) {
            return ownMembers;
        }
    }

    private List<Row> queryWaiters(ClusterContext cluster, List<Member> ownMembers) {
        return cluster.pools()
                .useBriefly(
                        cluster.coordinator(),
                        sql -> sql.query(
                                "SELECT * FROM shoal.exchange_waiters($1, $2, $3, $4)",
                                router,
                                ownMembers.stream().map(Member::transaction).toList(),
                                ownMembers.stream().map(Member::nodeId).toList(),
                                ownMembers.stream().map(Member::processId).toList()));
    }

    /** The server reports a prepared transaction as process 0. */
    private static int getBlockingProcessId(Row wait) {
        return wait.nullable(2) == null ? wait.int4(1) : Gid.toProcessId(wait.text(2));
    }

    private static WaitGraph readWaitGraph(ClusterContext cluster, List<Node> workers, List<Member> members) {
        WaitGraph graph = new WaitGraph();
        Set<Integer> involved = new HashSet<>();
        for (Member member : members) {
            graph.addMember(member.transaction, member.nodeId, member.processId);
            involved.add(member.nodeId);
        }
        List<Node> nodes = new ArrayList<>(workers);
        nodes.add(cluster.coordinator());
        for (Node node : nodes) {
            try {
                if (involved.contains(node.id())) {
                    cluster.pools()
                            .useBriefly(node, sql -> sql.query(WAITS))
                            .forEach(wait -> graph.addWait(node.id(), wait.int4(0), getBlockingProcessId(wait)));
                }
            } catch (ShoalException down) {
                // Nobody waits on a server that is down.
            }
        }
        return graph;
    }

    public static boolean isAcrossServers(ShoalException error) {
        return DETAIL.equals(error.field(ShoalException.DETAIL));
    }

    private static ShoalException newDeadlockError() {
        return ShoalException.of(SqlState.DEADLOCK_DETECTED, "deadlock detected")
                .with(ShoalException.DETAIL, DETAIL);
    }
}
