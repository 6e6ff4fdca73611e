package dev.shoal.router.planner;

import dev.shoal.router.plan.Plan;
import dev.shoal.router.planner.explain.PlanObserver;
import dev.shoal.router.planner.explain.PlanPrinter;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.metadata.Metadata;
import java.util.List;

/** A plan, with the operators that its steps were made from. */
public record PlannedStatement(Plan plan, StepBuilder steps, Metadata metadata) {
    /** See {@link PlanPrinter}. */
    public List<String> print(PlanObserver observer, boolean verbose, boolean showsEstimates) {
        return new PlanPrinter(steps, metadata, observer, verbose, showsEstimates).print(plan);
    }
}
