package dev.shoal.router.plan;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.router.plan.distinct.DistinctAggregateQuery;
import dev.shoal.router.plan.distinct.MaterializedSketch;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Something that yields rows. The intermediates that its SQL names are filled before it runs. */
public sealed interface Step {
    /** The intermediates that this step itself reads. */
    default Stream<Intermediate> intermediates() {
        return switch (this) {
            case OnShards shards ->
                Stream.of(shards.head, shards.body, shards.tail).flatMap(SqlTemplate::intermediates);
            case CountDistinct counts -> counts.inputs.intermediates();
            case MergeSorted sorted -> sorted.tasks.intermediates();
            case OnCoordinator local -> local.sql.intermediates();
            case LockRows lock ->
                Stream.concat(
                        lock.locking.candidates().intermediates(),
                        lock.locking.lockStep().intermediates());
            case Routed routed -> Stream.empty();
            case Refused refused -> Stream.empty();
            case Supplied supplied -> Stream.empty();
        };
    }

    /** The distributed tables that this step's own shard query names. */
    default Stream<DistributedTable> getShardTables() {
        if (this instanceof CountDistinct counts) {
            return counts.inputs.getShardTables();
        }
        if (this instanceof MergeSorted sorted) {
            return sorted.tasks.getShardTables();
        }
        return this instanceof OnShards shards ? shards.body.getTables() : Stream.empty();
    }

    /** The steps that read shards, among this one and those that feed it. */
    default Stream<Step> shardReads() {
        List<Step> reads = new ArrayList<>();
        Set<Integer> seen = new HashSet<>();
        Deque<Step> pending = new ArrayDeque<>(List.of(this));
        while (!pending.isEmpty()) {
            Step step = pending.pop();
            if (step instanceof Routed routed && routed.otherwise != null) {
                pending.push(routed.otherwise);
            } else if (!(step instanceof OnCoordinator)) {
                reads.add(step);
            }
            step.intermediates().filter(rows -> seen.add(rows.id())).forEach(rows -> pending.push(rows.source()));
        }
        return reads.stream();
    }

    /**
     * Runs on each shard group that the pruning leaves, and concatenates the rows. A task is {@code head}, then {@code
     * body} for each of its shard groups joined by UNION ALL, then {@code tail}.
     *
     * @param locksRows whether it has a FOR UPDATE or the like
     * @param shardsApart whether each shard needs a task of its own
     * @param pooledColumns if given, a task runs {@code body} once, over the UNION ALL of its shards: by table OID, the columns to select
     * @param joined the tables that the body reads, if it joins any and a worker knows them all well
     */
    record OnShards(
            SqlTemplate head,
            SqlTemplate body,
            SqlTemplate tail,
            Colocation colocation,
            ShardPruning pruning,
            boolean locksRows,
            boolean shardsApart,
            @Nullable Map<Long, String> pooledColumns,
            List<Relation> joined)
            implements Step {
        public OnShards withPruning(ShardPruning newPruning) {
            return new OnShards(
                    head, body, tail, colocation, newPruning, locksRows, shardsApart, pooledColumns, joined);
        }

        public OnShards between(SqlTemplate newHead, SqlTemplate newTail) {
            return new OnShards(
                    newHead, body, newTail, colocation, pruning, locksRows, shardsApart, pooledColumns, joined);
        }
    }

    /**
     * Yields partial rows as {@link OnShards} would, with columns for the distinct counts and order statistics of the query.
     *
     * @param inputs the rows that a task aggregates
     * @param joins whether there may be more of them than the shards hold
     * @param groups null without GROUP BY
     * @param materialized null unless materialized sketches can replace the inputs
     * @param fractions yields the fractions of the percentiles, as one row of float8; null if there are none
     */
    record CountDistinct(
            OnShards inputs,
            boolean joins,
            DistinctAggregateQuery query,
            @Nullable Groups groups,
            @Nullable Materialized materialized,
            @Nullable OnCoordinator fractions)
            implements Step {
        /**
         * How the coordinator tells which partial rows make up each group.
         *
         * @param members for each partial row: its first {@code keys} columns, its number, and an int8 for each distinct aggregate
         * @param query for each group, in the order of the first column: its greatest row number, its grouping set, and
         *     an array of each distinct aggregate's int8
         * @param sets whether there are grouping sets
         * @param isBytewise whether keys are equal exactly if their binary formats are, so that the router can form the groups
         */
        public record Groups(int keys, Intermediate members, OnCoordinator query, boolean sets, boolean isBytewise) {}

        /** @param readings one for each distinct aggregate */
        public record Materialized(DistributedTable table, List<Reading> readings) {}

        /** Around a sketch's stored rows, this gives rows like those of the distinct aggregate query. */
        public record Reading(MaterializedSketch sketch, SqlTemplate head, SqlTemplate tail) {}
    }

    /**
     * @param writes whether it may change or lock something
     * @param opensCursor whether it goes on reading its intermediates after it has returned
     */
    record OnCoordinator(SqlTemplate sql, boolean writes, boolean opensCursor) implements Step {}

    /** Merges the rows of {@code tasks}, each of which returns them sorted, in the router. */
    record MergeSorted(OnShards tasks, SortedMerge merge) implements Step {}

    /** Runs the whole statement on one shard group, if the parameters leave no more than one. */
    record Routed(SingleShardRoute route, @Nullable Step otherwise) implements Step {}

    /** Locks the rows of a query in its order, and no more of them than its LIMIT takes. */
    record LockRows(RowLocking locking) implements Step {}

    /** What to say if there turns out to be no other way. */
    record Refused(String cause, String hint) implements Step {}

    /** Rows that a write hands to the executor itself; until it has, there are none. */
    record Supplied() implements Step {}
}
