package dev.shoal.router.executor.distinct;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.stream.Collectors.joining;

import dev.shoal.hll.Sketch;
import dev.shoal.router.plan.distinct.DistinctAggregate;
import dev.shoal.router.plan.distinct.DistinctAggregateQuery;
import dev.shoal.router.plan.distinct.SketchSql;
import dev.shoal.router.protocol.ParameterValue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;

/** What earlier rounds of tasks have found, so that later ones need not find it again. */
record DistinctValueFilter(List<Finding> byAggregate) {
    static final DistinctValueFilter NOTHING = new DistinctValueFilter(List.of());

    private static final int BYTEA = 17;
    private static final int INT8_ARRAY = 1016;

    /** From this rank in every register, a mask alone drops so many hashes that a bitmap costs more than it saves. */
    private static final int MIN_RANK_MASKED = 3;

    /** What is known of one distinct aggregate. */
    interface Finding {
        /** A condition that drops the hashes that would add nothing. {@code bind} names a parameter. */
        String condition(DistinctAggregate.Sketched distinctAggregate, Function<ParameterValue, String> bind);
    }

    static DistinctValueFilter from(DistinctAccumulators counters) {
        return new DistinctValueFilter(counters.getCounters().stream()
                .map(counter -> finding((Sketch) counter))
                .toList());
    }

    /** The query without the rows that would add nothing. Appends the parameters that it takes. */
    DistinctAggregateQuery narrow(DistinctAggregateQuery query, List<ParameterValue> parameters) {
        List<String> conditions = new ArrayList<>();
        for (Finding finding : byAggregate) {
            conditions.add(finding.condition(
                    (DistinctAggregate.Sketched) query.distinctAggregates().get(conditions.size()), parameter -> {
                        parameters.add(parameter);
                        return "$" + parameters.size();
                    }));
        }
        return conditions.isEmpty() ? query : query.narrowed(conditions);
    }

    private static Finding finding(Sketch sketch) {
        return sketch.exactHashes().map(DistinctValueFilter::ofHashes).orElseGet(() -> ofRegisters(sketch));
    }

    private static Finding ofHashes(long[] hashes) {
        String array = Arrays.stream(hashes).mapToObj(Long::toString).collect(joining(",", "{", "}"));
        return (distinctAggregate, bind) ->
                SketchSql.isNotAmong(distinctAggregate, bind.apply(ParameterValue.text(INT8_ARRAY, array, US_ASCII)));
    }

    /** A cheap test drops most hashes, and an exact one the rest. */
    private static Finding ofRegisters(Sketch sketch) {
        ParameterValue ranks = ParameterValue.of(BYTEA, true, sketch.ranks());
        int lowest = sketch.lowestRank();
        ParameterValue bitmap =
                lowest < MIN_RANK_MASKED ? ParameterValue.of(BYTEA, true, sketch.createFilterBitmap()) : null;
        return (distinctAggregate, bind) -> (bitmap == null
                        ? SketchSql.exceedsRank(distinctAggregate, lowest)
                        : SketchSql.passesFilter(distinctAggregate, bind.apply(bitmap)))
                + " AND " + SketchSql.raisesRegister(distinctAggregate, bind.apply(ranks));
    }
}
