package dev.shoal.router.transaction;

import dev.shoal.catalog.Node;
import dev.shoal.router.backend.Backend;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;

/**
 * What one statement needs a snapshot of.
 *
 * @param requiredWorkers the workers of its first round
 * @param laterWorkers the workers that later rounds may read, if they are up; empty if there is no later round
 * @param includesCoordinator whether it reads local or reference tables on the coordinator
 * @param usesOwnBlocks whether it is a read and a whole transaction, and so can run in REPEATABLE READ blocks
 * @param isExported whether it may ask for {@link SnapshotManager#addConnections}
 * @param queueLaterLocks queues the table locks of later steps; it is called for each worker, in node order
 */
public record SnapshotRequest(
        Collection<Node> requiredWorkers,
        List<Node> laterWorkers,
        boolean includesCoordinator,
        boolean usesOwnBlocks,
        boolean isExported,
        Consumer<Backend> queueLaterLocks) {}
