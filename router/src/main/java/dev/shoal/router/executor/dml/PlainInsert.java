package dev.shoal.router.executor.dml;

import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** An INSERT ... VALUES with its parameters, which stores all its rows or fails, and returns none. */
public record PlainInsert(DmlStep.Values values, List<ParameterValue> parameters) {
    /** Null for any other plan. */
    public static @Nullable PlainInsert of(Plan plan, List<ParameterValue> parameters) {
        return plan instanceof Plan.Write write
                        && write.step() instanceof DmlStep.Values values
                        && values.tail().parts().isEmpty()
                        && !values.target().table().traits().hasTriggers()
                ? new PlainInsert(values, parameters)
                : null;
    }

    public String tag() {
        return "INSERT 0 " + values.rows().size();
    }

    public long bytes() {
        return ParameterValue.totalSize(parameters);
    }

    /** Runs them as one statement, in order on each worker. False, with nothing done, if only a server can read some key. */
    public static boolean runAll(List<PlainInsert> inserts, Execution execution) {
        Set<Long> tableOids = inserts.stream()
                .map(insert -> insert.values.target().table().oid())
                .collect(Collectors.toSet());
        if (execution.statement().getCatalog().getGlobalConstraints().hasImmediateForeignKeyAmong(tableOids)) {
            // The keys are checked after the last statement, when a row may find a parent that was inserted after it.
            return false;
        }
        List<Task> tasks = new ArrayList<>();
        for (PlainInsert insert : inserts) {
            try (StepExecutor steps = new StepExecutor(execution, insert.parameters)) {
                PartitionedValues partitioned =
                        PartitionedValues.of(insert.values, steps, false).orElse(null);
                if (partitioned == null) {
                    return false;
                }
                List<ShardGroup> groups = partitioned.groups();
                for (ShardGroup group : groups) {
                    tasks.add(
                            groups.size() == 1
                                    ? steps.task(insert.values.whole(), group, FormatCodes.TEXT, RowSink.DISCARD)
                                    : steps.task(
                                            partitioned.buildStatement(group),
                                            group,
                                            FormatCodes.TEXT,
                                            RowSink.DISCARD));
                }
            }
        }
        execution.tasks().runAtLatestSnapshot(tasks, AccessMode.WRITE);
        return true;
    }
}
