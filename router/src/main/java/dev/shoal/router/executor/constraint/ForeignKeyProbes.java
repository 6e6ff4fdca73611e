package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.constraint.GlobalForeignKey;
import dev.shoal.catalog.constraint.GlobalForeignKey.Routing;
import dev.shoal.catalog.constraint.GlobalForeignKey.Side;
import dev.shoal.catalog.schemasync.ReferenceTableReplicator;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.Quote;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;

/** Runs the statements of one foreign key for entries of one operation, wherever the rows of either side are. */
@SuppressWarnings("IdentityHashMapUsage") // Entries are compared by identity throughout.
final class ForeignKeyProbes {
    /** A use of the function of either side, by its argument {@code search}. */
    private enum Step {
        FIND_PARENT(true, "true"),
        LOCK_PARENT(true, "false"),
        FIND_CHILDREN(false, "true"),
        APPLY_ACTION(false, "false"),
        FIND_CONCURRENT_CHILDREN(false, "NULL");

        final boolean onParent;
        final String searchArgument;

        Step(boolean onParent, String searchArgument) {
            this.onParent = onParent;
            this.searchArgument = searchArgument;
        }
    }

    private final GlobalForeignKey foreignKey;
    private final char operation;
    private final Execution execution;

    /** Whether the entries' hash is for the parent, as when a child captured them, and not for the child. */
    private final boolean hashedForParent;

    ForeignKeyProbes(GlobalForeignKey foreignKey, char operation, boolean hashedForParent, Execution execution) {
        this.foreignKey = foreignKey;
        this.operation = operation;
        this.hashedForParent = hashedForParent;
        this.execution = execution;
    }

    /** Locks the parent row of each entry FOR KEY SHARE, and returns the entries that have none. */
    List<ChangeEntry> lockParents(List<ChangeEntry> entries) {
        Side parent = foreignKey.parent();
        List<ChangeEntry> missing = entries;
        if (hashedForParent && parent.routing() == Routing.HASH) {
            return removeFound(entries, call(Step.LOCK_PARENT, true, entries));
        }
        if (hashedForParent && parent.routing() == Routing.LOOKUP) {
            Map<ChangeEntry, Integer> rowHashes = call(Step.FIND_PARENT, true, entries);
            List<ChangeEntry> located =
                    entries.stream().filter(rowHashes::containsKey).toList();
            List<ChangeEntry> rehashed = located.stream()
                    .map(entry -> new ChangeEntry(rowHashes.getOrDefault(entry, 0), entry.payload(), entry.signature()))
                    .toList();
            Map<ChangeEntry, Integer> locked = call(Step.LOCK_PARENT, true, rehashed);
            for (int index = 0; index < located.size(); index++) {
                if (!locked.containsKey(rehashed.get(index))) {
                    rowHashes.remove(located.get(index));
                }
            }
            missing = removeFound(entries, rowHashes);
        } else if (parent.routing() != Routing.COORDINATOR) {
            missing = removeFound(entries, call(Step.LOCK_PARENT, false, entries));
        }
        // A parent that moved to another shard while its lock was awaited is visible only to a later statement.
        return removeFound(missing, call(Step.LOCK_PARENT, false, missing));
    }

    /** Returns the entries whose key some child row has. */
    List<ChangeEntry> findReferenced(List<ChangeEntry> entries) {
        Map<ChangeEntry, Integer> found = call(Step.FIND_CHILDREN, isHashedForChild(), entries);
        return entries.stream().filter(found::containsKey).toList();
    }

    /** Deletes or updates the child rows that have the entries' keys. */
    void applyAction(List<ChangeEntry> entries, boolean updatesRows, ChangeCallbacks callbacks) {
        if (updatesRows && foreignKey.hasChildDistributionColumn()) {
            callbacks.runAndRelocate(
                    ShardCalls.getTable(execution, foreignKey.child().oid()),
                    buildTasks(Step.APPLY_ACTION, isHashedForChild(), entries, new IdentityHashMap<>()),
                    execution);
            return;
        }
        boolean onCoordinator = foreignKey.child().routing() == Routing.COORDINATOR;
        if (onCoordinator) {
            ReferenceTableReplicator.capture(execution.coordinator().join(AccessMode.WRITE));
        }
        call(Step.APPLY_ACTION, isHashedForChild(), entries);
        if (onCoordinator) {
            ReferenceTableReplicator.ship(execution.nodes());
        }
    }

    private boolean isHashedForChild() {
        return !hashedForParent && foreignKey.child().routing() == Routing.HASH;
    }

    private static List<ChangeEntry> removeFound(List<ChangeEntry> entries, Map<ChangeEntry, Integer> found) {
        return entries.stream().filter(entry -> !found.containsKey(entry)).toList();
    }

    /** Returns the entries whose key a child row has that was committed after the transaction's snapshot. */
    List<ChangeEntry> findReferencedConcurrently(List<ChangeEntry> entries) {
        Map<ChangeEntry, Integer> found = new IdentityHashMap<>();
        List<Task> tasks = buildTasks(Step.FIND_CONCURRENT_CHILDREN, isHashedForChild(), entries, found);
        LatestSnapshotReader.run(tasks, foreignKey, execution);
        return entries.stream().filter(found::containsKey).toList();
    }

    /** Returns the entries that the function found, each with the row hash that it gave. */
    private Map<ChangeEntry, Integer> call(Step step, boolean byHash, List<ChangeEntry> entries) {
        Map<ChangeEntry, Integer> found = new IdentityHashMap<>();
        ShardCalls calls = new ShardCalls(execution);
        buildTasks(step, byHash, entries, found).forEach(calls::add);
        // A search locks only rows whose existence is a violation, or whose parent is then locked too.
        switch (step) {
            case APPLY_ACTION -> calls.run(AccessMode.WRITE);
            case LOCK_PARENT -> calls.runChecks(AccessMode.WRITE);
            default -> calls.runChecks(AccessMode.READ);
        }
        return found;
    }

    private List<Task> buildTasks(
            Step step, boolean byHash, List<ChangeEntry> entries, Map<ChangeEntry, Integer> found) {
        if (entries.isEmpty()) {
            return List.of();
        }
        Side side = step.onParent ? foreignKey.parent() : foreignKey.child();
        String arguments = "('" + operation + "', " + step.searchArgument + ", $1, $2";
        if (side.routing() == Routing.COORDINATOR) {
            String sql = "SELECT * FROM shoal.process_foreign_key" + arguments + ", " + side.oid() + ", "
                    + Quote.literal(foreignKey.consumer()) + ")";
            return List.of(new Task(
                    execution.nodes().getCoordinatorNode(),
                    sql,
                    ShardCalls.encode(entries),
                    FormatCodes.BINARY,
                    ShardCalls.collectFound(entries, found)));
        }
        String call = foreignKey.routineName() + (step.onParent ? "_parent" : "_child") + arguments + ")";
        DistributedTable table = ShardCalls.getTable(execution, side.oid());
        if (byHash) {
            return ShardCalls.partition(table, entries).entrySet().stream()
                    .map(part -> ShardCalls.buildTask(
                            table,
                            part.getKey(),
                            call,
                            ShardCalls.encode(part.getValue()),
                            ShardCalls.collectFound(part.getValue(), found)))
                    .toList();
        }
        List<ParameterValue> parameters = ShardCalls.encode(entries);
        return table.groups().stream()
                .map(group ->
                        ShardCalls.buildTask(table, group, call, parameters, ShardCalls.collectFound(entries, found)))
                .toList();
    }
}
