package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.Node;
import dev.shoal.sql.ShoalException;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * The nodes on which one session's transaction may have queued changes. A node may be listed after a rollback to a
 * savepoint has emptied its queue, but never the reverse. Notices arrive on any thread.
 */
public final class PendingChanges {
    private static final String IMMEDIATE_NOTICE = "SH001";
    private static final String DEFERRED_NOTICE = "SH002";

    private final Set<Node> immediate = ConcurrentHashMap.newKeySet();
    private final Set<Node> deferred = ConcurrentHashMap.newKeySet();

    /** Whether a node has sent keys as notices for a statement that did not expect them. */
    private volatile boolean hasLostKeys;

    /** Records the notice and returns true if it announces a queued change. The client must not see such a notice. */
    public boolean acceptNotice(Node node, Map<Character, String> fields) {
        String sqlState = fields.get(ShoalException.SQL_STATE);
        if (IMMEDIATE_NOTICE.equals(sqlState)) {
            immediate.add(node);
            return true;
        }
        if (DEFERRED_NOTICE.equals(sqlState)) {
            deferred.add(node);
            return true;
        }
        if (InlineKeyCapture.NOTICE.equals(sqlState)) {
            hasLostKeys = true;
            immediate.add(node);
            return true;
        }
        return false;
    }

    public boolean hasImmediate() {
        return !immediate.isEmpty();
    }

    public boolean isEmpty() {
        return immediate.isEmpty() && deferred.isEmpty();
    }

    public PendingChanges copy() {
        PendingChanges copy = new PendingChanges();
        copy.addAll(this);
        return copy;
    }

    public void addAll(PendingChanges other) {
        immediate.addAll(other.immediate);
        deferred.addAll(other.deferred);
    }

    /** Forgets everything, at the end of the transaction. */
    public void clear() {
        if (!isEmpty()) {
            immediate.clear();
            deferred.clear();
            hasLostKeys = false;
        }
    }

    /** Returns the nodes to drain. Those with deferred changes stay listed, since draining them may be undone. */
    List<Node> takeNodes(boolean withDeferred) {
        if (hasLostKeys) {
            throw ShoalException.refuse(
                    "a statement starts with a comment that is reserved for Shoal's own statements",
                    "Remove the leading comment.");
        }
        List<Node> nodes = Stream.concat(immediate.stream(), withDeferred ? deferred.stream() : Stream.empty())
                .distinct()
                .sorted(Comparator.comparingInt(Node::id))
                .toList();
        immediate.clear();
        return nodes;
    }
}
