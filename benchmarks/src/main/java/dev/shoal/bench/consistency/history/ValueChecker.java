package dev.shoal.bench.consistency.history;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Checks what needs no order of events: that exactly the committed writes are visible, once each and in one order. */
final class ValueChecker {
    private final History history;
    private final List<Anomaly> anomalies = new ArrayList<>();

    ValueChecker(History history) {
        this.history = history;
    }

    List<Anomaly> findAnomalies() {
        history.getFinalState().forEach((key, values) -> checkCommitted(key, values, "the final state"));
        for (TransactionRecord transaction : history.getTransactions()) {
            checkWritesAreDurable(transaction);
            checkReads(transaction);
        }
        return anomalies;
    }

    private void checkWritesAreDurable(TransactionRecord transaction) {
        if (history.isCommitted(transaction)) {
            transaction
                    .streamWrites()
                    .filter(write -> !history.isInFinalState(write))
                    .findFirst()
                    .ifPresent(write -> report("lost write", "the final state lacks " + write, transaction));
        }
    }

    /** Returns whether each of {@code values} occurs once, and was written to {@code key} by a committed transaction. */
    private boolean checkCommitted(int key, List<Integer> values, String observer) {
        Set<Integer> seen = new HashSet<>();
        for (int value : values) {
            String observation = "  value %d of key %d is in %s".formatted(value, key, observer);
            if (!seen.add(value)) {
                anomalies.add(new Anomaly("duplicate value", observation + "\n  more than once"));
            } else if (!history.hasWriter(value)
                    || history.getWriter(value)
                            .streamWrites()
                            .noneMatch(write -> write.key() == key && write.value() == value)) {
                anomalies.add(new Anomaly(
                        "aborted write is visible",
                        observation + "\n  but its statement was rolled back, or never ran"));
            } else if (!history.isCommitted(history.getWriter(value))) {
                anomalies.add(new Anomaly(
                        "aborted write is visible",
                        observation + "\n  but its writer is "
                                + history.getWriter(value).describe()));
            } else {
                continue;
            }
            return false;
        }
        return true;
    }

    private void checkReads(TransactionRecord transaction) {
        Map<Integer, List<Integer>> ownValuesByKey = new HashMap<>();
        for (StatementRecord statement : transaction.statements()) {
            for (Operation operation : statement.operations()) {
                List<Integer> ownValues = ownValuesByKey.computeIfAbsent(operation.key(), key -> new ArrayList<>());
                switch (operation) {
                    case Operation.Write write -> ownValues.add(write.value());
                    case Operation.Read read -> checkList(transaction, read.key(), read.values(), ownValues);
                    case Operation.LockingRead read -> checkList(transaction, read.key(), read.values(), ownValues);
                    case Operation.Scan scan -> checkSet(transaction, scan, ownValues);
                    case Operation.AdvisoryLock lock -> {}
                }
            }
        }
    }

    private void checkList(TransactionRecord reader, int key, List<Integer> values, List<Integer> ownValues) {
        List<Integer> otherValues = history.removeOwnValues(reader, values);
        if (!values.subList(otherValues.size(), values.size()).equals(ownValues)) {
            report("wrong view of own writes", "key %d should end with %s".formatted(key, ownValues), reader);
            return;
        }
        List<Integer> committedValues = history.isCommitted(reader) ? values : otherValues;
        List<Integer> finalValues = history.getFinalValues(key);
        boolean isPrefix = committedValues.size() <= finalValues.size()
                && finalValues.subList(0, committedValues.size()).equals(committedValues);
        if (!isPrefix && checkCommitted(key, otherValues, "a read of " + reader.describe())) {
            report(
                    "incompatible version order",
                    "key %d was read as %s, and ended as %s".formatted(key, values, finalValues),
                    reader);
        }
    }

    private void checkSet(TransactionRecord reader, Operation.Scan scan, List<Integer> ownValues) {
        List<Integer> otherValues = history.removeOwnValues(reader, scan.values());
        if (scan.values().size() != otherValues.size() + ownValues.size()
                || !scan.values().containsAll(ownValues)) {
            report("wrong view of own writes", "key %d should contain %s".formatted(scan.key(), ownValues), reader);
        } else if (Set.copyOf(otherValues).size() != otherValues.size()
                || !history.getFinalValues(scan.key()).containsAll(otherValues)) {
            checkCommitted(scan.key(), otherValues, "a scan of " + reader.describe());
        }
    }

    private void report(String type, String observation, TransactionRecord transaction) {
        anomalies.add(new Anomaly(type, "  " + observation + "\n  " + transaction.describe()));
    }
}
