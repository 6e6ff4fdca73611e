package dev.shoal.router.executor.lock;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.TextArray;
import dev.shoal.router.executor.BoundSql;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.executor.task.TaskScheduler;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.router.transaction.Transaction;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Detects rows that a concurrent transaction moved to another shard after a statement started. The statement skips such a
 * row as deleted, where PostgreSQL would evaluate its condition on the new version, so it has to run again. A statement
 * that is pruned to one shard needs no check: its condition excludes every key of the other shards.
 */
public final class MovedRowCheck {
    private static final int TEXT_ARRAY = 1009;
    private static final int MAX_LOGGED_HASH_COUNT = 1000;
    private static final int MAX_SHARD_WIDE_ATTEMPT_COUNT = 10;
    private static final String SAVE_SNAPSHOT =
            "SELECT pg_catalog.set_config('shoal.start_snapshot', pg_catalog.pg_current_snapshot()::pg_catalog.text, true)";
    private static final String GET_SNAPSHOT = "SELECT pg_catalog.pg_current_snapshot()";
    private static final String GET_MOVED_HASHES = """
            SELECT shoal.get_moved_key_hashes($1,
                coalesce($2, pg_catalog.current_setting('shoal.start_snapshot', true))::pg_catalog.pg_snapshot)""";
    private static final String LOG_MOVEMENT = "SELECT shoal.log_row_movement($1, $2)";

    private final StatementContext statementContext;
    private final TaskScheduler scheduler;
    private final Transaction transaction;
    private final List<DistributedTable> tables;
    private final List<Row> movedHashes = new ArrayList<>();

    public MovedRowCheck(
            StatementContext statementContext,
            TaskScheduler scheduler,
            Transaction transaction,
            List<DistributedTable> tables) {
        this.statementContext = statementContext;
        this.scheduler = scheduler;
        this.transaction = transaction;
        this.tables = tables;
    }

    /** Checks every distributed table that {@code statement} names. */
    public MovedRowCheck(
            StatementContext statementContext,
            TaskScheduler scheduler,
            Transaction transaction,
            SqlTemplate statement) {
        this(
                statementContext,
                scheduler,
                transaction,
                statement.parts().stream()
                        .flatMap(part -> part instanceof SqlTemplate.Table slot ? Stream.of(slot.table()) : null)
                        .toList());
    }

    /** The task by which a statement records that it moved rows off {@code node} to keys with {@code keyHashes}. */
    public static Task buildLogTask(Node node, DistributedTable table, Set<Integer> keyHashes, Charset charset) {
        String hashes = keyHashes.size() > MAX_LOGGED_HASH_COUNT ? null : TextArray.format(keyHashes);
        List<ParameterValue> parameters =
                List.of(ParameterValue.text(0, table.name().name(), charset), ParameterValue.text(0, hashes, charset));
        return new Task(node, LOG_MOVEMENT, parameters, FormatCodes.TEXT, RowSink.DISCARD);
    }

    /** Adds a hash to those for {@link #buildLogTask}, which needs no more than one past its limit. */
    public static void addKeyHash(Set<Integer> keyHashes, int hash) {
        if (keyHashes.size() <= MAX_LOGGED_HASH_COUNT) {
            keyHashes.add(hash);
        }
    }

    /** Runs tasks that lock rows, and fails if any row of the tables moved meanwhile. Returns their command tags. */
    public List<String> runTasks(List<Task> tasks) {
        List<String> tags = runAndCollect(tasks);
        if (!movedHashes.isEmpty()) {
            throw buildError(tables.getFirst().name().name());
        }
        return tags;
    }

    /** Runs tasks that lock rows, and reads the moves that committed meanwhile in the same round trip. */
    public List<String> runAndCollect(List<Task> tasks) {
        List<Node> nodes = tasks.stream().map(Task::node).distinct().toList();
        List<Task> allTasks = new ArrayList<>();
        nodes.forEach(node -> allTasks.add(buildTask(node, SAVE_SNAPSHOT, RowSink.DISCARD)));
        allTasks.addAll(tasks);
        nodes.forEach(node -> allTasks.add(buildCollectTask(node, null)));
        return scheduler.run(allTasks, AccessMode.WRITE).subList(nodes.size(), nodes.size() + tasks.size());
    }

