package dev.shoal.router.plan.distinct;

import dev.shoal.hll.Packing;
import dev.shoal.hll.Precision;
import dev.shoal.sql.Quote;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One set of values that shards describe and the router counts. A shard sends a bytea per group, or NULL for no values. */
public sealed interface DistinctAggregate {
    /** The condition under which a row's value is evaluated and counted; null for every row. */
    @Nullable
    String filter();

    /** The values themselves, end to end. */
    record Packed(Packing packing, String bytes, @Nullable String filter) implements DistinctAggregate {
        private static final int ARRAY_HEADER = 20;

        /** A NULL delimiter is the cheapest, and the body of a binary array has lengths for free. */
        public String aggregate() {
            return packing == Packing.LENGTH_PREFIXED
                    ? "substr(array_send(%s), %d)".formatted(call("array_agg", bytes, filter), ARRAY_HEADER + 1)
                    : call("string_agg", bytes + ", NULL", filter);
        }
    }

    /** A sketch of the values' hashes. {@link SketchSql} has its SQL, which depends on the worker. */
    record Sketched(
            Precision precision, String hash, @Nullable String filter) implements DistinctAggregate {}

    /**
     * Values of a fixed width that the router sorts. Unlike the other kinds, it depends on repeated values.
     *
     * @param isFloat whether they are float8, and not signed integers
     * @param statistics each gives one result column
     */
    record Ordered(Packed values, boolean isFloat, boolean isDescending, List<OrderStatistic> statistics)
            implements DistinctAggregate {
        @Override
        public @Nullable String filter() {
            return values.filter();
        }
    }

    /** Returns the values that a shard sends; null if it sends a sketch. */
    default @Nullable Packed getPackedValues() {
        return switch (this) {
            case Packed packed -> packed;
            case Ordered ordered -> ordered.values;
            case Sketched sketched -> null;
        };
    }

    static String call(String aggregate, String arguments, @Nullable String filter) {
        return aggregate + "(" + arguments + ")" + (filter == null ? "" : " FILTER (WHERE " + filter + ")");
    }

    /** Unlike AND, this never evaluates the second condition where the first is not true. */
    static String andThen(@Nullable String first, String second) {
        return first == null ? second : "CASE WHEN " + first + " THEN " + second + " END";
    }

    static String byteLiteral(int value) {
        return Quote.literal("\\x%02x".formatted(value)) + "::bytea";
    }
}
