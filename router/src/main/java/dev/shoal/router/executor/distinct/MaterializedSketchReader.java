package dev.shoal.router.executor.distinct;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.backend.Backend;
import dev.shoal.router.executor.BoundSql;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.plan.Step;
import dev.shoal.router.plan.distinct.MaterializedSketch;
import dev.shoal.router.protocol.DataRows;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Reads materialized sketches in place of the shards on which they are current. */
final class MaterializedSketchReader {
    private final Step.CountDistinct.Materialized materialized;
    private final List<MaterializedSketch> sketches;
    private final List<ShardGroup> groups;
    private final StepExecutor runner;
    private final Execution execution;

    MaterializedSketchReader(
            Step.CountDistinct.Materialized materialized,
            List<ShardGroup> groups,
            StepExecutor runner,
            Execution execution) {
        this.materialized = materialized;
        this.sketches = materialized.readings().stream()
                .map(Step.CountDistinct.Reading::sketch)
                .distinct()
                .toList();
        this.groups = groups;
        this.runner = runner;
        this.execution = execution;
    }

    /** Rebuilds and compacts, in transactions of their own, on the workers that the statement has not yet joined. */
    void refreshSketches() {
        if (!execution.statement().isWholeTransaction()
                || execution.transaction().mode().readOnly()) {
            return;
        }
        ShardsByWorker.inParallel(groups, (node, local) -> {
            Backend worker = execution.nodes().outsideTransaction(node);
            SketchCompactor compactor = new SketchCompactor(
                    worker,
                    materialized.table(),
                    execution.statement().getCatalog().hllSchema(node).orElse(null));
            return worker.isIdle() ? () -> sketches.forEach(sketch -> compactor.refresh(sketch, local)) : () -> {};
        });
        execution.statement().checkCancelled();
    }

    /** The groups whose shards have every sketch current under the statement's snapshot, and readable by its role. */
    Set<ShardGroup> findCurrent() {
        String current = sketches.stream()
                .map(sketch -> "shoal.sketch_is_current(shard, '" + sketch.name() + "')")
                .collect(joining(" AND "));
        List<Row> rows = new ArrayList<>();
        List<Task> tasks = new ArrayList<>();
        ShardsByWorker.byNode(groups).forEach((node, local) -> {
            String sql = "SELECT id FROM " + ShardsByWorker.listed(List.of(materialized.table()), local) + " WHERE "
                    + current;
            tasks.add(new Task(
                    node,
                    sql,
                    List.of(),
                    FormatCodes.TEXT,
                    DataRows.collect(rows, execution.statement().getCharset())));
        });
        execution.tasks().expectSeveralReads();
        execution.tasks().run(tasks, AccessMode.READ);
        Set<Long> ids = rows.stream().map(row -> row.int8(0)).collect(Collectors.toSet());
        return groups.stream().filter(group -> ids.contains(group.id())).collect(Collectors.toSet());
    }

    List<Task> tasks(Set<ShardGroup> current, Supplier<RowSink> readers) {
        List<Task> tasks = new ArrayList<>();
        ShardsByWorker.byNode(groups.stream().filter(current::contains).toList())
                .forEach((node, local) -> {
                    for (Step.CountDistinct.Reading reading : materialized.readings()) {
                        BoundSql sql = runner.bind()
                                .append(reading.head(), local.getFirst())
                                .append(reading.sketch()
                                        .storedRows(local.stream()
                                                .map(materialized.table()::shardName)
                                                .toList()))
                                .append(reading.tail(), local.getFirst());
                        tasks.add(new Task(node, sql.text(), sql.parameters(), FormatCodes.BINARY, readers.get()));
                    }
                });
        return tasks;
    }
}
