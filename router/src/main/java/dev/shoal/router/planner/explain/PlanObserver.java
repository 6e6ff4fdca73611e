package dev.shoal.router.planner.explain;

import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.SingleShardRoute;
import dev.shoal.router.plan.Step;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Adds what is known only when a plan runs. Each step is observed after the intermediate results that it reads. */
public interface PlanObserver {
    /** Whether the parameters leave only one shard group for a route. */
    boolean usesOneShardGroup(SingleShardRoute route);

    /** Whether the router can read the key of every row of an INSERT. */
    boolean canPartition(DmlStep.Values insert);

    /**
     * Returns lines about the tasks of a step.
     *
     * @param result what the step computes; null for the result of the statement, or of one of its parts
     */
    List<String> observeStep(Step step, @Nullable Intermediate result);

    /** Returns lines about the tasks of a write that has no other write inside it. */
    List<String> observeWrite(DmlStep write);
}
