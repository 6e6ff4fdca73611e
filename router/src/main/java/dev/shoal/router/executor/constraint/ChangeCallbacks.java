package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.task.Task;
import java.util.List;
import java.util.function.Consumer;

/** What {@link ChangeProcessor} leaves to the layers above it. */
public interface ChangeCallbacks {
    /** Takes the events of the triggers that the router fires. */
    void queueTriggers(CapturedChanges changes);

    /** Runs tasks that assign the distribution column of {@code table}, and moves the rows to their new shards. */
    void runAndRelocate(DistributedTable table, List<Task> tasks, Execution execution);

    /** Returns false, or has {@code check} run at the end of the larger write of which the statement is a part. */
    boolean postponeCheck(Consumer<Execution> check);
}
