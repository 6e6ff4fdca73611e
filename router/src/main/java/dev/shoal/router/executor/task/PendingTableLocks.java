package dev.shoal.router.executor.task;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.backend.Backend;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The table locks of a statement's later steps, which must precede its snapshot as in PostgreSQL. LOCK TABLE locks every
 * shard, so one shard of each table is enough to wait for it. Parsing a statement takes the lock, and needs no privilege.
 */
final class PendingTableLocks {
    private record TableLock(DistributedTable table, TableLockMode mode) {}

    private final List<TableLock> locks = new ArrayList<>(0);

    void add(DistributedTable table, TableLockMode mode) {
        TableLock lock = new TableLock(table, mode);
        if (!locks.contains(lock)) {
            locks.add(lock);
        }
    }

    Set<String> getTableNames() {
        return locks.stream().map(lock -> lock.table().name().name()).collect(Collectors.toSet());
    }

    boolean isEmpty() {
        return locks.isEmpty();
    }

    /** Queues and removes the locks of the tables that have a shard on {@code worker}. */
    void queueOn(Backend worker, WorkerConnections connections) {
        locks.removeIf(lock -> {
            for (ShardGroup group : lock.table().groups()) {
                if (group.node().equals(worker.node())) {
                    connections.newQueue(worker, true).queueEpochCheck();
                    worker.pipeline()
                            .prepare(lock.mode().buildStatement(lock.table().shardName(group)), List.of(), null);
                    return true;
                }
            }
            return false;
        });
    }
}
