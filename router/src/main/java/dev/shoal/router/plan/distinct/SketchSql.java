package dev.shoal.router.plan.distinct;

import dev.shoal.hll.Precision;
import dev.shoal.hll.Sketch;
import dev.shoal.sql.Quote;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * How one worker builds a sketch, in the encodings that {@link Sketch} reads. Every way yields the same registers.
 *
 * @param hllSchema the schema of the worker's {@code hll} extension; null where it has none
 */
public record SketchSql(Precision precision, @Nullable String hllSchema) {
    /** So few hashes are cheaper to send with their repeats than to de-duplicate. */
    private static final int FEW = 16;

    /** The header of a binary array takes 20 bytes.  */
    private static final int ARRAY_BODY_START = 21;

    /** An element of a binary array takes 12 bytes, and a register 5 bits. */
    private static final int REGISTERS_PER_ARRAY_ELEMENT = 20;

    /** The extension's own aggregate. Its state takes 128 kB, so it suits one group but not many. */
    public String byExtension(String hash, @Nullable String filter) {
        String arguments = "(%s)::%s, %d, %d, %d, 1"
                .formatted(
                        hash, hll("hll_hashval"), precision.log2m(), Precision.REGISTER_WIDTH, Precision.EXACT_LIMIT);
        return hll("hll_send") + "(" + DistinctAggregate.call(hll("hll_add_agg"), arguments, filter) + ")";
    }

    /** The first half of the other way: a group's hashes as an array, which takes room in proportion to the group. */
    public static String collect(String hash, @Nullable String filter) {
        return DistinctAggregate.call("array_agg", hash, filter);
    }

    /** The second half: the sketch of a column of hash arrays, in the encoding that is cheapest for each array's size. */
    public String condense(String hashes) {
        String each = "(SELECT unnest(" + hashes + ") AS h) u";
        String distinct = listOf("(SELECT DISTINCT unnest(" + hashes + ") AS h) u");
        String large = hllSchema == null
                ? ""
                : " WHEN cardinality(%s) > %d THEN (SELECT %s FROM %s)"
                        .formatted(hashes, precision.registers() / 32, byExtension("h", null), each);
        return ("CASE WHEN cardinality(%1$s) <= %2$d THEN %3$s%4$s"
                        + " ELSE coalesce(CASE WHEN cardinality(%1$s) > %5$d THEN %6$s END, %7$s) END")
                .formatted(hashes, FEW, listOf(each), large, Precision.EXACT_LIMIT, ranksOf(each), distinct);
    }

    /**
     * As {@link #condense}, for a sketch that is sent and not stored. Where the hashes take little more room than a full sketch, it
     * leaves their repeats to the router, which drops them far faster.
     */
    public String condenseForTransfer(String hashes) {
        String probe = "SELECT count(h) FROM (SELECT DISTINCT unnest(%s[:%d]) AS h) u"
                .formatted(hashes, 2 * Precision.EXACT_LIMIT);
        String lowHalves = hllSchema != null
                ? ""
                : " WHEN cardinality(%s) <= %d AND (%s) > %d THEN %s"
                        .formatted(hashes, precision.registers(), probe, Precision.EXACT_LIMIT, lowHalvesOf(hashes));
        return "CASE WHEN cardinality(%1$s) <= %2$d THEN %6$s || substr(array_send(%1$s), %5$d)%3$s ELSE %4$s END"
                .formatted(
                        hashes,
                        precision.registers() / REGISTERS_PER_ARRAY_ELEMENT,
                        lowHalves,
                        condense(hashes),
                        ARRAY_BODY_START,
                        DistinctAggregate.byteLiteral(Sketch.ARRAY));
    }

    /** A condition that drops hashes by a parameter holding {@link Sketch#createFilterBitmap()}. */
    public static String passesFilter(DistinctAggregate.Sketched distinctAggregate, String bitmap) {
        int mask = (distinctAggregate.precision().registers() << Sketch.FILTER_RANK_BITS) - 1;
        return "get_bit(%s, %s & %d) = 1".formatted(bitmap, distinctAggregate.hash(), mask);
    }

    /** A condition that drops the hashes of at most this rank. */
    public static String exceedsRank(DistinctAggregate.Sketched distinctAggregate, int rank) {
        return "%s & %d = 0"
                .formatted(
                        distinctAggregate.hash(),
                        ((1L << rank) - 1) << distinctAggregate.precision().log2m());
    }

    /** A condition that drops all hashes that cannot raise their register, by a parameter holding {@link Sketch#ranks()}. */
    public static String raisesRegister(DistinctAggregate.Sketched distinctAggregate, String ranks) {
        return "(%1$s >> %2$d) & ((1::int8 << get_byte(%3$s, (%1$s & %4$d)::int4)) - 1) = 0"
                .formatted(
                        distinctAggregate.hash(),
                        distinctAggregate.precision().log2m(),
                        ranks,
                        distinctAggregate.precision().registers() - 1);
    }

    /** A condition that drops the hashes in an array parameter. */
    public static String isNotAmong(DistinctAggregate.Sketched distinctAggregate, String hashes) {
        return distinctAggregate.hash() + " <> ALL (" + hashes + ")";
    }

    private String lowHalvesOf(String hashes) {
        String low = "int4send((h << 32 >> 32)::int4)";
        return "(SELECT %s || string_agg(CASE WHEN h & %d <> 0 THEN %3$s ELSE %3$s || int4send((h >> 32)::int4) END, NULL) FROM (SELECT unnest(%4$s) AS h) u)"
                .formatted(
                        DistinctAggregate.byteLiteral(Sketch.LOW_HALVES),
                        (1L << Integer.SIZE) - precision.registers(),
                        low,
                        hashes);
    }

    private static String listOf(String source) {
        return "(SELECT %s || string_agg(int8send(h), NULL) FROM %s)"
                .formatted(DistinctAggregate.byteLiteral(Sketch.HASHES), source);
    }

    /** NULL where so few registers are in use that the hashes may be few enough for an exact count. */
    private String ranksOf(String source) {
        String registers = "SELECT h & %1$d AS i, max((h >> %2$d) & -(h >> %2$d)) AS lowest FROM %3$s GROUP BY 1"
                .formatted(precision.registers() - 1, precision.log2m(), source);
        // A lowest set bit of 0 has 64 bits below it, and rank 0.
        String word = "(i << %d) | least((bit_count((lowest - 1)::bit(64)) + 1) %% 65, %d)"
                .formatted(Precision.REGISTER_WIDTH, Precision.MAX_RANK);
        return "(SELECT %s || string_agg(substr(int8send(%s), 6), NULL) FROM (%s) r HAVING count(i) > %d)"
                .formatted(DistinctAggregate.byteLiteral(Sketch.RANKS), word, registers, Precision.EXACT_LIMIT);
    }

    private String hll(String name) {
        return Quote.qualified(Objects.requireNonNull(hllSchema), name);
    }
}
