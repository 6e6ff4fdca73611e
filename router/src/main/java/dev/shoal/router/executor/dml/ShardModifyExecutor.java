package dev.shoal.router.executor.dml;

import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.lock.MovedRowCheck;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.KeyChange;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import java.util.List;
import java.util.function.Function;

/** Runs one writing statement on each of some shards. */
record ShardModifyExecutor(Execution execution, StepExecutor steps) {
    /** Returns how many rows they changed. */
    long run(
            DmlStep.Target target,
            List<ShardGroup> groups,
            Function<ShardGroup, SqlTemplate> statements,
            short[] formats,
            Function<ShardGroup, RowSink> sinks) {
        MovedRowCheck movedRows = new MovedRowCheck(
                execution.statement(), execution.tasks(), execution.transaction(), List.of(target.table()));
        Function<List<Task>, List<String>> taskRunner = tasks -> {
            if (target.rowSearch() == null || groups.size() == 1) {
                return execution.tasks().run(tasks, AccessMode.WRITE);
            }
            List<String> tags = movedRows.runAndCollect(tasks);
            movedRows.checkCollected(target.rowSearch().matchingHashes(), groups, steps);
            return tags;
        };
        KeyChange keyChange = target.keyChange();
        if (keyChange == null || !mayMoveRows(target, groups)) {
            return sumRowCounts(taskRunner.apply(groups.stream()
                    .map(group -> steps.task(statements.apply(group), group, formats, sinks.apply(group)))
                    .toList()));
        }
        try (RowMovement moves = new RowMovement(target, keyChange, execution.statement(), execution.tasks(), steps)) {
            List<Task> tasks = groups.stream()
                    .map(group -> moves.buildTask(statements.apply(group), group, formats, sinks.apply(group)))
                    .toList();
            return sumRowCounts(moves.run(tasks, groups, taskRunner));
        }
    }

    /** ORMs set the key to the value that they searched by, which moves nothing. */
    boolean mayMoveRows(DmlStep.Target target, List<ShardGroup> groups) {
        KeyChange change = target.keyChange();
        return change != null
                && (change.newGroup() == null
                        || groups.size() > 1
                        || !groups.getFirst()
                                .equals(steps.knownGroup(target.table().colocation(), change.newGroup())));
    }

    private static long sumRowCounts(List<String> tags) {
        return tags.stream().mapToLong(CommandTag::rows).sum();
    }
}
