package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.aggregate.AggregateSplitter;
import dev.shoal.router.planner.aggregate.OrderedSetCall;
import dev.shoal.router.planner.aggregate.PackedType;
import dev.shoal.router.planner.aggregate.PartialAggregate;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.SortKey;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.property.ColumnStatistics;
import dev.shoal.router.planner.property.RowEstimator;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.postgresql.core.Oid;

/**
 * Computes percentiles and modes from the number of rows that have each value, which running sums turn into positions. Valid for
 * values of any type but an array, beside aggregates that can be split. It pays if values repeat: a little, for those that the
 * router cannot sort, and otherwise a lot.
 */
final class ComputeOrderStatisticsFromCounts implements DistributionRule {
    private static final Set<Integer> TYPES_WITH_MINIMUM = Set.of(
            Oid.INT2,
            Oid.INT4,
            Oid.INT8,
            Oid.FLOAT4,
            Oid.FLOAT8,
            Oid.NUMERIC,
            Oid.DATE,
            Oid.TIMESTAMP,
            Oid.TIMESTAMPTZ,
            Oid.INTERVAL);

    private static final double MAX_DISTINCT_FRACTION = 0.25;

    /** A pair of value and count costs the coordinator about as much as a hundred packed values cost the router. */
    private static final double MAX_PAIRS_PER_PACKED_VALUE = 0.01;

    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Aggregate aggregate)
                || aggregate.sets() != null
                || !aggregate.expressions().stream().allMatch(Scalar.AggregateCall.class::isInstance)
                || aggregate.expressions().stream().noneMatch(call -> ((Scalar.AggregateCall) call).withinGroup())
                || aggregate.expressions().stream()
                        .anyMatch(call -> Scalars.contains(call, ComputeOrderStatisticsFromCounts::isUnsupported))
                || context.getPartitioning(aggregate.input()).isEmpty()) {
            return Optional.empty();
        }
        Map<Scalar, OrderedSetCall> calls = new LinkedHashMap<>();
        aggregate
                .expressions()
                .forEach(expression -> OrderedSetCall.match(expression, aggregate.input(), context.getTypes())
                        .ifPresent(call -> calls.put(expression, call)));
        return !calls.isEmpty() && isBeneficial(aggregate, calls.values(), context)
                ? rewrite(aggregate, calls, context)
                : Optional.empty();
    }

    private static boolean isUnsupported(Scalar node) {
        return node.traits().isVolatile()
                || (node instanceof Scalar.Compound compound && compound.form() == Scalar.Form.COLLATE);
    }

    private static boolean isBeneficial(Aggregate aggregate, Collection<OrderedSetCall> calls, RuleContext context) {
        Metadata metadata = context.getMetadata();
        Set<ColumnId> columns = Scalars.getColumns(
                calls.stream().map(call -> call.getOrder().expression()).toList());
        columns.addAll(aggregate.keys());
        if (calls.stream().anyMatch(call -> PackedType.find(call).isEmpty())) {
            return columns.stream()
                    .allMatch(column -> ColumnStatistics.getDistinctFraction(column, metadata)
                                    .orElse(0)
                            <= MAX_DISTINCT_FRACTION);
        }
        double pairCount = columns.stream()
                .mapToDouble(column ->
                        ColumnStatistics.getShardDistinctCount(column, metadata).orElse(Double.POSITIVE_INFINITY))
                .reduce(1, (product, count) -> product * count);
        return pairCount
                <= MAX_PAIRS_PER_PACKED_VALUE
                        * new RowEstimator(metadata, result -> Optional.empty()).estimateRows(aggregate.input());
    }

    private static Optional<Operator> rewrite(
            Aggregate aggregate, Map<Scalar, OrderedSetCall> calls, RuleContext context) {
        PartialAggregate partial = new PartialAggregate(aggregate.input());
        aggregate.keys().forEach(key -> partial.addKey(key.toScalar()));
        AggregateSplitter splitter = new AggregateSplitter(
                context.getMetadata(),
                context.getTypes(),
                partial,
                aggregate.expressions().stream()
                        .filter(call -> !calls.containsKey(call))
                        .map(Scalar.AggregateCall.class::cast)
                        .toList());
        Map<Scalar, Assignment> sums = new LinkedHashMap<>();
        List<Assignment> finalForms = new ArrayList<>();
        for (Assignment each : aggregate.aggregates()) {
            OrderedSetCall call = calls.get(each.expression());
            Optional<Scalar> finalForm = call == null
                    ? splitter.split((Scalar.AggregateCall) each.expression())
                    : Optional.of(new Counts(call, partial, aggregate.keys(), sums).createFinalForm());
            if (finalForm.isEmpty()) {
                return Optional.empty();
            }
            finalForms.add(new Assignment(each.column(), finalForm.get()));
        }
        Operator values = partial.createValues();
        return context.getPartitioning(values)
                .flatMap(partitioning -> context.merge(partial.createAggregate(context.plan(values), true)))
                .map(rows -> new Aggregate(
                        new Window(rows, List.copyOf(sums.values())), aggregate.keys(), null, finalForms));
    }

    /** The pairs of one call. A NULL, and a value that only filtered rows have, has the count 0. */
    private static final class Counts {
        private final OrderedSetCall call;
        private final List<ColumnId> keys;
        private final Map<Scalar, Assignment> sums;
        private final ColumnId value;
        private final ColumnId count;

        Counts(OrderedSetCall call, PartialAggregate partial, List<ColumnId> keys, Map<Scalar, Assignment> sums) {
            PartialAggregate.CallInput input = partial.forCall(call.call());
            this.call = call;
            this.keys = keys;
            this.sums = sums;
            this.value = partial.addKey(input.guard(call.getOrder().expression()));
            this.count = input.addPartial("count", value);
        }

        Scalar createFinalForm() {
            if (call.isMode()) {
                ColumnId frequency = addSum(Operators.concat(keys, List.of(value)), List.of());
                return Scalars.format(
                        "(array_agg({0} ORDER BY {1} DESC, {0}{2}) FILTER (WHERE {3} > 0))[1]",
                        value, frequency, call.getOrder().direction(), count);
            }
            ColumnId position = addSum(
                    keys, List.of(new SortKey(value.toScalar(), call.getOrder().direction())));
            ColumnId total = addSum(keys, List.of());
            return call.createFinalForm(() -> Scalars.createCall("max", total), fraction -> {
                Scalar index = Scalars.format("{0} * ({1} - 1)", fraction, total);
                return call.isContinuous()
                        ? call.interpolate(
                                selectFirst(Scalars.format("{0} > floor({1})", position, index)),
                                selectFirst(Scalars.format("{0} > ceil({1})", position, index)),
                                Scalars.format("max({0} - floor({0}))", index))
                        : selectFirst(Scalars.format("{0} >= ceil({1} * {2})", position, fraction, total));
            });
        }

        private Scalar selectFirst(Scalar condition) {
            return TYPES_WITH_MINIMUM.contains(call.type().baseTypeOid())
                    ? Scalars.format(
                            "{0}({1}) FILTER (WHERE {2} > 0 AND {3})",
                            call.getOrder().isDescending() ? "max" : "min", value, count, condition)
                    : Scalars.format(
                            "(array_agg({1} ORDER BY {1}{0}) FILTER (WHERE {2} > 0 AND {3}))[1]",
                            call.getOrder().direction(), value, count, condition);
        }

        private ColumnId addSum(List<ColumnId> partition, List<SortKey> order) {
            Scalar sum = new Scalar.WindowCall(
                    Scalars.create(
                            Scalar.Form.CALL, "sum", "sum(", Scalars.createCast(count.toScalar(), "float8"), ")"),
                    partition.stream().<Scalar>map(ColumnId::toScalar).toList(),
                    order,
                    null);
            return sums.computeIfAbsent(sum, key -> Assignment.create(order.isEmpty() ? "total" : "position", key))
                    .column();
        }
    }
}
