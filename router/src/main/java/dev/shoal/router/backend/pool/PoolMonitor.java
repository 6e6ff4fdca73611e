package dev.shoal.router.backend.pool;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.IntSupplier;

/** Samples one role's pools: finds unresponsive nodes, and exempts blocked transactions while others wait for permits. */
final class PoolMonitor {
    static final int PERIOD_MILLIS = 250;

    /** Consecutive samples without data from any server, after which a transaction may count as blocked. */
    private static final int MIN_STALLED_SAMPLE_COUNT = 2;

    private final AdmissionQueue admission;
    private final Map<Node, NodePool> pools;
    private final IntSupplier pinnedConnectionCount;
    private boolean hasRequestedStatus;

    PoolMonitor(AdmissionQueue admission, Map<Node, NodePool> pools, IntSupplier pinnedConnectionCount) {
        this.admission = admission;
        this.pools = pools;
        this.pinnedConnectionCount = pinnedConnectionCount;
    }

    void takeSample() {
        List<Permit> blockedHolders = new ArrayList<>();
        boolean hasStalledHolder = false;
        for (Permit holder : admission.getHolders()) {
            List<Backend> backends = holder.client.backends();
            long readCount = backends.stream()
                    .mapToLong(backend -> backend.pipeline().getReadCount())
                    .sum();
            holder.stalledSampleCount = readCount == holder.lastReadCount ? holder.stalledSampleCount + 1 : 0;
            holder.lastReadCount = readCount;
            hasStalledHolder |= holder.stalledSampleCount > 0;
            if (holder.stalledSampleCount >= MIN_STALLED_SAMPLE_COUNT && isBlocked(backends)) {
                blockedHolders.add(holder);
            }
        }
        boolean needsStatus = hasStalledHolder && admission.getWaiterCount() > 0;
        if (needsStatus && hasRequestedStatus) {
            admission.exempt(blockedHolders, getCapacity());
        }
        pools.values().forEach(pool -> pool.getMonitor().takeSample(needsStatus));
        hasRequestedStatus = needsStatus;
    }

    /** True if the transaction awaits no server, or any server that it awaits is not working on its statement. */
    private boolean isBlocked(List<Backend> backends) {
        List<Backend> awaited = backends.stream()
                .filter(backend -> backend.pipeline().isWaiting())
                .toList();
        return awaited.isEmpty()
                || awaited.stream().anyMatch(backend -> {
                    NodePool pool = pools.get(backend.node());
                    return pool != null && pool.getMonitor().isBlocked(backend);
                });
    }

    private int getCapacity() {
        int capacity = Integer.MAX_VALUE;
        for (NodePool pool : pools.values()) {
            int pinnedCount = pool.getNode().isCoordinator() ? pinnedConnectionCount.getAsInt() : 0;
            capacity = Math.min(capacity, pool.getMonitor().getCapacity() - pinnedCount);
        }
        return capacity;
    }
}
