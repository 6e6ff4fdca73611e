package dev.shoal.router.runtime;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import java.util.HashSet;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Finds the tables that DDL on a direct connection has changed on the coordinator alone. It is the fallback for a database in which
 * no superuser has created the event triggers that refuse such DDL. One thread at a time may use it.
 */
final class DirectDdlMonitor {
    /** The comparison reads every table's catalog rows, and takes at most one part in this many of the time. */
    private static final int PAUSE_FACTOR = 100;

    private static final long MAX_PAUSE_NANOS = 30_000_000_000L;

    private String lastWriteCount = "";
    private Set<String> suspectNames = Set.of();
    private long nextPollNanos = System.nanoTime();

    static Set<String> listDivergedNames(SqlConnection coordinator) {
        return coordinator.query("SELECT * FROM shoal.list_diverged_relation_names()").stream()
                .map(row -> row.text(0))
                .collect(Collectors.toSet());
    }

    /**
     * Returns the names of the diverged tables and of the views over them, or {@code knownNames} if no comparison is due. A name must
     * be found twice in a row, since DDL through Shoal that commits during one comparison can make it appear.
     */
    Set<String> poll(SqlConnection coordinator, Set<String> knownNames) {
        long startNanos = System.nanoTime();
        if (suspectNames.isEmpty() && startNanos - nextPollNanos < 0) {
            return knownNames;
        }
        Row counted = coordinator.queryRow("SELECT shoal.count_unguarded_catalog_writes()");
        String writeCount = counted.nullable(0);
        if (writeCount == null || (writeCount.equals(lastWriteCount) && suspectNames.isEmpty())) {
            return knownNames;
        }
        Set<String> found = listDivergedNames(coordinator);
        Set<String> confirmed = found.stream()
                .filter(name -> knownNames.contains(name) || suspectNames.contains(name))
                .collect(Collectors.toSet());
        suspectNames = new HashSet<>(found);
        suspectNames.removeAll(confirmed);
        lastWriteCount = writeCount;
        long endNanos = System.nanoTime();
        nextPollNanos = endNanos + Math.min(PAUSE_FACTOR * (endNanos - startNanos), MAX_PAUSE_NANOS);
        return confirmed;
    }

    /** Makes the next comparison run even if no catalog has been written since. */
    void discardLastResult() {
        lastWriteCount = "";
    }
}
