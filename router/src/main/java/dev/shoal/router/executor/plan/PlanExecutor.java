package dev.shoal.router.executor.plan;

import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.distinct.DistinctCountExecutor;
import dev.shoal.router.executor.dml.DmlExecutor;
import dev.shoal.router.executor.lock.LockRowsExecutor;
import dev.shoal.router.executor.lock.MovedRowCheck;
import dev.shoal.router.executor.merge.SortedMergeExecutor;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import java.util.List;

/** Runs a plan. */
public final class PlanExecutor {
    private PlanExecutor() {}

    /** Sends the rows to {@code sink} in the given formats, and returns the command tag. */
    public static String execute(
            Plan plan, List<ParameterValue> parameters, short[] formats, Execution execution, RowSink sink) {
        while (true) {
            try (StepExecutor runner = createStepExecutor(execution, parameters)) {
                runner.enableLookups(plan);
                String commandTag =
                        switch (plan) {
                            case Plan.Read read -> runner.runWhole(read.step(), formats, sink);
                            case Plan.Write write -> new DmlExecutor(execution, runner).execute(write, formats, sink);
                        };
                if (runner.areLookupsStillValid(plan, commandTag)) {
                    return commandTag;
                }
            }
            execution.statement().checkCancelled();
        }
    }

    /** Creates an executor of every kind of step. */
    public static StepExecutor createStepExecutor(Execution execution, List<ParameterValue> parameters) {
        return new StepExecutor(execution, parameters, (step, executor, formats, sink) -> switch (step) {
            case Step.CountDistinct counts ->
                "SELECT "
                        + new DistinctCountExecutor(counts, executor, execution)
                                .run(sink)
                                .rows();
            case Step.MergeSorted sorted -> new SortedMergeExecutor(sorted, executor, execution).run(formats, sink);
            case Step.LockRows lock -> new LockRowsExecutor(lock.locking(), execution, executor).run(formats, sink);
            case Step.OnShards locking -> {
                List<String> tags = new MovedRowCheck(
                                execution.statement(), execution.tasks(), execution.transaction(), locking.body())
                        .runTasks(executor.tasks(locking, formats, sink));
                yield "SELECT " + tags.stream().mapToLong(CommandTag::rows).sum();
            }
            default -> executor.run(step, formats, sink);
        });
    }
}
