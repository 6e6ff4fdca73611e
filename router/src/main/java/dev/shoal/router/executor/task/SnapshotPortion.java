package dev.shoal.router.executor.task;

import dev.shoal.router.backend.Settings;
import java.util.List;

/**
 * The consecutive tasks of one worker that must start under the snapshot barrier, in a READ COMMITTED block. Tasks
 * before them run before the barrier is acquired, and tasks after them take snapshots of their own.
 *
 * @param start the index of the first; equal to {@code end} if there is none
 * @param writes the syntax of each if they are writes, which become one {@link MergedWrite}; empty for queries
 */
record SnapshotPortion(int start, int end, List<TaskSyntax> writes) {
    static SnapshotPortion ofQueries(List<Task> tasks) {
        return new SnapshotPortion(0, tasks.size(), List.of());
    }

    /** The first writes among {@code tasks}, else the first locking queries, else all if they are queries. */
    static SnapshotPortion find(List<Task> tasks, Settings settings) {
        List<TaskSyntax> syntaxes = tasks.stream()
                .map(task -> TaskSyntax.parse(task.sql(), settings))
                .toList();
        int start = 0;
        while (start < tasks.size() && syntaxes.get(start).type() == TaskSyntax.Type.QUERY) {
            start++;
        }
        if (start == tasks.size()) {
            return ofQueries(tasks);
        }
        boolean isWrite = syntaxes.get(start).isWrite();
        int end = start;
        while (end < tasks.size()
                && (isWrite
                        ? syntaxes.get(end).isWrite()
                        : syntaxes.get(end).type() == TaskSyntax.Type.LOCKING_QUERY)) {
            end++;
        }
        List<TaskSyntax> writes = isWrite ? syntaxes.subList(start, end) : List.of();
        return isWrite && writes.stream().allMatch(write -> write.type() == TaskSyntax.Type.INSERT_VALUES)
                ? new SnapshotPortion(0, 0, List.of())
                : new SnapshotPortion(start, end, writes);
    }

    boolean isEmpty() {
        return start == end;
    }
}
