package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.Operator;
import java.util.List;
import java.util.Optional;

/** A rewrite of a self-contained operator that the shards cannot evaluate as it stands. Its comment states when it is valid. */
public interface DistributionRule {
    /** The rules in the order in which they are tried. If none applies, the coordinator evaluates the operator. */
    List<DistributionRule> ALL = List.of(
            new MaterializeCte(),
            new DecorrelateSubquery(),
            new PushTopNPerGroupToShards(),
            new SplitFilter(),
            new RepartitionForSubquery(),
            new SeekToOffset(),
            new PushLimitToShards(),
            new SplitDistinct(),
            new RepartitionWindow(),
            new CountDistinctRows(),
            new ComputeModeByRanking(),
            new ComputeOrderStatisticsFromCounts(),
            new SplitAggregate(),
            new PushDistinctCountThroughOuterJoin(),
            new AggregateMatchedRows(),
            new PushAggregateThroughOuterJoin(),
            new RepartitionAggregate(),
            new RepartitionSetOperation());

    /**
     * Returns an equivalent tree with at least the same output columns, which is planned in its turn; or nothing. Whatever is
     * below an {@link Exchange} in it must be planned already.
     */
    Optional<Operator> apply(Operator operator, RuleContext context);
}
