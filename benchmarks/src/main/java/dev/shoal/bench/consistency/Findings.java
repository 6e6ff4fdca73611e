package dev.shoal.bench.consistency;

import dev.shoal.bench.consistency.history.Anomaly;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Counts the anomalies of a run by type, and keeps the first few of each. Safe from any thread. */
public final class Findings {
    private static final int MAX_EXAMPLES_PER_TYPE = 3;

    private final Map<String, Integer> countsByType = new TreeMap<>();
    private final List<Anomaly> examples = new ArrayList<>();

    public synchronized void add(Anomaly anomaly) {
        if (countsByType.merge(anomaly.type(), 1, Integer::sum) <= MAX_EXAMPLES_PER_TYPE) {
            examples.add(anomaly);
        }
    }

    public synchronized Map<String, Integer> getCountsByType() {
        return new TreeMap<>(countsByType);
    }

    public synchronized List<Anomaly> getExamples() {
        return List.copyOf(examples);
    }
}
