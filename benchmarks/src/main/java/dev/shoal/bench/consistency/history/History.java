package dev.shoal.bench.consistency.history;

import dev.shoal.bench.consistency.history.TransactionRecord.Outcome;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Transactions that began with every list and set empty, and the state that a read found after the last had ended. */
public final class History {
    private final List<TransactionRecord> transactions;
    private final Map<Integer, List<Integer>> finalState;
    private final Map<Integer, TransactionRecord> writersByValue = new HashMap<>();
    private final Set<Integer> committedIds = new HashSet<>();

    /** @param finalState the values by key. For a list they are its version order */
    public History(List<TransactionRecord> transactions, Map<Integer, List<Integer>> finalState) {
        this.transactions = List.copyOf(transactions);
        this.finalState = Map.copyOf(finalState);
        for (TransactionRecord transaction : transactions) {
            transaction.streamWrites().forEach(write -> writersByValue.put(write.value(), transaction));
            if (transaction.outcome() == Outcome.COMMITTED
                    || (transaction.outcome() == Outcome.UNKNOWN
                            && transaction.streamWrites().anyMatch(this::isInFinalState))) {
                committedIds.add(transaction.id());
            }
        }
    }

    /** Returns nothing if one PostgreSQL can produce this history. */
    public List<Anomaly> findAnomalies() {
        List<Anomaly> anomalies = new ValueChecker(this).findAnomalies();
        // The order of events is derived from the values, so it has no meaning unless they are valid.
        return anomalies.isEmpty() ? new OrderChecker(this).findAnomalies() : anomalies;
    }

    List<TransactionRecord> getTransactions() {
        return transactions;
    }

    Map<Integer, List<Integer>> getFinalState() {
        return finalState;
    }

    List<Integer> getFinalValues(int key) {
        return finalState.getOrDefault(key, List.of());
    }

    boolean isInFinalState(Operation.Write write) {
        return getFinalValues(write.key()).contains(write.value());
    }

    /** Whether the commit was acknowledged, or its outcome is unknown and the final state shows one of its writes. */
    boolean isCommitted(TransactionRecord transaction) {
        return committedIds.contains(transaction.id());
    }

    boolean hasWriter(int value) {
        return writersByValue.containsKey(value);
    }

    TransactionRecord getWriter(int value) {
        return Objects.requireNonNull(writersByValue.get(value));
    }

    /** {@code values} without those that {@code transaction} wrote itself. */
    List<Integer> removeOwnValues(TransactionRecord transaction, List<Integer> values) {
        return values.stream()
                .filter(value -> !hasWriter(value) || getWriter(value).id() != transaction.id())
                .toList();
    }
}
