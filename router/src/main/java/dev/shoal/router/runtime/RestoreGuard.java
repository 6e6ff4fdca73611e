package dev.shoal.router.runtime;

import dev.shoal.router.admin.restore.RestoreMonitor;
import dev.shoal.router.backend.SharedExecutors;
import dev.shoal.router.transaction.ClusterContext;
import dev.shoal.sql.ShoalException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Keeps clients off a cluster whose nodes were restored to different points. */
final class RestoreGuard {
    private static final long MAX_RESULT_AGE_NANOS = TimeUnit.MILLISECONDS.toNanos(2 * RestoreMonitor.PERIOD_MILLIS);

    /** A login waits no longer than this for a worker that does not answer. */
    private static final long LOGIN_TIMEOUT_MILLIS = 2000;

    private final Router router;
    private volatile @Nullable ShoalException fault;
    private volatile long verifiedNanos = System.nanoTime() - MAX_RESULT_AGE_NANOS;

    RestoreGuard(Router router) {
        this.router = router;
    }

    /** Fails a login. It contacts the nodes only if the last result is a fault or is old. */
    void checkLogin(ClusterContext cluster) {
        // With sessions, a result is old only while the periodic check waits for a node, and so would this one.
        boolean isOld = router.sessions().isEmpty() && System.nanoTime() - verifiedNanos >= MAX_RESULT_AGE_NANOS;
        if (fault != null || isOld) {
            SharedExecutors.start(() -> verify(cluster, false))
                    .handle((result, failure) -> true)
                    .completeOnTimeout(false, LOGIN_TIMEOUT_MILLIS, TimeUnit.MILLISECONDS)
                    .join();
        }
        ShoalException current = fault;
        if (current != null) {
            throw current;
        }
    }

    /** Verifies the nodes while the router has sessions, as an administrator if one has logged in. */
    void verifyPeriodically() {
        if (router.sessions().isEmpty()) {
            return;
        }
        List<ClusterContext> clusters = List.copyOf(router.clusters().values());
        ClusterContext cluster = clusters.size() == 1
                ? clusters.getFirst()
                : clusters.stream()
                        .filter(RestoreMonitor::isAdministrator)
                        .findFirst()
                        .orElse(clusters.getFirst());
        verify(cluster, router.getActivityPublisher().hasRecentStatements());
        ShoalException current = fault;
        if (current != null) {
            router.sessions().forEach(session -> session.end(current));
        }
    }

    private void verify(ClusterContext cluster, boolean advancesGeneration) {
        fault = new RestoreMonitor(cluster, router.workers())
                .verify(advancesGeneration)
                .orElse(null);
        verifiedNanos = System.nanoTime();
    }
}
