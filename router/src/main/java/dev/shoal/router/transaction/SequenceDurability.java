package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;

/**
 * Keeps a crash of the coordinator from reissuing a sequence value that a committed row holds. PostgreSQL leaves the
 * flush of a sequence's WAL to the next commit, which here may happen on a worker. So one transaction's statements
 * that may have drawn values are reported to the {@link WalFlusher} before their client can use those.
 */
final class SequenceDurability {
    private final ClusterContext cluster;
    private final Node coordinator;
    private boolean hasUnreportedDraws;
    private boolean isRegistered;

    SequenceDurability(ClusterContext cluster) {
        this.cluster = cluster;
        this.coordinator = cluster.coordinator();
    }

    void notePossibleDraw() {
        hasUnreportedDraws = true;
    }

    /** Makes the next commit on a worker through this router flush the coordinator's WAL first. */
    void reportDraws() {
        if (hasUnreportedDraws) {
            hasUnreportedDraws = false;
            if (!isRegistered) {
                isRegistered = true;
                cluster.walFlusher().beginDrawingTransaction(coordinator);
            }
            cluster.walFlusher().markUnflushed(coordinator);
        }
    }

    /** Makes the values drawn so far durable now, so that they are safe in a commit through any router. */
    void flushDraws() {
        if (hasUnreportedDraws) {
            reportDraws();
            cluster.walFlusher().flushBeforeCommit(coordinator, cluster.pools());
        }
    }

    /** @param isDurable whether the transaction ended with a synchronous commit */
    void endTransaction(boolean isDurable) {
        reportDraws();
        if (isRegistered) {
            isRegistered = false;
            cluster.walFlusher().endDrawingTransaction(coordinator, isDurable);
        }
    }

    /** Follows a commit that has flushed the coordinator's WAL. */
    void endFlushedTransaction() {
        hasUnreportedDraws = false;
        endTransaction(true);
    }
}
