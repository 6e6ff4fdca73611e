package dev.shoal.router.executor;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.task.PageCosts;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.executor.task.TaskScheduler;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Runs a step that reads shards and locks no rows, in the way that its {@link ShardReadProfile} suggests. */
record ShardReadRunner(
        Step.OnShards step, StepExecutor executor, TaskScheduler scheduler, List<ParameterValue> parameters) {
    /** Up to this many selected groups get a task each, which recurs whichever groups come together. */
    private static final int MAX_SEPARATE_GROUP_COUNT = 32;

    /** Returns the command tags of the tasks. */
    List<String> run(short[] formats, RowSink sink) {
        return run(formats, sink, UnaryOperator.identity());
    }

    /** @param adapter replaces the tasks before they run */
    List<String> run(short[] formats, RowSink sink, UnaryOperator<List<Task>> adapter) {
        if (step.head().hasIntermediates()
                || step.body().hasIntermediates()
                || step.tail().hasIntermediates()) {
            return scheduler.run(adapter.apply(executor.tasks(step, formats, sink)), AccessMode.READ);
        }
        ShardReadProfile profile = ShardReadProfile.get(step);
        boolean isShort = profile.isShort();
        List<Task> tasks = adapter.apply(
                isShort ? buildPreparedTasks(profile.sqlCache, formats, sink) : executor.tasks(step, formats, sink));
        return profile.measure(() -> isShort ? scheduler.runShortRead(tasks) : scheduler.run(tasks, AccessMode.READ));
    }

    private List<Task> buildPreparedTasks(TaskSqlCache sqlCache, short[] formats, RowSink sink) {
        step.intermediates().forEach(executor::fill);
        List<ShardGroup> groups = executor.groups(step.colocation(), step.pruning());
        boolean readsAllGroups = groups.size() == step.colocation().groups().size();
        List<Task> tasks = new ArrayList<>();
        if (step.shardsApart() || (!readsAllGroups && groups.size() <= MAX_SEPARATE_GROUP_COUNT)) {
            groups.forEach(group -> tasks.add(buildTask(List.of(group), sqlCache, formats, sink)));
            return tasks;
        }
        Map<Node, List<ShardGroup>> groupsByNode = new LinkedHashMap<>();
        groups.forEach(group -> groupsByNode
                .computeIfAbsent(group.node(), node -> new ArrayList<>())
                .add(group));
        for (List<ShardGroup> nodeGroups : groupsByNode.values()) {
            for (int start = 0; start < nodeGroups.size(); start += StepExecutor.MAX_SHARDS_PER_TASK) {
                List<ShardGroup> batch = nodeGroups.subList(
                        start, Math.min(start + StepExecutor.MAX_SHARDS_PER_TASK, nodeGroups.size()));
                tasks.add(buildTask(batch, readsAllGroups ? sqlCache : null, formats, sink));
            }
        }
        return tasks;
    }

    /** @param sqlCache null if {@code batch} is unlikely to recur */
    private Task buildTask(List<ShardGroup> batch, @Nullable TaskSqlCache sqlCache, short[] formats, RowSink sink) {
        ShardGroup first = batch.getFirst();
        ShardGroup onlyGroup = batch.size() == 1 ? first : null;
        TaskSqlCache.Entry cached = sqlCache == null ? null : sqlCache.find(batch);
        if (cached != null) {
            PageCosts costs = step.joined().isEmpty()
                    ? null
                    : executor.bind().joining(step.joined(), first).costs();
            return new Task(
                    first.node(),
                    cached.sql(),
                    cached.selectParameters(parameters),
                    formats,
                    sink,
                    true,
                    costs,
                    onlyGroup);
        }
        BoundSql sql = executor.sql(step, batch);
        if (sqlCache != null) {
            sqlCache.add(batch, sql);
        }
        return new Task(
                first.node(),
                sql.text(),
                sql.parameters(),
                formats,
                sink,
                sqlCache != null && sql.mayRecur(),
                sql.costs(),
                onlyGroup);
    }
}
