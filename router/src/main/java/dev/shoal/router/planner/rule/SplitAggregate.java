package dev.shoal.router.planner.rule;

import dev.shoal.catalog.Column;
import dev.shoal.router.planner.aggregate.AggregateSplitter;
import dev.shoal.router.planner.aggregate.DistinctArguments;
import dev.shoal.router.planner.aggregate.DistinctCountBuilder;
import dev.shoal.router.planner.aggregate.OrderedSetCall;
import dev.shoal.router.planner.aggregate.PartialAggregate;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.Distribution;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Computes partial aggregates on the shards, and final ones on the coordinator. Valid if every aggregate can be split. The
 * shards group by the keys of all grouping sets at once, and the coordinator groups those rows as the query says.
 */
final class SplitAggregate implements DistributionRule {
    /** The most columns that a table can have, which a large intermediate result becomes. */
    private static final int MAX_COLUMN_COUNT = 1600;

    /** xid, cid and aclitem, which can be hashed but not sorted. */
    private static final Set<Integer> UNSORTABLE_TYPES = Set.of(28, 29, 1033);

    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Aggregate aggregate)) {
            return Optional.empty();
        }
        return context.getPartitioning(aggregate.input())
                .flatMap(partitioning -> new Split(aggregate, partitioning, context).apply());
    }

    private static final class Split {
        private final Aggregate aggregate;
        private final Distribution.Partitioned partitioning;
        private final RuleContext context;
        private final PartialAggregate partial;
        private final DistinctCountBuilder distinctCounts;
        private final Map<ColumnId, Scalar.AggregateCall> calls = new LinkedHashMap<>();
        private final Map<ColumnId, Scalar> finalForms = new HashMap<>();

        Split(Aggregate aggregate, Distribution.Partitioned partitioning, RuleContext context) {
            this.aggregate = aggregate;
            this.partitioning = partitioning;
            this.context = context;
            this.partial = new PartialAggregate(aggregate.input());
            this.distinctCounts = new DistinctCountBuilder(
                    context.getMetadata(), context.getTypes(), context.getSteps(), aggregate, partial);
        }

        Optional<Operator> apply() {
            for (Assignment assignment : aggregate.aggregates()) {
                if (assignment.expression() instanceof Scalar.AggregateCall call) {
                    calls.put(assignment.column(), call);
                } else if (assignment.expression() instanceof Scalar.Compound call
                        && !call.name().equals("grouping")) {
                    return decline(call.name() + "() needs all rows of a group");
                }
            }
            if (overridesCollation()) {
                return decline("a COLLATE clause would not override a column's collation in the final aggregate");
            }
            if (aggregate.sets() != null && hasUnsortableKey()) {
                return decline("the keys of all grouping sets may be neither sortable nor hashable together");
            }
            // One partial row for each task pays where there are groups, distinct values or geometries to merge.
            boolean perTask = !aggregate.keys().isEmpty()
                    || calls.values().stream()
                            .anyMatch(call -> call.distinct()
                                    || call.withinGroup()
                                    || call.getSimpleName().equals("st_union"));
            aggregate.keys().forEach(key -> partial.addKey(key.toScalar()));
            calls.entrySet()
                    .removeIf(entry -> isDistinctCount(entry.getValue())
                            && !countsPartitionKey(entry.getValue())
                            && distinctCounts.accept(entry.getKey(), entry.getValue()));
            calls.entrySet().removeIf(entry -> splitOrderedSetCall(entry.getKey(), entry.getValue()));
            boolean hasDistinct = calls.values().stream().anyMatch(Scalar.AggregateCall::distinct);
            boolean countsAddUp = calls.values().stream()
                    .filter(Scalar.AggregateCall::distinct)
                    .allMatch(this::countsPartitionKey);
            Optional<String> unsplittable = splitCalls(countsAddUp);
            if (unsplittable.isPresent()) {
                return decline(unsplittable.get() + "() needs all rows of a group");
            }
            finalForms.putAll(distinctCounts.isEmpty() ? Map.of() : distinctCounts.split());
            return createPartialRows(perTask, !(hasDistinct && countsAddUp))
                    .map(rows ->
                            distinctCounts.projectFinishedGroups(rows).orElseGet(() -> createFinalAggregate(rows)));
        }

        /** Returns whether the router computes {@code call} from the sorted values. */
        private boolean splitOrderedSetCall(ColumnId result, Scalar.AggregateCall call) {
            if (aggregate.sets() == null) {
                OrderedSetCall.match(call, aggregate.input(), context.getTypes())
                        .flatMap(distinctCounts.getOrderStatistics()::split)
                        .ifPresent(finalForm -> finalForms.put(result, finalForm));
            }
            return finalForms.containsKey(result);
        }

        /** Returns the name of an aggregate that cannot be split, if there is one. */
        private Optional<String> splitCalls(boolean countsAddUp) {
            AggregateSplitter splitter = new AggregateSplitter(
                    context.getMetadata(),
                    context.getTypes(),
                    partial,
                    calls.values().stream().filter(call -> !call.distinct()).toList());
            for (Map.Entry<ColumnId, Scalar.AggregateCall> entry : calls.entrySet()) {
                Scalar.AggregateCall call = entry.getValue();
                Optional<Scalar> finalForm = !call.distinct()
                        ? splitter.split(call)
                        : Optional.of(
                                countsAddUp
                                        ? DistinctArguments.sumShardCounts(call, partial)
                                        : DistinctArguments.groupByArguments(call, partial));
                if (finalForm.isEmpty()) {
                    return Optional.of(call.getSimpleName());
                }
                finalForms.put(entry.getKey(), finalForm.get());
            }
            return Optional.empty();
        }

        private Optional<Operator> createPartialRows(boolean perTask, boolean divisible) {
            Operator values = partial.createValues();
            if (partial.getKeys().size() + partial.getPartials().size() > MAX_COLUMN_COUNT) {
                return decline("the partial aggregates would have more than " + MAX_COLUMN_COUNT + " columns");
            } else if (context.getPartitioning(values).isEmpty()) {
                return decline("the shards cannot evaluate the argument of an aggregate");
            }
            Operator planned = context.plan(values);
            Aggregate partials = partial.createAggregate(planned, perTask);
            Optional<Operator> rows = repartition(partials).or(() -> context.merge(partials));
            return rows.isEmpty() || distinctCounts.isEmpty()
                    ? rows
                    : Optional.of(distinctCounts.build(
                            planned,
                            divisible,
                            context.getProperties()
                                    .getEffects(aggregate.input())
                                    .isRepeatable()));
        }

        /** With many groups the workers compute the final aggregates, provided that those call only PostgreSQL's own functions. */
        private Optional<Operator> repartition(Aggregate partials) {
            boolean isPortable = distinctCounts.isEmpty()
                    && calls.values().stream()
                            .allMatch(call -> AggregateSplitter.isBuiltInName(context.getMetadata(), call));
            return Repartitioning.chooseKey(
                            aggregate.input(), isPortable ? aggregate.getCommonKeys() : List.of(), true, context)
                    .flatMap(key -> Repartitioning.create(partials, key, partitioning.colocation(), context));
        }

        private Operator createFinalAggregate(Operator partialRows) {
            return new Aggregate(
                    partialRows,
                    aggregate.keys(),
                    aggregate.sets(),
                    aggregate.aggregates().stream()
                            .map(each -> new Assignment(
                                    each.column(), finalForms.getOrDefault(each.column(), each.expression())))
                            .toList());
        }

        private Optional<Operator> decline(String reason) {
            context.noteReason(aggregate, reason);
            return Optional.empty();
        }

        private boolean isDistinctCount(Scalar.AggregateCall call) {
            return call.distinct()
                    && call.getSimpleName().equals("count")
                    && AggregateSplitter.isBuiltInName(context.getMetadata(), call);
        }

        /** No two shards share a value of a partition key, but two groups that a grouping set unites may. */
        private boolean countsPartitionKey(Scalar.AggregateCall call) {
            ColumnId counted = call.arguments().isEmpty()
                    ? null
                    : Scalars.getHashedColumn(call.arguments().getFirst());
            return isDistinctCount(call)
                    && aggregate.sets() == null
                    && counted != null
                    && partitioning.keys().contains(counted);
        }

        private boolean hasUnsortableKey() {
            return aggregate.keys().stream()
                    .flatMap(key -> key.getDeclaration().stream())
                    .anyMatch(declaration -> UNSORTABLE_TYPES.contains(declaration.baseTypeOid()));
        }

        private boolean overridesCollation() {
            Predicate<Scalar> isCollate =
                    node -> node instanceof Scalar.Compound compound && compound.form() == Scalar.Form.COLLATE;
            return aggregate.expressions().stream().anyMatch(expression -> Scalars.contains(expression, isCollate))
                    && aggregate.input().outputs().stream()
                            .anyMatch(column -> column.getDeclaration()
                                    .map(Column::collation)
                                    .isPresent());
        }
    }
}
