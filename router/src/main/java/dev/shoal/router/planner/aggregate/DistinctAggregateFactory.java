package dev.shoal.router.planner.aggregate;

import dev.shoal.hll.Precision;
import dev.shoal.router.plan.distinct.DistinctAggregate;
import dev.shoal.router.planner.metadata.Metadata;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Chooses how shards describe the values of a {@code count(DISTINCT)}. */
public final class DistinctAggregateFactory {
    private final Metadata types;
    private final CanonicalForm canonical;

    /**
     * What is counted.
     *
     * @param fields SQL that needs no parentheses around it
     * @param types the OID of each field
     * @param row whether the fields are those of a row constructor, rather than one value
     */
    public record Argument(
            List<String> fields,
            List<Integer> types,
            boolean row,
            @Nullable String filter) {}

    public DistinctAggregateFactory(Metadata metadata) {
        this.types = metadata;
        this.canonical = new CanonicalForm(types);
    }

    /**
     * The distinct aggregates whose counts add up to the answer; none where only PostgreSQL can tell the values apart.
     *
     * @param precision null for an exact count
     */
    public List<DistinctAggregate> of(Argument argument, @Nullable Precision precision) {
        List<Optional<List<ValuePart>>> fields = new ArrayList<>();
        for (int i = 0; i < argument.fields.size(); i++) {
            fields.add(canonical.parts(argument.fields.get(i), types.getValueType(argument.types.get(i))));
        }
        return CanonicalForm.concat(fields)
                .map(parts -> argument.row
                        ? new CountedValue(parts, true, argument.filter)
                        : CountedValue.value(parts, argument.filter))
                .map(counted ->
                        precision == null ? counted.pack() : List.<DistinctAggregate>of(counted.sketch(precision)))
                .orElse(List.of());
    }
}
