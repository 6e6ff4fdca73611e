package dev.shoal.router.executor.dml;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StatementContext;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.exchange.ColumnArrayEncoder;
import dev.shoal.router.executor.lock.MovedRowCheck;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.executor.task.TaskScheduler;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.KeyChange;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.planner.metadata.CoordinatorWriteMetadata;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.protocol.Tuples;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Carries out a {@link KeyChange}. A row leaves its shard as three text fields: the row itself, the hash of its new
 * key, and the position of its table among those that may have rows to move.
 */
public final class RowMovement implements AutoCloseable {
    private static final int TEXT = 25;
    private static final int MOVE_FIELDS = 3;

    private final DmlStep.Target target;
    private final KeyChange change;
    private final StatementContext statementContext;
    private final TaskScheduler scheduler;
    private final StepExecutor steps;
    private final List<DistributedTable> tables;

    /** For each shard group, one array of rows for each table. */
    private final Map<ShardGroup, List<ColumnArrayEncoder>> movedRows =
            new TreeMap<>(Comparator.comparingInt(ShardGroup::index));

    /** The hashes of the moved rows' new keys, by source worker and index in {@link #tables}. */
    private final Map<Node, Map<Integer, Set<Integer>>> movedKeyHashes = new HashMap<>();

    RowMovement(
            DmlStep.Target target,
            KeyChange change,
            StatementContext statementContext,
            TaskScheduler scheduler,
            StepExecutor steps) {
        for (DistributedTable table : change.scannedTables()) {
            // A policy could hide a row from the scan, which would leave it on the wrong shard.
            if (table.traits().rowSecurity()) {
                throw ShoalException.refuse(
                        "changing the distribution key could move rows of " + table.name() + ", which has row security",
                        "Delete the rows and insert them with the new key.");
            }
        }
        this.target = target;
        this.change = change;
        this.statementContext = statementContext;
        this.scheduler = scheduler;
        this.steps = steps;
        this.tables = change.scannedTables().isEmpty() ? List.of(target.table()) : change.scannedTables();
    }

    /** Runs {@code tasks}, which may change the distribution value of any row of {@code table} in their groups, and moves those rows. */
    public static void runAndRelocate(DistributedTable table, List<Task> tasks, Execution execution) {
        List<DistributedTable> cascadeTargets =
                new CoordinatorWriteMetadata(execution.statement().planContext()).getCascadeTargets(table);
        KeyChange change = new KeyChange(
                "",
                null,
                Stream.concat(Stream.of(table), cascadeTargets.stream())
                        .distinct()
                        .toList());
        try (StepExecutor steps = new StepExecutor(execution, List.of());
                RowMovement movement = new RowMovement(
                        new DmlStep.Target(table, false, change, null),
                        change,
                        execution.statement(),
                        execution.tasks(),
                        steps)) {
            movement.run(
                    tasks,
                    tasks.stream()
                            .map(task -> Objects.requireNonNull(task.group()))
                            .toList(),
                    all -> execution.tasks().runAtLatestSnapshot(all, AccessMode.WRITE));
        }
    }

    /** The user's statement. Unless a scan follows, it also removes and returns each row that no longer belongs. */
    Task buildTask(SqlTemplate statement, ShardGroup group, short[] formats, RowSink sink) {
        if (!change.scannedTables().isEmpty()) {
            return steps.task(statement, group, formats, sink);
        }
        String row = Quote.identifier(change.alias());
        String removedRow =
                "CASE WHEN %s THEN CASE WHEN shoal.take_row(%2$s.tableoid, %2$s.ctid) THEN shoal.to_text(%2$s.*) END END"
                        .formatted(buildMisplacedCondition(0, row, group), row);
        SqlTemplate.Part fields = new SqlTemplate.Text(
                (target.returnsRows() ? ", " : " RETURNING ") + buildMoveFields(removedRow, 0, row));
        SqlTemplate extended = new SqlTemplate(
                Stream.concat(statement.parts().stream(), Stream.of(fields)).toList());
        short[] allFormats = formats.length > 1 ? Arrays.copyOf(formats, formats.length + MOVE_FIELDS) : formats;
        return steps.task(extended, group, allFormats, (bytes, offset, length) -> {
            int columns = Bytes.int16(bytes, offset) - MOVE_FIELDS;
            int end = Tuples.field(bytes, offset, columns);
            collectMovedRow(group.node(), bytes, end);
            if (target.returnsRows()) {
                byte[] returned = Arrays.copyOfRange(bytes, offset, end);
                Bytes.putInt16(returned, 0, columns);
                sink.row(returned, 0, returned.length);
            }
        });
    }

