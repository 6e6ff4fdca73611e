package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.hash.KeyHash;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.Quote;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Collects calls of the generated functions in shard schemas, and runs them in one round trip to each worker. They may
 * instead all be for the coordinator.
 */
final class ShardCalls {
    /** Their responses fit into a socket's buffer. */
    private static final int MAX_TASKS_WITH_COMMIT = 64;

    private static final int BYTEA = 17;
    private static final int BYTEA_ARRAY = 1001;

    private final Execution execution;
    private final List<Task> tasks = new ArrayList<>();
    private final Set<Node> calledNodes = new HashSet<>();
    private long queuedBytes;

    ShardCalls(Execution execution) {
        this.execution = execution;
    }

    static DistributedTable getTable(Execution execution, long oid) {
        if (execution.statement().getCatalog().relation(oid).orElse(null) instanceof DistributedTable table) {
            return table;
        }
        throw WorkerErrors.staleCatalog();
    }

    /** Groups entries by the shard group of {@code table} that holds their hash. */
    static Map<ShardGroup, List<ChangeEntry>> partition(DistributedTable table, List<ChangeEntry> entries) {
        return partition(table, entries, ChangeEntry::hash);
    }

    /** Groups the entries of a global key, whose hash is the lookup table's distribution value. */
    static Map<ShardGroup, List<ChangeEntry>> partitionKeys(DistributedTable table, List<ChangeEntry> entries) {
        return partition(table, entries, entry -> KeyHash.ofInteger(entry.hash()));
    }

    private static Map<ShardGroup, List<ChangeEntry>> partition(
            DistributedTable table, List<ChangeEntry> entries, ToIntFunction<ChangeEntry> hash) {
        Map<ShardGroup, List<ChangeEntry>> byGroup = new TreeMap<>(Comparator.comparingInt(ShardGroup::index));
        for (ChangeEntry entry : entries) {
            byGroup.computeIfAbsent(table.colocation().groupFor(hash.applyAsInt(entry)), group -> new ArrayList<>())
                    .add(entry);
        }
        return byGroup;
    }

    /** Returns the two parameters payloads and signatures. */
    static List<ParameterValue> encode(List<ChangeEntry> entries) {
        boolean signed = entries.stream().anyMatch(entry -> entry.signature() != null);
        return List.of(
                encodeArray(entries, ChangeEntry::payload),
                signed ? encodeArray(entries, ChangeEntry::signature) : ParameterValue.of(BYTEA_ARRAY, true, null));
    }

    static ParameterValue encodeArray(List<ChangeEntry> entries, Function<ChangeEntry, byte @Nullable []> field) {
        int size = 5 * Integer.BYTES;
        for (ChangeEntry entry : entries) {
            byte[] value = field.apply(entry);
            size += Integer.BYTES + (value == null ? 0 : value.length);
        }
        // Dimensions, a flag that NULLs may occur, the element type, the length and the lower bound.
        ByteBuffer array = ByteBuffer.allocate(size)
                .putInt(1)
                .putInt(1)
                .putInt(BYTEA)
                .putInt(entries.size())
                .putInt(1);
        for (ChangeEntry entry : entries) {
            byte[] value = field.apply(entry);
            if (value == null) {
                array.putInt(-1);
            } else {
                array.putInt(value.length).put(value);
            }
        }
        return ParameterValue.of(BYTEA_ARRAY, true, array.array());
    }

    /** Reads binary rows of (ordinal, row_hash) into {@code found}. */
    static RowSink collectFound(List<ChangeEntry> entries, Map<ChangeEntry, Integer> found) {
        return (bytes, offset, length) -> found.put(
                entries.get(Bytes.int32(bytes, offset + Short.BYTES + Integer.BYTES) - 1),
                Bytes.int32(bytes, offset + length - Integer.BYTES));
    }

    /** @param call the unqualified function name with its argument list */
    static Task buildTask(
            DistributedTable table, ShardGroup group, String call, List<ParameterValue> parameters, RowSink sink) {
        String sql =
                "SELECT * FROM " + Quote.identifier(group.schemaFor(table.name().schema())) + "." + call;
        return new Task(group.node(), sql, parameters, FormatCodes.BINARY, sink).inGroup(group);
    }

    void add(Task task) {
        tasks.add(task);
        calledNodes.add(task.node());
        queuedBytes += ParameterValue.totalSize(task.parameters());
    }

    /** Adds a statement that names its tables itself, and so needs no second check of the catalog epoch. */
    void addStatement(Task task) {
        tasks.add(task);
    }

    long getQueuedBytes() {
        return queuedBytes;
    }

    /** Runs calls that change no row of the user's, and that a SERIALIZABLE transaction may so make on any worker. */
    void runChecks(AccessMode access) {
        execution.transaction().runProtectedByLocks(() -> run(access));
    }

    void run(AccessMode access) {
        if (tasks.isEmpty()) {
            return;
        }
        if (tasks.getFirst().node().isCoordinator()) {
            tasks.forEach(task ->
                    execution.coordinator().run(task.sql(), task.parameters(), task.formats(), task.sink(), access));
            tasks.clear();
            calledNodes.clear();
            return;
        }
        execution.tasks().runAtLatestSnapshot(takeTasks(), access);
    }

    /** Runs the calls together with the commit, if they end a transaction that uses only their worker. Else they stay queued. */
    void tryRunAndCommit() {
        if (tasks.isEmpty()
                || tasks.size() > MAX_TASKS_WITH_COMMIT
                || !execution.statement().canCommitWithLastTask()) {
            return;
        }
        Node node = tasks.getFirst().node();
        if (execution.transaction().isOpenOnlyOn(node)
                && tasks.stream().allMatch(task -> task.node().equals(node))) {
            execution.tasks().runAndCommit(takeTasks());
        }
    }

    /** A function takes its table locks only when it runs, so a last task checks the catalog epoch again after that. */
    private List<Task> takeTasks() {
        List<Task> work = new ArrayList<>(tasks);
        calledNodes.forEach(node ->
                work.add(new Task(node, "SELECT", List.of(), FormatCodes.TEXT, RowSink.DISCARD).withoutShards()));
        tasks.clear();
        calledNodes.clear();
        queuedBytes = 0;
        return work;
    }
}
