package dev.shoal.router.executor.load;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.FaultPoint;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.executor.task.TaskScheduler;
import dev.shoal.router.transaction.AccessMode;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Loads rows into the shards of one table by COPY, in bounded memory and with every worker busy at once. A transaction
 * has one connection to a worker, which can copy into one shard at a time, so rows wait in a batch for each shard.
 */
public final class ShardLoader implements AutoCloseable {
    private static final int MAX_BUFFERED_BYTES = 16 << 20;
    private static final int MIN_BATCH_BYTES = 32 << 10;
    private static final int MAX_BATCH_BYTES = 250 << 10;

    /** A row may overshoot the size of its batch by this much before the batch's buffer has to grow. */
    private static final int BATCH_HEADROOM_BYTES = 4 << 10;

    private final StatementContext statement;
    private final TaskScheduler scheduler;
    private final DistributedTable table;
    private final LoadFormat format;
    private final Map<Node, WorkerCopyQueue> queues = new LinkedHashMap<>();
    private final @Nullable CopyBatch[] openBatches;
    private final long[] sendThresholds;
    private final long batchSize;

    /** @param inOneStatement whether each shard must get all its rows at once, because they may refer to each other */
    public ShardLoader(
            StatementContext statement,
            TaskScheduler scheduler,
            DistributedTable table,
            LoadFormat format,
            boolean inOneStatement) {
        this.statement = statement;
        this.scheduler = scheduler;
        this.table = table;
        this.format = format;
        int shards = table.groups().size();
        this.openBatches = new CopyBatch[shards];
        this.sendThresholds = new long[shards];
        int share = Math.clamp(MAX_BUFFERED_BYTES / shards, MIN_BATCH_BYTES, MAX_BATCH_BYTES);
        this.batchSize = inOneStatement ? Long.MAX_VALUE : share - BATCH_HEADROOM_BYTES;
        for (int shard = 0; shard < shards; shard++) {
            // Shards fill at one pace. First batches of unequal size keep them from all openBatches at one moment.
            sendThresholds[shard] = inOneStatement ? batchSize : batchSize * (shard + 1) / shards;
        }
    }

    /** Adds a row, without its line break. {@code line} is the number by which the user knows it. */
    public void add(int hash, byte[] bytes, int offset, int length, long line) {
        ShardGroup group = table.colocation().groupFor(hash);
        CopyBatch batch = openBatches[group.index()];
        if (batch == null) {
            batch = new CopyBatch(group, format.binary());
            openBatches[group.index()] = batch;
        }
        batch.add(bytes, offset, length, line);
        if (batch.size() >= sendThresholds[group.index()]) {
            sendThresholds[group.index()] = batchSize;
            CopyBatch oldest = queues.isEmpty() ? listBatchesOldestFirst().getFirst() : batch;
            send(oldest);
            if (oldest != batch) {
                send(batch);
            }
        }
    }

    /** A load begins with its first row, so that data which is wrong throughout gets the error of one server. */
    private List<CopyBatch> listBatchesOldestFirst() {
        return Arrays.stream(openBatches)
                .filter(Objects::nonNull)
                .sorted(Comparator.comparingLong(CopyBatch::getFirstLine))
                .toList();
    }

    private void send(CopyBatch batch) {
        statement.checkCancelled();
        WorkerCopyQueue queue = queues.computeIfAbsent(
                batch.group().node(),
                node -> new WorkerCopyQueue(scheduler.join(node, AccessMode.WRITE), table, format));
        openBatches[batch.group().index()] = null;
        queue.send(batch);
        FaultPoint.reach("copy.batch-sent");
        if (queue.failure() != null) {
            awaitWorkers();
        }
    }

    /** Sends what is left, and returns how many rows the shards stored. */
    public long finish() {
        listBatchesOldestFirst().forEach(this::send);
        awaitWorkers();
        FaultPoint.reach("copy.loaded");
        return queues.values().stream().mapToLong(WorkerCopyQueue::rows).sum();
    }

    /** Waits for the workers. Of their errors it throws the one nearest the start of the data. */
    private void awaitWorkers() {
        queues.values().forEach(WorkerCopyQueue::drain);
        Optional<WorkerCopyQueue.Failure> first = queues.values().stream()
                .map(WorkerCopyQueue::failure)
                .filter(Objects::nonNull)
                .min(Comparator.comparingLong(WorkerCopyQueue.Failure::line));
        if (first.isPresent()) {
            throw first.get().error();
        }
    }

    @Override
    public void close() {
        queues.values().forEach(WorkerCopyQueue::abandon);
        for (CopyBatch batch : openBatches) {
            if (batch != null) {
                batch.close();
            }
        }
    }
}
