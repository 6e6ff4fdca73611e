package dev.shoal.router.executor;

import dev.shoal.router.executor.task.TaskScheduler;
import dev.shoal.router.transaction.Transaction;

/**
 * The collaborators of one attempt at one statement. Everything done through them is atomic with the rest of the
 * transaction. If a worker finds the catalog stale, the session undoes the attempt and plans again. A class that needs
 * only one of them takes that one.
 */
public record Execution(
        StatementContext statement,
        Transaction transaction,
        TaskScheduler tasks,
        CoordinatorConnection coordinator,
        NodeConnections nodes) {

    public static Execution create(Transaction transaction, StatementContext statement) {
        TaskScheduler tasks = new TaskScheduler(transaction, statement);
        return new Execution(
                statement,
                transaction,
                tasks,
                new CoordinatorConnection(transaction, statement, tasks),
                new NodeConnections(transaction, statement));
    }
}
