package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.aggregate.AggregateSplitter;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.Keys;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Counts the rows of a DISTINCT or GROUP BY subquery with the operator of {@code count(DISTINCT)}, which sends packed values in
 * place of rows. Valid if the only aggregate is {@code count(*)}, and its keys are among the compared columns.
 */
final class CountDistinctRows implements DistributionRule {
    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Aggregate aggregate)
                || aggregate.sets() != null
                || aggregate.aggregates().size() != 1
                || !isCountOfRows(aggregate.expressions().getFirst(), context.getMetadata())) {
            return Optional.empty();
        }
        List<ColumnId> counted = new ArrayList<>(getComparedColumns(aggregate.input()));
        if (!counted.containsAll(aggregate.keys()) || aggregate.keys().containsAll(counted)) {
            return Optional.empty();
        }
        Operator rows = aggregate.input().inputs().getFirst();
        counted.removeAll(aggregate.keys());
        boolean isPackable =
                context
                        .getTypes()
                        .getTypesOf(
                                counted.stream().<Scalar>map(ColumnId::toScalar).toList(), rows)
                        .stream()
                        .allMatch(type ->
                                ColumnId.createTyped("", type.declaration()).isPartitionable());
        return isPackable && context.getPartitioning(rows).isPresent()
                ? Optional.of(countDistinct(
                        rows,
                        aggregate.keys(),
                        counted,
                        aggregate.aggregates().getFirst().column()))
                : Optional.empty();
    }

    private static boolean isCountOfRows(Scalar aggregate, Metadata metadata) {
        return aggregate instanceof Scalar.AggregateCall call
                && call.getSimpleName().equals("count")
                && AggregateSplitter.isBuiltInName(metadata, call)
                && !call.distinct()
                && (call.operands().isEmpty() || call.operands().equals(List.of(Scalars.createInteger(1))));
    }

    private static List<ColumnId> getComparedColumns(Operator operator) {
        return switch (operator) {
            case Distinct distinct -> distinct.getComparedColumns();
            case Aggregate groups
            when groups.sets() == null && groups.aggregates().isEmpty() -> groups.keys();
            default -> List.of();
        };
    }

    /** One value packs more tightly than a row of one field, but its NULL has to be counted separately. */
    private static Operator countDistinct(Operator rows, List<ColumnId> keys, List<ColumnId> counted, ColumnId result) {
        ColumnId first = counted.getFirst();
        Scalar argument =
                counted.size() == 1 ? first.toScalar() : Scalars.create(Scalar.Form.ROW, "", "ROW(", counted, ")");
        Scalar count = Scalar.AggregateCall.createExactDistinctCount(argument);
        if (counted.size() > 1 || Keys.isNotNull(rows, first)) {
            return new Aggregate(rows, keys, null, List.of(new Assignment(result, count)));
        }
        Assignment values = Assignment.create("count", count);
        Assignment hasNull =
                Assignment.create("bool_or", new Scalar.AggregateCall("bool_or", Scalars.concat(first, " IS NULL")));
        return Project.extend(
                new Aggregate(rows, keys, null, List.of(values, hasNull)),
                List.of(new Assignment(
                        result, Scalars.format("{0} + ({1} IS TRUE)::int", values.column(), hasNull.column()))));
    }
}
