package dev.shoal.router.executor.lock;

import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.plan.RowLocking;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.Tuples;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;

/** Follows the rows that a locking query no longer finds by their keys, as PostgreSQL does after a wait. */
record RowFollower(RowLocking locking, Execution execution, StepExecutor steps, BatchLocker locker) {
    /** Locks the latest versions of the rows of {@code missingKeys}, and adds their results to {@code rowsByKey}. */
    void lockLatestVersions(List<RowKey> missingKeys, Map<RowKey, List<byte[]>> rowsByKey) {
        if (locking.hasUnfollowedKeys()) {
            throw newConcurrentChangeError("a table without a primary key");
        }
        Map<RowKey, RowKey> latestKeys = new HashMap<>();
        missingKeys.forEach(key -> latestKeys.put(key, key));
        checkPrimaryKeys(latestKeys.keySet());
        for (boolean isFirstRound = true; !latestKeys.isEmpty(); isFirstRound = false) {
            followCtids(latestKeys, isFirstRound);
            Map<RowKey, List<byte[]>> latestRows =
                    latestKeys.isEmpty() ? Map.of() : locker.lock(latestKeys.values(), true);
            for (RowKey key : List.copyOf(latestKeys.keySet())) {
                List<byte[]> rows = latestRows.get(latestKeys.get(key));
                if (rows != null) {
                    rowsByKey.put(key, rows);
                    latestKeys.remove(key);
                }
            }
        }
    }

    /** Another candidate may have had a row's new primary key, so the keys of all are read again. */
    private void checkPrimaryKeys(Collection<RowKey> keys) {
        for (RowLocking.VersionQuery query : locking.versionQueries()) {
            if (query.ctidColumn() == null) {
                AtomicBoolean hasChanged = new AtomicBoolean();
                runQuery(query, keys, (row, offset, length) -> hasChanged.set(true));
                if (hasChanged.get()) {
                    throw newConcurrentChangeError("a primary key");
                }
            }
        }
    }

    /** Replaces each value of {@code latestKeys} by the key of its row's next version, and removes those without one. */
    private void followCtids(Map<RowKey, RowKey> latestKeys, boolean isFirstRound) {
        Set<RowKey> advancedKeys = new HashSet<>();
        boolean hasCtids = false;
        for (RowLocking.VersionQuery query : locking.versionQueries()) {
            Integer ctidColumn = query.ctidColumn();
            if (ctidColumn == null) {
                continue;
            }
            hasCtids = true;
            Map<RowKey, RowKey> successors = new HashMap<>();
            Set<RowKey> deletedKeys = new HashSet<>();
            runQuery(query, latestKeys.values(), (row, offset, length) -> {
                int fieldCount = locking.batch().columns().size();
                int ctidField = Tuples.field(row, offset, fieldCount);
                RowKey key = new RowKey(row, offset + Short.BYTES, ctidField, fieldCount);
                if (Bytes.int32(row, ctidField) < 0) {
                    deletedKeys.add(key);
                } else {
                    // All ctids have one length.
                    byte[] successor = Tuples.slice(row, offset + Short.BYTES, ctidField, fieldCount);
                    System.arraycopy(
                            row,
                            ctidField,
                            successor,
                            Tuples.field(successor, 0, ctidColumn),
                            offset + length - ctidField);
                    successors.put(key, new RowKey(successor, Short.BYTES, successor.length, fieldCount));
                }
            });
            latestKeys.values().removeIf(deletedKeys::contains);
            latestKeys.replaceAll((key, latest) -> {
                if (successors.containsKey(latest)) {
                    advancedKeys.add(key);
                }
                return successors.getOrDefault(latest, latest);
            });
        }
        if (latestKeys.keySet().retainAll(advancedKeys) && hasCtids && isFirstRound) {
            // The role may lack the privilege on a partition that following its rows takes.
            throw newConcurrentChangeError("a table without a primary key");
        }
    }

    private void runQuery(RowLocking.VersionQuery query, Collection<RowKey> keys, RowSink sink) {
        RowLocking.Distributed shards = query.shards();
        if (shards == null) {
            locker.supplyBatch(keys);
            steps.run(new Step.OnCoordinator(query.sql(), false, false), FormatCodes.BINARY, sink);
            return;
        }
        Map<ShardGroup, List<RowKey>> keysByGroup = keys.stream()
                .collect(Collectors.groupingBy(
                        key -> shards.table().colocation().groupFor(key.getInt4(shards.hashColumn()))));
        keysByGroup.forEach((group, groupKeys) -> {
            locker.supplyBatch(groupKeys);
            execution.tasks().run(List.of(steps.task(query.sql(), group, FormatCodes.BINARY, sink)), AccessMode.READ);
        });
    }

    private static ShoalException newConcurrentChangeError(String object) {
        return ShoalException.of(
                        SqlState.SERIALIZATION_FAILURE,
                        "could not serialize access due to concurrent update of " + object)
                .with(ShoalException.HINT, "Run the transaction again.")
                .withReason(ShoalException.Reason.CONCURRENT_CHANGE);
    }
}
