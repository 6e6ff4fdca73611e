package dev.shoal.router.executor.lock;

import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.plan.RowLocking;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.SpillBuffer;
import dev.shoal.router.protocol.Tuples;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Runs a {@link RowLocking}: locks candidates in batches until the query's OFFSET and LIMIT are satisfied. */
public final class LockRowsExecutor {
    /** Small enough that a batch always travels as arrays, and its rows fit in memory. */
    private static final int MAX_BATCH_SIZE = 1024;

    /** The candidates beyond the limit in the first fetch. Each further fetch multiplies it by the growth factor. */
    private static final int INITIAL_EXTRA_CANDIDATE_COUNT = 32;

    private static final int CANDIDATE_GROWTH_FACTOR = 16;

    /** After this many skipped rows, batches grow past the limit and surplus locks are released again. */
    private static final int MAX_SKIPS_IN_EXACT_BATCHES = 16;

    private final RowLocking locking;
    private final Execution execution;
    private final StepExecutor steps;
    private final MovedRowCheck movedRows;
    private final List<RowKey> pendingKeys = new ArrayList<>();

    /** How many candidates of each key were consumed. Kept only if a key can come again. */
    private final Map<RowKey, Integer> consumedCounts = new HashMap<>();

    private long offset;
    /** OFFSET plus LIMIT. PostgreSQL locks the rows that OFFSET discards too. */
    private long requiredCount = Long.MAX_VALUE;

    private long lockedCount;
    private long skippedCount;
    private int orderedBatchSize = MAX_BATCH_SIZE;

    public LockRowsExecutor(RowLocking locking, Execution execution, StepExecutor steps) {
        this.locking = locking;
        this.execution = execution;
        this.steps = steps;
        this.movedRows = new MovedRowCheck(
                execution.statement(),
                execution.tasks(),
                execution.transaction(),
                locking.tables().stream()
                        .flatMap(table ->
                                table instanceof RowLocking.Distributed shards ? Stream.of(shards.table()) : null)
                        .toList());
    }

    /** Sends the locked rows to {@code sink} in the candidates' order, and returns the command tag. */
    public String run(short[] formats, RowSink sink) {
        BatchLocker locker = new BatchLocker(
                locking, execution.statement(), execution.tasks(), execution.coordinator(), steps, formats);

        long extraCount = INITIAL_EXTRA_CANDIDATE_COUNT;
        while (lockCandidates(extraCount, locker, sink) - extraCount >= requiredCount && lockedCount < requiredCount) {
            extraCount *= CANDIDATE_GROWTH_FACTOR;
        }
        return "SELECT " + Math.max(0, lockedCount - offset);
    }

    /** Fetches the candidates, locks those that no earlier fetch had, and returns how many were fetched. */
    private long lockCandidates(long extraCount, BatchLocker locker, RowSink sink) {
        locker.discardDependents(locking.extraCandidateCount());
        byte[] extraCountRow = ByteBuffer.allocate(Short.BYTES + Integer.BYTES + Long.BYTES)
                .putShort((short) 1)
                .putInt(Long.BYTES)
                .putLong(extraCount)
                .array();
        steps.supply(locking.extraCandidateCount()).row(extraCountRow, 0, extraCountRow.length);
        try (SpillBuffer candidates = new SpillBuffer()) {
            long fetchedCount =
                    CommandTag.rows(steps.run(locking.candidates(), FormatCodes.BINARY, candidates::writeRow));
            Map<RowKey, Integer> earlierCounts = new HashMap<>(consumedCounts);
            candidates.replay((row, rowOffset, length) -> {
                RowKey key = readCandidate(row, rowOffset);
                boolean isConsumed =
                        earlierCounts.computeIfPresent(key, (same, count) -> count > 0 ? count - 1 : null) != null;
                if (!isConsumed && lockedCount < requiredCount) {
                    pendingKeys.add(key);
                    if (pendingKeys.size() == MAX_BATCH_SIZE) {
                        lockPendingKeys(locker, sink);
                    }
                }
            });
            lockPendingKeys(locker, sink);
            return fetchedCount;
        }
    }

    /** Reads the limit and the offset of a candidate row, and returns its key. */
    private RowKey readCandidate(byte[] row, int rowOffset) {
        int keyColumnCount = locking.batch().columns().size();
        int limitField = Tuples.field(row, rowOffset, keyColumnCount);
        int offsetField = Tuples.nextField(row, limitField);
        offset = Bytes.int32(row, offsetField) < 0 ? 0 : Bytes.int64(row, offsetField + Integer.BYTES);
        if (Bytes.int32(row, limitField) >= 0) {
            long limit = Bytes.int64(row, limitField + Integer.BYTES);
            requiredCount = limit == 0 ? 0 : offset + Math.min(limit, Long.MAX_VALUE - offset);
        }
        return new RowKey(row, rowOffset + Short.BYTES, limitField, keyColumnCount);
    }

