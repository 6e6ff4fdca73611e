package dev.shoal.bench.consistency.history;

import dev.shoal.bench.consistency.history.EventGraph.Event;
import dev.shoal.bench.consistency.history.TransactionRecord.Isolation;
import dev.shoal.bench.consistency.history.TransactionRecord.Outcome;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Checks that snapshots, lock acquisitions and commits can be put in one order, as they are on one PostgreSQL. There a
 * snapshot sees exactly the commits before it, and a lock is granted after the commit of its previous holder. READ
 * COMMITTED takes a snapshot for each statement, and REPEATABLE READ one in its first statement.
 */
final class OrderChecker {
    private static final int MAX_ANOMALY_COUNT = 10;

    private final History history;
    private final EventGraph graph = new EventGraph();
    private final Map<Integer, Event> commitsById = new HashMap<>();
    private final Map<Integer, List<LockHolder>> holdersByKey = new HashMap<>();

    private record LockHolder(TransactionRecord transaction, Event acquisition, long acquiredBy) {}

    OrderChecker(History history) {
        this.history = history;
    }

    List<Anomaly> findAnomalies() {
        history.getTransactions().forEach(this::addTransaction);
        holdersByKey.forEach(this::addMutualExclusion);
        return graph.findViolations(MAX_ANOMALY_COUNT);
    }

    private Event getCommit(TransactionRecord transaction) {
        return commitsById.computeIfAbsent(transaction.id(), id -> {
            long end = transaction.outcome() == Outcome.UNKNOWN
                    ? Long.MAX_VALUE
                    : transaction.commit().end();
            return graph.addEvent(
                    transaction, "commit", new Interval(transaction.commit().start(), end));
        });
    }

    private void addTransaction(TransactionRecord transaction) {
        Set<Integer> appendedKeys = new HashSet<>();
        Set<Integer> lockedKeys = new HashSet<>();
        Event snapshot = null;
        int number = 0;
        for (StatementRecord recorded : transaction.statements()) {
            number++;
            boolean isCommit = recorded.interval().equals(transaction.commit());
            Interval interval = isCommit && transaction.outcome() == Outcome.UNKNOWN
                    ? new Interval(recorded.interval().start(), Long.MAX_VALUE)
                    : recorded.interval();
            if (snapshot == null || transaction.isolation() == Isolation.READ_COMMITTED) {
                snapshot = graph.addEvent(transaction, "snapshot of statement " + number, interval);
                addEdgeToOwnCommit(transaction, snapshot);
            }
            for (Operation operation : recorded.operations()) {
                int key = operation.key();
                switch (operation) {
                    case Operation.Insert insert -> {}
                    case Operation.Scan scan -> addScan(transaction, snapshot, scan);
                    case Operation.Read read -> {
                        if (!appendedKeys.contains(key)) {
                            addListRead(snapshot, key, read.values().size());
                        }
                    }
                    case Operation.Append append -> {
                        if (appendedKeys.add(key) && history.isCommitted(transaction)) {
                            Event lock = addLock(transaction, snapshot, key, interval, lockedKeys.add(key));
                            addWriteDependency(transaction, snapshot, lock, append);
                        }
                    }
                    case Operation.LockingRead read -> {
                        if (!appendedKeys.contains(key)) {
                            boolean isNewHolder = read.isExclusive() && lockedKeys.add(key);
                            addLockingRead(
                                    transaction,
                                    snapshot,
                                    addLock(transaction, snapshot, key, interval, isNewHolder),
                                    read);
                        }
                    }
                    case Operation.AdvisoryLock lock ->
                        addLock(transaction, snapshot, key, interval, lockedKeys.add(key));
                }
            }
        }
    }

    private void addEdgeToOwnCommit(TransactionRecord transaction, Event event) {
        if (history.isCommitted(transaction)) {
            graph.addEdge(event, getCommit(transaction), "same transaction");
        }
    }

