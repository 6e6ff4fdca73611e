package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.property.Distribution;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Repartitions the input of a window by a key of every PARTITION BY, so that the workers sort it in parallel. Always valid. It
 * pays for a large input with many partitions.
 */
final class RepartitionWindow implements DistributionRule {
    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Window window)
                || !window.expressions().stream().allMatch(PropertyDeriver::isShippable)) {
            return Optional.empty();
        }
        Distribution.Partitioned partitioning =
                context.getPartitioning(window.input()).orElse(null);
        List<Scalar> common =
                new ArrayList<>(getPartitionKeys(window.expressions().getFirst()));
        window.expressions().forEach(call -> common.retainAll(getPartitionKeys(call)));
        if (partitioning == null || partitioning.isGroupedBy(Scalars.getHashedColumns(common))) {
            return Optional.empty();
        }
        Map<Scalar, Assignment> computed = new LinkedHashMap<>();
        common.stream()
                .filter(key -> Scalars.getHashedColumn(key) == null
                        && !Scalars.hasSubquery(key)
                        && !context.getProperties().isVolatile(key))
                .forEach(key -> computed.put(key, Assignment.create("key", key)));
        Operator input = Project.extend(window.input(), List.copyOf(computed.values()));
        List<ColumnId> candidates = Operators.concat(
                Scalars.getHashedColumns(common), Assignment.getColumns(List.copyOf(computed.values())));
        return Repartitioning.chooseKey(input, candidates, false, context)
                .flatMap(key -> Repartitioning.create(context.plan(input), key, partitioning.colocation(), context))
                .map(rows -> window.withInput(rows)
                        .mapExpressions(call -> replacePartitionKeys((Scalar.WindowCall) call, computed)));
    }

    private static List<Scalar> getPartitionKeys(Scalar call) {
        return ((Scalar.WindowCall) call).partition();
    }

    private static Scalar replacePartitionKeys(Scalar.WindowCall call, Map<Scalar, Assignment> computed) {
        List<Scalar> keys = call.partition().stream()
                .map(key ->
                        computed.containsKey(key) ? computed.get(key).column().toScalar() : key)
                .toList();
        return new Scalar.WindowCall(call.function(), keys, call.order(), call.frame());
    }
}
