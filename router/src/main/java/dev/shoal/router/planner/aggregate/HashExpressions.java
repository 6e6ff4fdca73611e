package dev.shoal.router.planner.aggregate;

import dev.shoal.router.planner.aggregate.ValuePart.Bits;
import java.util.List;

/**
 * The 64-bit hash that goes into a sketch, as SQL that needs no extension. {@code hashint4extended} mixes in all 64 bits of
 * its seed, so passing an int8 as the seed hashes it without the fold to 32 bits that {@code hashint8extended} makes.
 */
final class HashExpressions {
    /** Stands for a NULL field: no int4, and no likely int8. */
    private static final String NULL_BITS = "7046029254386353131";

    private HashExpressions() {}

    /** NULL for a NULL. */
    static String ofScalar(ValuePart part) {
        return switch (part.kind()) {
            case INT4 -> "hashint4extended(" + part.bits() + ", 0)";
            case INT8 -> mix(part.bits());
            case HASH -> part.bits();
        };
    }

    /** Never NULL. Each part is mixed before the next joins it, so their order counts. */
    static String ofRow(List<ValuePart> parts) {
        StringBuilder chain = new StringBuilder("hashint4extended(0, ".repeat(parts.size() + 1)).append("1)");
        for (ValuePart part : parts) {
            chain.append(" # coalesce(%s, %s))".formatted(part.bits(), NULL_BITS));
        }
        if (isInt4Pair(parts)) {
            // One call does for the commonest row. The chain is left with the rows that hold a NULL.
            return "coalesce(hashint4extended(%s, %s), %s)"
                    .formatted(parts.get(0).bits(), parts.get(1).bits(), chain);
        }
        return chain.toString();
    }

    static boolean isInt4Pair(List<ValuePart> parts) {
        return parts.size() == 2 && parts.stream().allMatch(part -> part.kind() == Bits.INT4);
    }

    private static String mix(String bits) {
        return "hashint4extended(0, " + bits + ")";
    }
}
