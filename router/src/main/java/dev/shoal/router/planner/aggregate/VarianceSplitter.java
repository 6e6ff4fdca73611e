package dev.shoal.router.planner.aggregate;

import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.sql.Quote;
import java.util.List;

/** The partial and final forms of the variances and standard deviations. */
final class VarianceSplitter {
    /** The square of a larger value may overflow {@code numeric}, though not PostgreSQL's internal sums. */
    private static final String IS_HUGE = "(abs({0}) >= 1e60000 AND abs({0}) < 'Infinity')";

    private final String function;
    private final PartialAggregate.CallInput input;
    private final Scalar value;
    private final boolean isDeviation;
    private final boolean isSample;

    VarianceSplitter(String function, PartialAggregate.CallInput input) {
        this.function = function;
        this.input = input;
        this.value = input.getArgument(0);
        this.isDeviation = function.startsWith("stddev");
        this.isSample = !function.endsWith("_pop");
    }

    /** Sums of squares would lose a small spread around a large mean, so the transition states themselves are combined. */
    Scalar splitFloat() {
        return Scalars.format(
                "float8_{0}{1}(shoal.combine_moments({2}))",
                isDeviation ? "stddev" : "var", isSample ? "_samp" : "_pop", input.addPartial("shoal.moments", value));
    }

    /** For integers and {@code numeric(p, s)}, whose squares are exact. */
    Scalar splitExact() {
        Scalar numerator = createNumerator(value);
        return createResult(numerator, Scalars.format("{0} <= 0", numerator));
    }

    /**
     * For {@code numeric} without a precision. The square of a tiny value is rounded far below the result's scale, so only
     * the test for a variance of exactly 0 needs the extremes. Huge values are sent themselves.
     */
    Scalar splitUnbounded() {
        Scalar numerator = createNumerator(Scalars.format("CASE WHEN NOT " + IS_HUGE + " THEN {0} END", value));
        Scalar isConstant =
                Scalars.format("min({0}) = max({1})", input.addPartial("min", value), input.addPartial("max", value));
        Scalar hugeValues = Scalars.format(
                "string_to_array(string_agg({0}, ','), ',')::numeric[]",
                input.addPartial(
                        "string_agg",
                        List.of(Scalars.format("CASE WHEN " + IS_HUGE + " THEN {0}::text END", value), "','")));
        return Scalars.format(
                "CASE WHEN {0} IS NULL THEN {1} WHEN cardinality({0}) = {2} OR shoal.refuse({3}, {4}) IS NULL"
                        + " THEN (SELECT {5}(huge) FROM (SELECT unnest({0})) AS gathered (huge)) END",
                hugeValues,
                createResult(Scalars.format("greatest({0}, 0 * {0})", numerator), isConstant),
                sumPartials("count", value),
                Quote.literal(function + "() of values both above and below 1e60000 cannot be computed across shards"),
                Quote.literal("Scale the values down, or cast them to a numeric type with a precision."),
                function);
    }

    private Scalar sumPartials(String aggregate, Scalar argument) {
        return Scalars.createCall("sum", input.addPartial(aggregate, argument));
    }

    private Scalar createNumerator(Scalar summed) {
        return Scalars.format(
                "{0} * {1} - {2} * {2}",
                sumPartials("count", value),
                sumPartials("sum", Scalars.format("{0}::numeric * {0}", summed)),
                sumPartials("sum", summed));
    }

    /** PostgreSQL rounds a deviation to the scale of its variance; the added zeros keep SQRT from rounding first. */
    private Scalar createResult(Scalar numerator, Scalar isZero) {
        Scalar count = sumPartials("count", value);
        Scalar variance = Scalars.format(isSample ? "{0} / ({1} * ({1} - 1))" : "{0} / ({1} * {1})", numerator, count);
        return Scalars.format(
                "CASE WHEN {0} <= {1} THEN NULL WHEN {2} = 'NaN' THEN 'NaN' WHEN {3} THEN 0 ELSE {4} END",
                count,
                isSample ? "1" : "0",
                numerator,
                isZero,
                isDeviation
                        ? Scalars.format("round(sqrt(round({0}, scale({0}) + 20)), scale({0}))", variance)
                        : variance);
    }
}
