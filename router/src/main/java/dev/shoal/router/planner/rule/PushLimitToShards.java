package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.LockRows;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.property.Distribution;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;

/**
 * Has each shard return only its first rows, counting those that OFFSET skips: the first rows overall are among them. Valid if
 * the limit and the offset are the same on every node. An invalid offset fails on the coordinator.
 */
final class PushLimitToShards implements DistributionRule {
    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Limit limit)
                || limit.count() == null
                || !limit.expressions().stream()
                        .allMatch(expression -> isSameOnEveryNode(expression, context.getProperties()))) {
            return Optional.empty();
        }
        Deque<Operator.Unary> repeated = new ArrayDeque<>();
        Operator input = limit.input() instanceof LockRows lock ? lock.input() : limit.input();
        if (input instanceof Sort sort) {
            repeated.push(sort);
            input = sort.input();
        }
        if (input instanceof Distinct distinct
                && context.getPartitioning(distinct).isEmpty()) {
            repeated.push(distinct);
            input = distinct.input();
        }
        if (context.getPartitioning(input).isEmpty()) {
            return Optional.empty();
        }
        Operator onShards = reapply(repeated, Project.select(context.plan(input), input.outputs()));
        return context.merge(new Limit(onShards, limit.getCountWithOffset(), null, limit.withTies()))
                .map(rows -> limit.withInput(reapply(repeated, rows)));
    }

    private static boolean isSameOnEveryNode(Scalar expression, PropertyDeriver properties) {
        Operator value = new Values(List.of(List.of(expression)), List.of(ColumnId.createUntyped("")));
        return !properties.readsShards(value) && properties.getDistribution(value) instanceof Distribution.Replicated;
    }

    private static Operator reapply(Deque<Operator.Unary> operators, Operator input) {
        Operator result = input;
        for (Operator.Unary operator : operators) {
            result = operator.withInput(result);
        }
        return result;
    }
}
