package dev.shoal.router.executor;

import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.RowSink;

/** Runs the steps whose executors are built on {@link StepExecutor}: distinct counts and row locks. */
public interface CompositeStepExecutor {
    /** Sends the step's rows to {@code sink}, and returns the command tag. */
    String run(Step step, StepExecutor executor, short[] formats, RowSink sink);
}
