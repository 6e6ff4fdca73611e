package dev.shoal.router.planner.rule;

import dev.shoal.catalog.Colocation;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.property.Distribution;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Repartitions the branches of UNION, INTERSECT or EXCEPT by one column, so that the workers compare their rows in parallel. Valid
 * if equal values of that column hash alike in all branches. It pays if one branch is large.
 */
final class RepartitionSetOperation implements DistributionRule {
    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof SetOperation operation)
                || operation.isUnionAll()
                || operation.inputs().stream()
                        .anyMatch(branch -> context.getPartitioning(branch).isEmpty())) {
            return Optional.empty();
        }
        List<Integer> hashable = IntStream.range(0, operation.outputs().size())
                .filter(index -> operation.outputs().get(index).isPartitionable())
                .boxed()
                .toList();
        for (Operator branch : operation.inputs()) {
            Optional<ColumnId> key = Repartitioning.chooseKey(
                    branch, hashable.stream().map(branch.outputs()::get).toList(), false, context);
            if (key.isPresent()) {
                return repartition(
                        operation,
                        branch.outputs().indexOf(key.get()),
                        context.getPartitioning(branch).orElseThrow().colocation(),
                        context);
            }
        }
        return Optional.empty();
    }

    private static Optional<Operator> repartition(
            SetOperation operation, int keyIndex, Colocation colocation, RuleContext context) {
        List<Operator> branches = new ArrayList<>();
        boolean isChanged = false;
        for (Operator branch : operation.inputs()) {
            ColumnId key = branch.outputs().get(keyIndex);
            Distribution.Partitioned partitioning =
                    context.getPartitioning(branch).orElseThrow();
            Optional<Operator> moved = Optional.of(branch);
            if (!partitioning.isColocatedWith(colocation) || !partitioning.isGroupedBy(List.of(key))) {
                Operator rows = Project.select(context.plan(branch), branch.outputs());
                moved = Repartitioning.create(
                        canDropDuplicates(operation, branch)
                                ? new Distinct(new Exchange(rows, Exchange.Kind.SHARD_UNION, ""))
                                : rows,
                        key,
                        colocation,
                        context);
                isChanged = true;
            }
            if (moved.isEmpty()) {
                return Optional.empty();
            }
            branches.add(moved.get());
        }
        return isChanged
                ? Optional.of(new SetOperation(operation.kind(), operation.all(), branches, operation.outputs()))
                : Optional.empty();
    }

    /** A branch's own types may call values equal that differ after their conversion to the common types. */
    private static boolean canDropDuplicates(SetOperation operation, Operator branch) {
        return !operation.all()
                && IntStream.range(0, branch.outputs().size())
                        .allMatch(index -> branch.outputs()
                                .get(index)
                                .hasSameType(operation.outputs().get(index)));
    }
}