    /**
     * Fails if a move that {@link #runAndCollect} found concerns the statement.
     *
     * @param matchingHashes a query for the key hashes of the rows that satisfy the statement's condition; null if it
     *     cannot be evaluated twice
     */
    public void checkCollected(@Nullable SqlTemplate matchingHashes, List<ShardGroup> groups, StepExecutor steps) {
        // Above READ COMMITTED, the shard itself raises 40001 for a row that was moved away.
        if (movedHashes.isEmpty() || transaction.mode().keepsSnapshot()) {
            return;
        }
        DistributedTable table = tables.getFirst();
        if (matchingHashes == null || movedHashes.stream().anyMatch(row -> row.nullable(0) == null)) {
            throw buildError(table.name().name());
        }
        Map<ShardGroup, List<Integer>> hashesByGroup = movedHashes.stream()
                .map(row -> row.int4(0))
                .collect(Collectors.groupingBy(table.colocation()::groupFor));
        hashesByGroup.keySet().retainAll(groups);
        List<Task> tasks = new ArrayList<>();
        List<Row> matches = new ArrayList<>();
        // A later key change within the destination shard is not logged, so any matching row of that shard counts.
        // That includes rows that this statement updated, so later attempts compare hashes in order to terminate.
        boolean comparesHashes = statementContext.getAttemptNumber() > MAX_SHARD_WIDE_ATTEMPT_COUNT;
        hashesByGroup.forEach((group, hashes) -> {
            String filter = comparesHashes ? " WHERE hash = ANY ('" + TextArray.format(hashes) + "')" : "";
            BoundSql sql = steps.bind()
                    .append("SELECT FROM (")
                    .append(matchingHashes, group)
                    .append(") AS matching (hash)" + filter + " LIMIT 1");
            tasks.add(new Task(group.node(), sql.text(), sql.parameters(), FormatCodes.TEXT, collect(matches), false));
        });
        // A move may be committed on its source node and still only prepared on its destination: wait for such commits.
        scheduler.runWithCommitsPaused(() -> {});
        // A row that has moved again no longer has the collected hash, so a longer log also counts as a match.
        int collectedCount = movedHashes.size();
        movedHashes.clear();
        groups.stream().map(ShardGroup::node).distinct().forEach(node -> tasks.add(buildCollectTask(node, null)));
        scheduler.runAtLatestSnapshot(tasks, AccessMode.WRITE);
        if (!matches.isEmpty() || (!comparesHashes && movedHashes.size() != collectedCount)) {
            throw buildError(table.name().name());
        }
    }

    /** Fails if any row of the tables has moved off one of {@code nodes} since the snapshot of a statement of several reads. */
    public void checkSinceStatementSnapshot(Collection<Node> nodes) {
        Map<Node, List<Row>> snapshots = new HashMap<>();
        nodes.forEach(node -> snapshots.put(node, new ArrayList<>(1)));
        scheduler.run(
                snapshots.entrySet().stream()
                        .map(entry -> buildTask(entry.getKey(), GET_SNAPSHOT, collect(entry.getValue())))
                        .toList(),
                AccessMode.READ);
        scheduler.runAtLatestSnapshot(
                snapshots.entrySet().stream()
                        .map(entry -> buildCollectTask(
                                entry.getKey(), entry.getValue().getFirst().text(0)))
                        .toList(),
                AccessMode.WRITE);
        if (!movedHashes.isEmpty()) {
            throw buildError(tables.getFirst().name().name());
        }
    }

    private Task buildCollectTask(Node node, @Nullable String startSnapshot) {
        String names = TextArray.format(
                tables.stream().map(table -> table.name().name()).toList());
        List<ParameterValue> parameters = List.of(
                ParameterValue.text(TEXT_ARRAY, names, statementContext.getCharset()),
                ParameterValue.text(0, startSnapshot, statementContext.getCharset()));
        return new Task(node, GET_MOVED_HASHES, parameters, FormatCodes.TEXT, collect(movedHashes));
    }

    private RowSink collect(List<Row> rows) {
        return DataRows.collect(rows, statementContext.getCharset());
    }

    private static Task buildTask(Node node, String sql, RowSink sink) {
        return new Task(node, sql, List.of(), FormatCodes.TEXT, sink);
    }

    private static ShoalException buildError(String tableName) {
        return ShoalException.of(
                        SqlState.SERIALIZATION_FAILURE,
                        "a row of table \"" + tableName + "\" was moved to another shard by a concurrent update")
                .with(ShoalException.HINT, "Run the transaction again.")
                .withReason(ShoalException.Reason.CONCURRENT_CHANGE);
    }
}