    /** Runs the statement's tasks, moves the rows, and returns the tasks' command tags. */
    List<String> run(List<Task> statements, List<ShardGroup> groups, Function<List<Task>, List<String>> taskRunner) {
        statementContext.getPostponedForeignKeys().expectLaterWork();
        List<Node> nodes = groups.stream().map(ShardGroup::node).distinct().toList();
        List<Task> tasks = new ArrayList<>();
        nodes.forEach(node -> tasks.add(buildSettingTask(node, "on")));
        tasks.addAll(statements);
        nodes.forEach(node -> tasks.add(buildSettingTask(node, "off")));
        if (!change.scannedTables().isEmpty()) {
            nodes.forEach(node -> tasks.add(markRelocation(node, "on")));
            groups.forEach(group -> tasks.add(buildScanTask(group)));
            nodes.forEach(node -> tasks.add(markRelocation(node, "off")));
        }
        List<String> tags;
        try {
            tags = taskRunner.apply(tasks);
        } catch (ShoalException e) {
            throw isCheckedOnOldShard(e)
                    ? ShoalException.refuse(
                                    "the distribution key cannot be changed here, since a foreign key is checked on the row's old shard: "
                                            + e.message(),
                                    "Insert the rows with the new key and delete the old ones.")
                            .causedBy(e)
                    : e;
        }
        List<Node> destinations =
                movedRows.keySet().stream().map(ShardGroup::node).distinct().toList();
        List<Task> insertTasks = new ArrayList<>();
        destinations.forEach(node -> insertTasks.add(markRelocation(node, "on")));
        movedRows.keySet().forEach(group -> insertTasks.add(buildInsertTask(group)));
        destinations.forEach(node -> insertTasks.add(markRelocation(node, "off")));
        movedKeyHashes.forEach((node, hashesByTable) -> hashesByTable.forEach((table, hashes) -> insertTasks.add(
                MovedRowCheck.buildLogTask(node, tables.get(table), hashes, statementContext.getCharset()))));
        scheduler.runAtLatestSnapshot(insertTasks, AccessMode.WRITE);
        return tags.subList(nodes.size(), nodes.size() + statements.size());
    }

    /** A row that waits for the scan looks for its new parent on the wrong shard. */
    private boolean isCheckedOnOldShard(ShoalException error) {
        return error.is(SqlState.FOREIGN_KEY_VIOLATION)
                && change.scannedTables().stream()
                        .anyMatch(table -> table.name().name().equals(error.field(ShoalException.TABLE)));
    }

    /** The delete and the insert that relocate an updated row fire none of the triggers that the router runs. */
    private static Task markRelocation(Node node, String value) {
        String sql = "SELECT pg_catalog.set_config('shoal.relocating_rows', '" + value + "', true)";
        return new Task(node, sql, List.of(), FormatCodes.TEXT, RowSink.DISCARD);
    }

    private static Task buildSettingTask(Node node, String value) {
        String sql = "SELECT pg_catalog.set_config('shoal.moving_rows', '" + value + "', true)";
        return new Task(node, sql, List.of(), FormatCodes.TEXT, RowSink.DISCARD);
    }

