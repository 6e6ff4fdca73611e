package dev.shoal.router.plan;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Something that changes rows, counts them, and may return rows. */
public sealed interface DmlStep {
    /** The queries that it runs or has computed first, at any depth. */
    default Stream<Step> getReads() {
        return switch (this) {
            case OnShards write -> getSources(write.route.template());
            case OnOneShard whole -> Stream.empty();
            case Colocated colocated -> Stream.empty();
            case Values values -> getSources(values.tail);
            case Routed routed -> Stream.concat(Stream.of(routed.source), getSources(routed.sql));
            case ByAddress addressed -> addressed.write.getReads();
            case WithParameters computed -> Stream.concat(Stream.of(computed.source), computed.write.getReads());
            case OnCoordinator write -> getSources(write.sql);
            case Query query -> Stream.of(query.step);
            case Series series ->
                series.parts.stream()
                        .flatMap(part -> (part.step instanceof Colocated colocated ? colocated.otherwise : part.step)
                                .getReads());
        };
    }

    /** The distributed tables that it changes, at any depth. */
    default Stream<DistributedTable> getTargetTables() {
        return switch (this) {
            case OnShards write -> Stream.of(write.target.table);
            case OnOneShard whole -> whole.otherwise == null ? Stream.empty() : whole.otherwise.getTargetTables();
            case Colocated colocated -> colocated.inPlace.getTargetTables();
            case Values values -> Stream.of(values.target.table);
            case Routed routed -> Stream.of(routed.target.table);
            case ByAddress addressed -> addressed.write.getTargetTables();
            case WithParameters computed -> computed.write.getTargetTables();
            case OnCoordinator write -> Stream.empty();
            case Query query -> Stream.empty();
            case Series series -> series.parts.stream().flatMap(part -> part.step.getTargetTables());
        };
    }

    /** Whether it changes a local or a reference table, at any depth. */
    default boolean writesOnCoordinator() {
        return this instanceof OnCoordinator
                || (this instanceof ByAddress addressed && addressed.write.writesOnCoordinator())
                || (this instanceof WithParameters computed && computed.write.writesOnCoordinator())
                || (this instanceof Series series
                        && series.parts.stream().anyMatch(part -> part.step.writesOnCoordinator()));
    }

    private static Stream<Step> getSources(SqlTemplate sql) {
        return sql.intermediates().map(Intermediate::source);
    }

    /** One statement on each shard that the pruning leaves. */
    record OnShards(Target target, SingleShardRoute route) implements DmlStep {
        public OnShards(Target target, SqlTemplate sql, ShardPruning pruning) {
            this(target, new SingleShardRoute(sql, target.table.colocation(), pruning, true));
        }
    }

    /**
     * A whole statement as it is written, if its parameters leave only one shard group.
     *
     * @param otherwise null if they always do
     */
    record OnOneShard(SingleShardRoute route, @Nullable DmlStep otherwise) implements DmlStep {}

    /**
     * A write that each shard group can run by itself, if all of them can still do so on the statement's snapshot.
     *
     * @param otherwise reads on that snapshot first, and then writes
     */
    record Colocated(OnShards inPlace, DmlStep otherwise) implements DmlStep {}

    /**
     * Changes the rows whose addresses a query has read on the statement's snapshot. PostgreSQL cannot write under an
     * earlier snapshot, so {@code write} finds their latest versions and checks its conditions again.
     *
     * @param write a {@link Routed} or an {@link OnCoordinator} that reads {@code addresses}
     * @param recheck null if the rows' versions cannot be followed, so that a concurrent change repeats the statement
     * @param missingCount counts the addresses at which there is no row; null if an earlier part may have removed rows
     * @param removesAddresses whether a row that {@code write} changes is then no longer at its address
     * @param usesPrimaryKey whether an address is a primary key, and not a ctid, which every update changes
     */
    record ByAddress(
            DmlStep write,
            Relation relation,
            Intermediate addresses,
            @Nullable RowRecheck recheck,
            @Nullable SqlTemplate missingCount,
            boolean removesAddresses,
            boolean usesPrimaryKey)
            implements DmlStep {}

    /**
     * Appends the values of the one row of {@code source} to the parameters of {@code write}.
     *
     * @param ifNoRow set if they identify a row that {@code write} must change
     */
    record WithParameters(Step source, List<Intermediate.Field> fields, DmlStep write, Step.@Nullable Refused ifNoRow)
            implements DmlStep {}

    /**
     * An INSERT whose rows the router partitions: a shard runs {@code head}, its own rows and {@code tail}.
     *
     * @param whole the statement with all its rows, for when they belong to one shard
     * @param otherwise for parameters in a spelling that only a server can read; null if there are few of them
     */
    record Values(
            Target target,
            SqlTemplate head,
            List<Row> rows,
            SqlTemplate tail,
            SingleShardRoute whole,
            @Nullable Routed otherwise)
            implements DmlStep {}

    /** @param key a {@link ShardPruning.Group} or a {@link ShardPruning.Parameter} */
    record Row(SqlTemplate values, ShardPruning key) {}

    /**
     * A write whose input rows are computed first, each followed by the hash of its key.
     *
     * @param sql what a shard runs for its partition of {@code rows}
     * @param load set where COPY does the same, faster
     */
    record Routed(
            Target target,
            Step source,
            Intermediate rows,
            SqlTemplate sql,
            @Nullable Load load,
            @Nullable ConflictRouting conflictRouting)
            implements DmlStep {
        public Routed(Target target, Step source, Intermediate rows, SqlTemplate sql, @Nullable Load load) {
            this(target, source, rows, sql, load, null);
        }
    }

    /** @param selfReferencing whether each shard must get all its rows in one statement */
    record Load(String columns, boolean selfReferencing) {}

    /** A write to a local or a reference table. */
    record OnCoordinator(SqlTemplate sql) implements DmlStep {}

    /** The query around writable CTEs, or a CTE that several of them read. */
    record Query(Step step) implements DmlStep {}

    /** The parts of one statement, in the order in which they run. */
    record Series(List<Part> parts) implements DmlStep {}

    /**
     * @param into where its rows go, if not to the client
     * @param counted whether its rows count in the command tag
     * @param checksKeysEarly whether a foreign key that fails here might hold once the later parts have run
     */
    record Part(DmlStep step, @Nullable Intermediate into, boolean shown, boolean counted, boolean checksKeysEarly) {}

    /** The table that a step changes, and what must be done about the rows that it has changed. */
    record Target(
            DistributedTable table,
            boolean returnsRows,
            @Nullable KeyChange keyChange,
            @Nullable RowSearch rowSearch) {}

    /**
     * Marks a statement that changes the rows which satisfy a condition, and so skips one that moves while it waits.
     *
     * @param matchingHashes a query for the key hashes of those rows in one shard; null if the condition is volatile
     * @param isMerge whether it is a MERGE, whose shards cannot share a snapshot at READ COMMITTED
     */
    record RowSearch(@Nullable SqlTemplate matchingHashes, boolean isMerge) {}
}