    /** An aborted transaction is no holder: a crash may have released its locks at any time. */
    private Event addLock(
            TransactionRecord transaction, Event snapshot, int key, Interval interval, boolean isNewHolder) {
        Event acquisition = graph.addEvent(transaction, "lock on key " + key, interval);
        graph.addEdge(snapshot, acquisition, "same transaction");
        addEdgeToOwnCommit(transaction, acquisition);
        if (isNewHolder
                && history.isCommitted(transaction)
                && interval.end() <= transaction.commit().start()) {
            holdersByKey
                    .computeIfAbsent(key, unused -> new ArrayList<>())
                    .add(new LockHolder(transaction, acquisition, interval.end()));
        }
        return acquisition;
    }

    /** Each holder still had its lock when its client learned of it, so those times give the order of the holders. */
    private void addMutualExclusion(int key, List<LockHolder> holders) {
        holders.sort(Comparator.comparingLong(LockHolder::acquiredBy));
        for (int index = 1; index < holders.size(); index++) {
            graph.addEdge(
                    getCommit(holders.get(index - 1).transaction),
                    holders.get(index).acquisition,
                    "it held the lock on key " + key + " first");
        }
    }

    private void addScan(TransactionRecord reader, Event snapshot, Operation.Scan scan) {
        Set<Integer> visibleValues = Set.copyOf(scan.values());
        for (int value : history.removeOwnValues(reader, history.getFinalValues(scan.key()))) {
            addVisibility(snapshot, scan.key(), value, visibleValues.contains(value));
        }
    }

    /** The writers of a list commit in its order, so the last visible value and the first invisible one suffice. */
    private void addListRead(Event read, int key, int visibleCount) {
        List<Integer> finalValues = history.getFinalValues(key);
        if (visibleCount > 0) {
            addVisibility(read, key, finalValues.get(visibleCount - 1), true);
        }
        if (visibleCount < finalValues.size()) {
            addVisibility(read, key, finalValues.get(visibleCount), false);
        }
    }

    private void addVisibility(Event read, int key, int value, boolean isVisible) {
        Event commit = getCommit(history.getWriter(value));
        String reason = "value " + value + " of key " + key + (isVisible ? " was visible" : " was not visible");
        graph.addEdge(isVisible ? commit : read, isVisible ? read : commit, reason);
    }

    /** READ COMMITTED returns the version that it locks. REPEATABLE READ fails unless that is its snapshot's. */
    private void addLockingRead(TransactionRecord reader, Event snapshot, Event lock, Operation.LockingRead read) {
        int visibleCount = read.values().size();
        addListRead(lock, read.key(), visibleCount);
        if (reader.isolation() == Isolation.REPEATABLE_READ) {
            addListRead(snapshot, read.key(), visibleCount);
        }
        List<Integer> finalValues = history.getFinalValues(read.key());
        if (history.isCommitted(reader) && visibleCount < finalValues.size()) {
            TransactionRecord nextWriter = history.getWriter(finalValues.get(visibleCount));
            if (nextWriter.id() != reader.id()) {
                graph.addEdge(getCommit(reader), getCommit(nextWriter), "it had locked key " + read.key());
            }
        }
    }

    /** The previous writer commits before the row lock is granted, and for REPEATABLE READ before the snapshot. */
    private void addWriteDependency(TransactionRecord writer, Event snapshot, Event lock, Operation.Append append) {
        List<Integer> finalValues = history.getFinalValues(append.key());
        List<Integer> ownValues = writer.streamWrites()
                .filter(write -> write.key() == append.key())
                .map(Operation.Write::value)
                .toList();
        for (int value : ownValues) {
            int index = finalValues.indexOf(value);
            TransactionRecord previous = index == 0 ? writer : history.getWriter(finalValues.get(index - 1));
            if (previous.id() != writer.id()) {
                graph.addEdge(
                        getCommit(previous),
                        writer.isolation() == Isolation.REPEATABLE_READ ? snapshot : lock,
                        "value " + value + " of key " + append.key() + " follows its value");
            }
        }
    }
}
