package dev.shoal.router.executor;

import java.util.HashSet;
import java.util.Set;

/** The global keys in which a statement's ON CONFLICT must not fail: a violation means that it mispredicted a conflict. */
public final class ConflictArbiters {
    private final Set<String> consumers = new HashSet<>();
    private int mispredictionCount;

    public void add(String consumer) {
        consumers.add(consumer);
    }

    public boolean contains(String consumer) {
        return consumers.contains(consumer);
    }

    /** Ends the statement's attempt, and returns how many attempts have now ended so. */
    public int recordMisprediction() {
        consumers.clear();
        return ++mispredictionCount;
    }
}