    /** One statement for all the tables, so that foreign keys are checked once parents and children have all gone. */
    private Task buildScanTask(ShardGroup group) {
        String sql = buildCtes(i -> "DELETE FROM " + tables.get(i).shardName(group) + " AS moved WHERE CASE WHEN "
                        + buildMisplacedCondition(i, "moved", group)
                        + " THEN shoal.check_movable(moved.tableoid) END RETURNING "
                        + buildMoveFields("shoal.to_text(moved.*)", i, "moved"))
                + IntStream.range(0, tables.size())
                        .mapToObj(i -> "TABLE part" + i)
                        .collect(joining(" UNION ALL "));
        return new Task(
                group.node(),
                sql,
                List.of(),
                FormatCodes.TEXT,
                (bytes, offset, length) -> collectMovedRow(group.node(), bytes, offset + Short.BYTES),
                false);
    }

    private Task buildInsertTask(ShardGroup group) {
        String sql = buildCtes(i -> {
                    String shard = tables.get(i).shardName(group);
                    String columns = tables.get(i).columns().stream()
                            .filter(column -> !column.generated())
                            .map(Column::sql)
                            .collect(joining(", "));
                    return "INSERT INTO %1$s (%2$s) SELECT %2$s FROM pg_catalog.unnest($%3$d::pg_catalog.text[]::%1$s[])"
                            .formatted(shard, columns, i + 1);
                })
                + "SELECT";
        return new Task(
                group.node(),
                sql,
                getRowsFor(group).stream()
                        .map(rows -> rows.parameters().getFirst())
                        .toList(),
                FormatCodes.TEXT,
                RowSink.DISCARD,
                false);
    }

    private String buildCtes(IntFunction<String> statement) {
        return IntStream.range(0, tables.size())
                .mapToObj(i -> "part" + i + " AS (" + statement.apply(i) + ")")
                .collect(joining(", ", "WITH ", " "));
    }

    private String buildHash(int table, String row) {
        return tables.get(table)
                .keyHash()
                .sql(row + "." + tables.get(table).key().sql());
    }

    private String buildMisplacedCondition(int table, String row, ShardGroup group) {
        return buildHash(table, row) + " NOT BETWEEN " + group.minHash() + " AND " + group.maxHash();
    }

    private String buildMoveFields(String text, int table, String row) {
        return text + ", CAST(" + buildHash(table, row) + " AS pg_catalog.text), CAST(" + table
                + " AS pg_catalog.text)";
    }

    private void collectMovedRow(Node source, byte[] bytes, int rowField) {
        if (Bytes.int32(bytes, rowField) >= 0) {
            int hashField = Tuples.nextField(bytes, rowField);
            ShardGroup group = target.table().colocation().groupFor(parseInteger(bytes, hashField));
            MovedRowCheck.addKeyHash(
                    movedKeyHashes
                            .computeIfAbsent(source, node -> new HashMap<>())
                            .computeIfAbsent(
                                    parseInteger(bytes, Tuples.nextField(bytes, hashField)), table -> new HashSet<>()),
                    parseInteger(bytes, hashField));
            int tuple = rowField - Short.BYTES;
            getRowsFor(group)
                    .get(parseInteger(bytes, Tuples.nextField(bytes, hashField)))
                    .row(bytes, tuple, hashField - tuple);
        }
    }

    private int parseInteger(byte[] bytes, int field) {
        return Integer.parseInt(
                new String(bytes, field + Integer.BYTES, Bytes.int32(bytes, field), statementContext.getCharset()));
    }

    private List<ColumnArrayEncoder> getRowsFor(ShardGroup group) {
        return movedRows.computeIfAbsent(
                group,
                key -> tables.stream()
                        .map(table -> new ColumnArrayEncoder(List.of(TEXT)))
                        .toList());
    }

    @Override
    public void close() {
        movedRows.values().forEach(arrays -> arrays.forEach(ColumnArrayEncoder::close));
    }
}
