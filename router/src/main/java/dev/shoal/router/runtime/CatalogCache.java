package dev.shoal.router.runtime;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.loader.Catalog;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.backend.NodeAddresses;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.statement.CatalogVersion;
import dev.shoal.router.transaction.ClusterContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/** The newest committed catalog that a router has seen. */
public final class CatalogCache {
    /** These connections come on top of the pool's size, so their number is limited. */
    private final Semaphore refreshPermits = new Semaphore(2);

    private final ReentrantLock loadLock = new ReentrantLock();
    private final DirectDdlMonitor directDdl = new DirectDdlMonitor();
    private volatile @Nullable CatalogVersion current;
    private volatile boolean replaced;
    private long database;

    boolean isLoaded() {
        return current != null;
    }

    /** Returns whether the current version has the epoch that a login has just read. */
    boolean hasEpoch(OptionalLong epoch) {
        CatalogVersion known = replaced ? null : current;
        return known != null && epoch.equals(OptionalLong.of(known.snapshot().epoch()));
    }

    public CatalogVersion current() {
        return Objects.requireNonNull(current, "no role has logged in yet");
    }

    /** Notes which database a login has found under the router's name. A new one shares nothing with the old. */
    void bindTo(long databaseOid) {
        loadLock.lock();
        try {
            replaced |= database != 0 && database != databaseOid;
            database = databaseOid;
        } finally {
            loadLock.unlock();
        }
    }

    /** Asks the coordinator for the epoch, and loads the catalog if it has moved on. */
    public CatalogVersion refresh(ClusterContext cluster) {
        refreshPermits.acquireUninterruptibly();
        try {
            return loadIfStale(cluster);
        } finally {
            refreshPermits.release();
        }
    }

    /** Makes sessions stop using the tables that a direct connection has changed. One thread at a time may call it. */
    void pollDirectDdl(ClusterContext cluster) {
        CatalogVersion known = current();
        Set<String> divergedNames = cluster.pools()
                .useBriefly(cluster.coordinator(), coordinator -> directDdl.poll(coordinator, known.divergedNames()));
        loadLock.lock();
        try {
            if (known.equals(current)) {
                current = known.withDivergedNames(divergedNames);
            } else {
                directDdl.discardLastResult();
            }
        } finally {
            loadLock.unlock();
        }
    }

    private CatalogVersion loadIfStale(ClusterContext cluster) {
        return cluster.pools().use(cluster.coordinator(), coordinator -> {
            CatalogVersion known = replaced ? null : current;
            if (known != null && known.snapshot().epoch() == readEpoch(coordinator)) {
                return known;
            }
            loadLock.lock();
            try {
                known = replaced ? null : current;
                if (known == null) {
                    // An upgrade needs the workers.
                    NodeAddresses.load(coordinator);
                    CatalogUpgrade.run(cluster, coordinator);
                }
                if (known == null || known.snapshot().epoch() != readEpoch(coordinator)) {
                    Catalog.requireCurrent(coordinator);
                    boolean hasDiverged =
                            known != null && !known.divergedNames().isEmpty();
                    known = CatalogVersion.load(coordinator, true)
                            .withDivergedNames(
                                    hasDiverged ? DirectDdlMonitor.listDivergedNames(coordinator) : Set.of());
                    NodeAddresses.load(coordinator);
                    current = known;
                    replaced = false;
                }
                return known;
            } finally {
                loadLock.unlock();
            }
        });
    }

    private static long readEpoch(Backend coordinator) {
        List<Row> rows = new ArrayList<>();
        coordinator.queue(Catalog.EPOCH_QUERY, DataRows.collect(rows, coordinator.charset()));
        coordinator.pipeline().finish();
        return rows.getFirst().int8(0);
    }
}
