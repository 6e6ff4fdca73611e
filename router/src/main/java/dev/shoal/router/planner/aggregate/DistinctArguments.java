package dev.shoal.router.planner.aggregate;

import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.SortKey;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Splits DISTINCT aggregates that PostgreSQL evaluates itself. */
public final class DistinctArguments {
    private DistinctArguments() {}

    /** For a column whose values no two shards share, the shards' distinct counts add up. */
    public static Scalar sumShardCounts(Scalar.AggregateCall call, PartialAggregate partial) {
        PartialAggregate.CallInput input = partial.forCall(call);
        return AggregateSplitter.sumCounts(
                input.addPartial("count", Scalars.create(Scalar.Form.SYNTAX, "", "DISTINCT ", input.getArgument(0))));
    }

    /** A DISTINCT aggregate ignores duplicates, so it can run over the partial rows once its arguments are keys of those. */
    public static Scalar groupByArguments(Scalar.AggregateCall call, PartialAggregate partial) {
        PartialAggregate.CallInput input = partial.forCall(call);
        Map<Scalar, Scalar> keys = new HashMap<>();
        UnaryOperator<Scalar> toKeys = argument -> Scalars.replace(argument, node -> {
            if (node instanceof Scalar.Constant || CountedArgument.isRow(node)) {
                return null;
            }
            return keys.computeIfAbsent(
                    node, value -> partial.addKey(input.guard(value)).toScalar());
        });
        ColumnId condition = input.getCondition();
        return new Scalar.AggregateCall(
                call.name(),
                true,
                call.arguments().stream().map(toKeys).toList(),
                SortKey.mapAll(call.order(), toKeys),
                false,
                condition == null ? null : partial.addKey(condition.toScalar()).toScalar(),
                List.of(),
                call.traits());
    }
}
