package dev.shoal.router.plan;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.constraint.RoutingKey;
import dev.shoal.catalog.hash.KeyHash;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Which shard groups can hold the rows that a statement needs, given its parameters. */
public sealed interface ShardPruning {
    record All() implements ShardPruning {}

    /** The group at an index of {@link dev.shoal.catalog.Colocation#groups()}. */
    record Group(int index) implements ShardPruning {}

    /**
     * The group of the key in {@code $number}.
     *
     * @param storedType set if the value is assigned to a column of this type, whose modifier may round or trim it
     */
    record Parameter(int number, KeyHash hash, @Nullable String storedType) implements ShardPruning {
        public Parameter(int number, KeyHash hash) {
            this(number, hash, null);
        }
    }

    /**
     * The groups of the hashes that a query on the coordinator returns.
     *
     * @param array set if they are those of the elements of this parameter, which the router can often compute itself
     */
    record Computed(
            SqlTemplate hashes, boolean single, @Nullable Parameter array) implements ShardPruning {}

    /** The groups of the hashes in the int4 column at index {@code column} of {@code rows}. */
    record Hashes(Intermediate rows, int column) implements ShardPruning {}

    /**
     * The groups that the lookup tables of {@code key} list for each combination of its columns' values.
     *
     * @param values for each column of {@code key}, the values of which it must equal one
     * @param isRequired whether at most one row can match, and the pruned tree yields nothing without it
     */
    record Lookup(DistributedTable table, RoutingKey key, List<List<Value>> values, boolean isRequired)
            implements ShardPruning {
        public sealed interface Value {}

        public record Constant(String text, int hash) implements Value {}

        public record Bound(int parameterNumber, KeyHash hash) implements Value {}

        /** @param sql gives the hash and the text of each value on the coordinator */
        public record Query(SqlTemplate sql, boolean isList) implements Value {}
    }

    record AnyOf(Set<ShardPruning> choices) implements ShardPruning {}

    record AllOf(Set<ShardPruning> limits) implements ShardPruning {}

    static ShardPruning anyOf(Collection<ShardPruning> choices) {
        Set<ShardPruning> distinct = new LinkedHashSet<>();
        for (ShardPruning choice : choices) {
            distinct.addAll(choice instanceof AnyOf nested ? nested.choices : Set.of(choice));
        }
        return distinct.contains(new All())
                ? new All()
                : distinct.size() == 1 ? distinct.iterator().next() : new AnyOf(distinct);
    }

    static ShardPruning allOf(Collection<ShardPruning> limits) {
        Set<ShardPruning> distinct = new LinkedHashSet<>(limits);
        distinct.remove(new All());
        return distinct.isEmpty()
                ? new All()
                : distinct.size() == 1 ? distinct.iterator().next() : new AllOf(distinct);
    }

    default boolean hasLookup() {
        return this instanceof Lookup
                || (this instanceof AnyOf any && any.choices.stream().anyMatch(ShardPruning::hasLookup))
                || (this instanceof AllOf all && all.limits.stream().anyMatch(ShardPruning::hasLookup));
    }

    /** Whether at most one group is left, whatever the parameters. */
    default boolean isSingle() {
        return switch (this) {
            case All all -> false;
            case Hashes hashes -> false;
            case Lookup lookup -> false;
            case Group group -> true;
            case Parameter parameter -> true;
            case Computed computed -> computed.single;
            case AnyOf any -> any.choices.isEmpty();
            case AllOf all -> all.limits.stream().anyMatch(ShardPruning::isSingle);
        };
    }
}
