package dev.shoal.router.executor.task;

import dev.shoal.catalog.Node;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Supplier;

/** The tasks of one call, by worker in node order, with the queues that they are put on and their command tags. */
final class TaskRound {
    /** More tasks than this, or any that covers several shards, may return much. */
    private static final int MAX_SMALL_TASK_COUNT = 32;

    final Map<Node, List<Task>> tasksByNode = new TreeMap<>(Comparator.comparingInt(Node::id));
    final List<TaskQueue> queues = new ArrayList<>();

    /** Whether the same tasks have lately finished within milliseconds. */
    final boolean isShort;

    private final List<Task> tasks;

    /** For each worker, in the order of its tasks. */
    private final Map<Node, List<Supplier<String>>> tagsByNode = new HashMap<>();

    TaskRound(List<Task> tasks) {
        this(tasks, false);
    }

    TaskRound(List<Task> tasks, boolean isShort) {
        this.tasks = tasks;
        this.isShort = isShort;
        for (Task task : tasks) {
            tasksByNode.computeIfAbsent(task.node(), node -> new ArrayList<>()).add(task);
        }
    }

    /** To be called for each task of {@code node}, in order. */
    void addTag(Node node, Supplier<String> tag) {
        tagsByNode.computeIfAbsent(node, key -> new ArrayList<>()).add(tag);
    }

    List<String> getCommandTags() {
        Map<Node, Integer> counts = new HashMap<>();
        List<String> tags = new ArrayList<>(tasks.size());
        for (Task task : tasks) {
            int index = counts.merge(task.node(), 1, Integer::sum) - 1;
            tags.add(Objects.requireNonNull(tagsByNode.get(task.node()))
                    .get(index)
                    .get());
        }
        return tags;
    }

    /** Whether it is one task on one shard group, whose own snapshot is a state that existed. */
    boolean isSingleGroupTask() {
        return tasks.size() == 1 && tasks.getFirst().group() != null;
    }

    boolean isSmall() {
        return isShort
                || (tasks.size() <= MAX_SMALL_TASK_COUNT && tasks.stream().allMatch(task -> task.group() != null));
    }

    boolean hasSeveralTasksOnOneWorker() {
        return tasks.size() > tasksByNode.size();
    }
}
