package dev.shoal.router.planner.aggregate;

import dev.shoal.catalog.Column;
import dev.shoal.router.plan.Step;
import dev.shoal.router.plan.distinct.DistinctAggregate;
import dev.shoal.router.plan.distinct.OrderStatistic;
import dev.shoal.router.plan.distinct.OrderStatistic.Kind;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Declarations;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.SortKey;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Collects the values that the shards send to the router for sorting, and the statistics that the router selects from them. */
public final class OrderStatisticsBuilder {
    private final PartialAggregate partial;

    /** Each key has no statistics yet. */
    private final Map<DistinctAggregate.Ordered, Map<OrderStatistic, ColumnId>> columns = new LinkedHashMap<>();

    private final List<Scalar> fractions = new ArrayList<>();

    /** The final forms of {@link OrderStatistic.Kind#VALUE_AT_OFFSET} and {@link OrderStatistic.Kind#COUNT_BEFORE_OFFSET}. */
    public record Boundary(Scalar value, Scalar precedingCount) {}

    OrderStatisticsBuilder(PartialAggregate partial) {
        this.partial = partial;
    }

    /** Returns the final form of a call; empty if the router cannot sort its values. */
    public Optional<Scalar> split(OrderedSetCall call) {
        return PackedType.find(call).map(type -> {
            PartialAggregate.CallInput input = partial.forCall(call.call());
            ColumnId condition = input.getCondition();
            DistinctAggregate.Ordered values = createValues(
                    encode(type, input.guard(call.getOrder().expression())),
                    condition == null ? null : partial.getValueName(condition),
                    type,
                    call.getOrder());
            return call.isMode()
                    ? select(values, Kind.MODE, 0, type)
                    : call.createFinalForm(
                            () -> select(values, Kind.COUNT, 0, PackedType.INT8),
                            fraction -> selectPercentile(call, values, addFraction(fraction), type));
        });
    }

    /** Finds the key of the row at {@code offset}. NULLs that come first count as the first value, and others are ignored. */
    public Boundary selectBoundary(SortKey key, PackedType type, long offset) {
        // Adding 0 turns -0 into 0, which it equals.
        String bytes =
                encode(type, type.isFloat() ? Scalars.format("{0} + 0::float8", key.expression()) : key.expression());
        DistinctAggregate.Ordered values = createValues(
                key.hasNullsFirst() ? "coalesce(" + bytes + ", " + type.getFirstBytes(key.isDescending()) + ")" : bytes,
                null,
                type,
                key);
        return new Boundary(
                select(values, Kind.VALUE_AT_OFFSET, offset, type),
                Scalars.format("coalesce({0}, 0)", select(values, Kind.COUNT_BEFORE_OFFSET, offset, PackedType.INT8)));
    }

    List<DistinctAggregate> getAggregates() {
        return columns.entrySet().stream()
                .<DistinctAggregate>map(entry -> new DistinctAggregate.Ordered(
                        entry.getKey().values(),
                        entry.getKey().isFloat(),
                        entry.getKey().isDescending(),
                        List.copyOf(entry.getValue().keySet())))
                .toList();
    }

    /** Returns a column, with its declaration, for each statistic of each of {@link #getAggregates}. */
    List<ColumnId> getColumns() {
        return columns.values().stream()
                .flatMap(statistics -> statistics.values().stream())
                .toList();
    }

    Step.@Nullable OnCoordinator createFractionsQuery() {
        return fractions.isEmpty()
                ? null
                : new Step.OnCoordinator(
                        new SqlGenerator(SqlGenerator.Site.COORDINATOR)
                                .generateExpression(Scalars.concat("SELECT ", fractions), Map.of()),
                        false,
                        false);
    }

    private String encode(PackedType type, Scalar value) {
        return type.encoding().formatted(partial.getValueName(partial.addValue(value)));
    }

    private static DistinctAggregate.Ordered createValues(
            String bytes, @Nullable String filter, PackedType type, SortKey order) {
        return new DistinctAggregate.Ordered(
                new DistinctAggregate.Packed(type.getPacking(), bytes, filter),
                type.isFloat(),
                order.isDescending(),
                List.of());
    }

    private int addFraction(Scalar fraction) {
        if (!fractions.contains(fraction)) {
            fractions.add(fraction);
        }
        return fractions.indexOf(fraction);
    }

    private Scalar selectPercentile(
            OrderedSetCall call, DistinctAggregate.Ordered values, int fractionIndex, PackedType type) {
        return call.isContinuous()
                ? call.interpolate(
                        select(values, Kind.LOWER_NEIGHBOR, fractionIndex, type),
                        select(values, Kind.UPPER_NEIGHBOR, fractionIndex, type),
                        select(values, Kind.PROPORTION, fractionIndex, PackedType.FLOAT8))
                : select(values, Kind.DISCRETE_PERCENTILE, fractionIndex, type);
    }

    /** A group's partial rows hold either its statistic or NULL. */
    private Scalar select(DistinctAggregate.Ordered values, Kind kind, long argument, PackedType type) {
        String name = kind.name().toLowerCase(Locale.ROOT);
        String carrier = "pg_catalog." + type.carrier();
        ColumnId column = columns.computeIfAbsent(values, key -> new LinkedHashMap<>())
                .computeIfAbsent(
                        new OrderStatistic(kind, argument),
                        key -> ColumnId.createTyped(
                                name,
                                Declarations.create(
                                        name, carrier, carrier, type.carrierOid(), Column.TypeKind.SCALAR, null)));
        return Scalars.format(type.decoding(), Scalars.createCall("max", column));
    }
}