    private void lockPendingKeys(BatchLocker locker, RowSink sink) {
        while (!pendingKeys.isEmpty() && lockedCount < requiredCount) {
            execution.statement().checkCancelled();
            int missingCount = (int) Math.min(requiredCount - lockedCount, MAX_BATCH_SIZE);
            switch (locking.policy()) {
                case RowLocking.Unordered unordered -> lockBatch(getBatch(missingCount), locker, sink);
                case RowLocking.WaitInOrder ordered -> lockInOrder(missingCount, locker, sink);
                case RowLocking.SkipLocked skipping -> lockSkipping(missingCount, locker, sink);
            }
        }
        pendingKeys.clear();
    }

    /** Takes a batch only if no row of it needs a wait, and otherwise narrows it down to the first row that does. */
    private void lockInOrder(int missingCount, BatchLocker locker, RowSink sink) {
        List<RowKey> batch = getBatch(Math.min(missingCount, orderedBatchSize));
        orderedBatchSize = Math.min(2 * orderedBatchSize, MAX_BATCH_SIZE);
        if (batch.size() == 1) {
            lockBatch(batch, locker, sink);
            return;
        }
        Map<RowKey, List<byte[]>> rowsByKey =
                locker.tryLock(batch, rows -> rows.keySet().containsAll(batch));
        int availableCount =
                (int) batch.stream().takeWhile(rowsByKey::containsKey).count();
        if (availableCount == batch.size()) {
            consume(batch, rowsByKey, sink);
        } else {
            orderedBatchSize = Math.max(1, availableCount);
        }
    }

    /** Doubles the batch while rows are skipped, so that n locked rows cost O(log n) round trips. */
    private void lockSkipping(int missingCount, BatchLocker locker, RowSink sink) {
        List<RowKey> batch = getBatch(missingCount + (skippedCount < MAX_SKIPS_IN_EXACT_BATCHES ? 0 : skippedCount));
        if (batch.size() <= requiredCount - lockedCount) {
            lockBatch(batch, locker, sink);
            return;
        }
        Predicate<Map<RowKey, List<byte[]>>> isWithinLimit =
                rows -> batch.stream().filter(rows::containsKey).count() <= missingCount;
        Map<RowKey, List<byte[]>> rowsByKey = locker.tryLock(batch, isWithinLimit);
        if (isWithinLimit.test(rowsByKey)) {
            consume(batch, rowsByKey, sink);
        } else {
            List<RowKey> skippedKeys =
                    batch.stream().filter(key -> !rowsByKey.containsKey(key)).toList();
            skippedKeys.forEach(this::countConsumed);
            skippedCount += skippedKeys.size();
            batch.retainAll(rowsByKey.keySet());
            lockBatch(getBatch(missingCount), locker, sink);
        }
    }

    private void lockBatch(List<RowKey> batch, BatchLocker locker, RowSink sink) {
        Map<RowKey, List<byte[]>> rowsByKey = locker.lock(batch, true);
        if (!skipsLocked() && !rowsByKey.keySet().containsAll(batch)) {
            if (!execution.transaction().mode().keepsSnapshot()) {
                new RowFollower(locking, execution, steps, locker)
                        .lockLatestVersions(
                                batch.stream()
                                        .filter(key -> !rowsByKey.containsKey(key))
                                        .toList(),
                                rowsByKey);
            }
            movedRows.checkSinceStatementSnapshot(locker.getWorkers(batch));
        }
        consume(batch, rowsByKey, sink);
    }

    /** The nth candidate with some key takes the nth row with that key. Removes {@code batch} from the pending keys. */
    private void consume(List<RowKey> batch, Map<RowKey, List<byte[]>> rowsByKey, RowSink sink) {
        for (RowKey key : batch) {
            List<byte[]> rows = rowsByKey.getOrDefault(key, List.of());
            int index = countConsumed(key);
            if (index >= rows.size()) {
                skippedCount++;
            } else if (lockedCount++ >= offset) {
                sink.row(rows.get(index), 0, rows.get(index).length);
            }
        }
        batch.clear();
    }

    /** Returns how many candidates with {@code key} were consumed before this one. */
    private int countConsumed(RowKey key) {
        return locking.repeatsKeys() || requiredCount < Long.MAX_VALUE
                ? consumedCounts.merge(key, 1, Integer::sum) - 1
                : 0;
    }

    /** A view of the first pending keys. */
    private List<RowKey> getBatch(long maxSize) {
        return pendingKeys.subList(0, (int) Math.min(maxSize, pendingKeys.size()));
    }

    private boolean skipsLocked() {
        return locking.policy() instanceof RowLocking.SkipLocked;
    }
}
