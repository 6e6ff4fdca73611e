package dev.shoal.router.transaction.deadlock;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Who waits for whom. A vertex is a transaction that spans nodes, or else a single backend. Names sort by age. */
final class WaitGraph {
    /** The node of a path that has used more than one. */
    private static final int SEVERAL = -1;

    private record Step(String to, int node) {}

    private final Map<String, String> transactions = new HashMap<>();
    private final Map<String, List<Step>> waits = new HashMap<>();

    void addMember(String transaction, int node, int pid) {
        transactions.put(backend(node, pid), transaction);
    }

    /** To be called after all members are added. */
    void addWait(int node, int waiter, int blocker) {
        waits.computeIfAbsent(vertex(node, waiter), key -> new ArrayList<>())
                .add(new Step(vertex(node, blocker), node));
    }

    private String vertex(int node, int pid) {
        return transactions.getOrDefault(backend(node, pid), backend(node, pid));
    }

    /** Sorts before every transaction, so a lone backend is never the youngest. */
    private static String backend(int node, int pid) {
        return " " + node + ":" + pid;
    }

    /** Whether a transaction is the youngest of a cycle that spans nodes. A server breaks its own cycles. */
    boolean isVictim(String transaction) {
        Set<Step> seen = new HashSet<>();
        Deque<Step> pending = new ArrayDeque<>(waits.getOrDefault(transaction, List.of()));
        while (!pending.isEmpty()) {
            Step path = pending.pop();
            if (path.to.equals(transaction) && path.node == SEVERAL) {
                return true;
            }
            if (path.to.compareTo(transaction) < 0 && seen.add(path)) {
                for (Step next : waits.getOrDefault(path.to, List.of())) {
                    pending.push(new Step(next.to, next.node == path.node ? path.node : SEVERAL));
                }
            }
        }
        return false;
    }
}
