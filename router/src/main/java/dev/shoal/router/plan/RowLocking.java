package dev.shoal.router.plan;

import dev.shoal.catalog.DistributedTable;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How to lock the rows of a query across nodes: {@code candidates} lists them in the query's order without locks, and
 * {@code lockStep} locks a batch of them and evaluates the query again on their latest versions.
 *
 * @param candidates yields the columns of {@code batch}, then the query's LIMIT and OFFSET as nullable int8
 * @param extraCandidateCount supplied with one int8, which {@code candidates} adds to its limit
 * @param batch supplied with the keys to lock. A key identifies one row of each locked table
 * @param lockStep yields the query's {@code columnCount} columns, then those of {@code batch}
 * @param repeatsKeys whether several rows of the query may have one key
 * @param versionQueries follow the rows that are no longer found by their keys
 * @param hasUnfollowedKeys whether some table's key changes at each update, and has no version query
 */
public record RowLocking(
        Step candidates,
        Intermediate extraCandidateCount,
        Intermediate batch,
        Step lockStep,
        int columnCount,
        List<LockedTable> tables,
        Policy policy,
        boolean repeatsKeys,
        List<VersionQuery> versionQueries,
        boolean hasUnfollowedKeys) {
    /**
     * A query for one locked table, which reads {@code batch}.
     *
     * @param shards null if the table is on the coordinator
     * @param ctidColumn the index in a key of the table's ctid. {@code sql} then yields each key whose row has changed,
     *     followed by the latest ctid or NULL. If it is null, {@code sql} runs on the statement's snapshot, and yields a row
     *     if a primary key has changed since
     */
    public record VersionQuery(
            SqlTemplate sql,
            @Nullable Distributed shards,
            @Nullable Integer ctidColumn) {}

    public sealed interface Policy {}

    /** Locks each batch at once, in no particular order. */
    public record Unordered() implements Policy {}

    /**
     * Never waits for a row while it holds the lock of a later one.
     *
     * @param tryLockStep the lock step with SKIP LOCKED
     */
    public record WaitInOrder(Step tryLockStep) implements Policy {}

    /** The lock step never waits. */
    public record SkipLocked() implements Policy {}

    public sealed interface LockedTable {}

    /** @param hashColumn the index in a key of the hash of the table's distribution column */
    public record Distributed(DistributedTable table, int hashColumn) implements LockedTable {}

    /** A local table, or a reference table whose copies need no lock. */
    public record OnCoordinator() implements LockedTable {}

    /**
     * A reference table under FOR UPDATE, which conflicts with the foreign key checks that lock the workers' copies.
     *
     * @param lockCopies locks a worker's copies of the rows of the batch, and yields the keys that it could not lock
     * @param tryLockCopies the same with SKIP LOCKED
     */
    public record Replicated(SqlTemplate lockCopies, SqlTemplate tryLockCopies, boolean skipsLocked)
            implements LockedTable {}
}
