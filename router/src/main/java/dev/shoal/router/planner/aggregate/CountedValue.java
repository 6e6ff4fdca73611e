package dev.shoal.router.planner.aggregate;

import dev.shoal.hll.Packing;
import dev.shoal.hll.Precision;
import dev.shoal.router.plan.distinct.DistinctAggregate;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The argument of one {@code count(DISTINCT)}, in parts.
 *
 * @param row whether it counts even where its parts are NULL, as a row does
 */
record CountedValue(
        List<ValuePart> parts, boolean row, @Nullable String filter) {
    /** A value of any type, which is not counted where it is NULL. */
    static CountedValue value(List<ValuePart> parts, @Nullable String filter) {
        return parts.size() == 1
                ? new CountedValue(parts, false, filter)
                : new CountedValue(
                        parts,
                        true,
                        DistinctAggregate.andThen(filter, parts.getFirst().bits() + " IS NOT NULL"));
    }

    DistinctAggregate.Sketched sketch(Precision precision) {
        return new DistinctAggregate.Sketched(
                precision, row ? HashExpressions.ofRow(parts) : HashExpressions.ofScalar(parts.getFirst()), filter);
    }

    /** Disjoint sets whose sizes add up to the exact count; none if some part has no canonical bytes. */
    List<DistinctAggregate> pack() {
        if (parts.stream().anyMatch(part -> part.bytes() == null)) {
            return List.of();
        }
        if (!row) {
            ValuePart only = parts.getFirst();
            return List.of(new DistinctAggregate.Packed(only.packing(), Objects.requireNonNull(only.bytes()), filter));
        }
        if (HashExpressions.isInt4Pair(parts)) {
            return packPair(parts.get(0).bits(), parts.get(1).bits());
        }
        String fields = parts.stream().map(CountedValue::delimited).collect(Collectors.joining(" || "));
        return List.of(
                new DistinctAggregate.Packed(Packing.LENGTH_PREFIXED, parts.isEmpty() ? "''::bytea" : fields, filter));
    }

    /** Two int4 fill an int8 and leave no bit for a NULL, so the pairs that hold one are a set of their own. */
    private List<DistinctAggregate> packPair(String first, String second) {
        String whole = "int8send(%s * 4294967296 # %s)".formatted(first, second);
        String holed = "int8send(coalesce(%s + 8589934592, %s, -8589934592))".formatted(first, second);
        String hasNull = DistinctAggregate.andThen(filter, first + " IS NULL OR " + second + " IS NULL");
        return List.of(
                new DistinctAggregate.Packed(Packing.EIGHT_BYTES, whole, filter),
                new DistinctAggregate.Packed(Packing.EIGHT_BYTES, holed, hasNull));
    }

    /** Bytes whose end can be told from their start, so that neighbouring fields cannot run together. */
    private static String delimited(ValuePart part) {
        String prefix = part.packing() == Packing.LENGTH_PREFIXED
                ? "int4send(length(" + part.bytes() + "))"
                : DistinctAggregate.byteLiteral(0);
        return "coalesce(%s || %s, %s)".formatted(prefix, part.bytes(), DistinctAggregate.byteLiteral(0xff));
    }
}
