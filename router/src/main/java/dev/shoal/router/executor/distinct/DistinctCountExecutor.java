package dev.shoal.router.executor.distinct;

import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.BoundSql;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.plan.Step;
import dev.shoal.router.plan.distinct.DistinctAggregate;
import dev.shoal.router.plan.distinct.DistinctAggregateQuery;
import dev.shoal.router.protocol.Bytes;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/** Runs or explains one {@link Step.CountDistinct}. */
public final class DistinctCountExecutor {
    private final Step.CountDistinct step;
    private final DistinctAggregateQuery query;
    private final StepExecutor runner;
    private final Execution execution;
    private final @Nullable MaterializedSketchReader materialized;
    private final List<List<ShardGroup>> groupsByTask;
    private long rows;
    private long bytes;

    /** What the workers sent. */
    public record Traffic(long rows, long bytes) {}

    /** @param sampleTask empty if materialized sketches stand in for every shard */
    public record Summary(int taskCount, int groupCount, List<String> details, Optional<SampleTask> sampleTask) {}

    /** The SQL of a task for one shard group. */
    public record SampleTask(ShardGroup group, BoundSql sql) {}

    public DistinctCountExecutor(Step.CountDistinct step, StepExecutor runner, Execution execution) {
        this.step = step;
        this.query = step.query();
        this.runner = runner;
        this.execution = execution;
        this.groupsByTask = runner.batches(step.inputs());
        this.materialized = step.materialized() == null
                ? null
                : new MaterializedSketchReader(step.materialized(), groups(), runner, execution);
    }

    /** Sends the partial rows, in binary, to a sink. */
    public Traffic run(RowSink sink) {
        if (materialized != null) {
            materialized.refreshSketches();
        }
        try (DistinctAccumulators counters = new DistinctAccumulators(query.distinctAggregates(), fetchFractions());
                DistinctMerger merger = createMerger(counters)) {
            Set<ShardGroup> unscanned = materialized == null ? Set.of() : materialized.findCurrent();
            if (materialized != null) {
                execution
                        .tasks()
                        .run(createMaterializedTasks(materialized, unscanned, () -> reader(merger)), AccessMode.READ);
            }
            scan(unscanned).run(counters, () -> reader(merger));
            merger.finish(sink);
        }
        return new Traffic(rows, bytes);
    }

    /** Returns what EXPLAIN shows of the tasks that would run. */
    public Summary summarize() {
        Set<ShardGroup> unscanned = materialized == null ? Set.of() : materialized.findCurrent();
        DistinctScan scan = scan(unscanned);
        List<String> details = new ArrayList<>();
        if (!(query.distinctAggregates().getFirst() instanceof DistinctAggregate.Ordered)) {
            details.add("Distinct Count: " + method());
        }
        if (query.distinctAggregates().getLast() instanceof DistinctAggregate.Ordered) {
            details.add("Order Statistics: exact, from packed values");
        }
        if (materialized != null) {
            details.add("Materialized Sketches: read on " + unscanned.size() + " of " + groups().size() + " shards");
        }
        int taskCount = scan.taskCount()
                + (materialized == null
                        ? 0
                        : createMaterializedTasks(materialized, unscanned, () -> RowSink.DISCARD)
                                .size());
        return new Summary(taskCount, groups().size(), details, scan.createSampleTask());
    }

    /** Returns the tasks that read the sketches of {@code current}, and that scan those shards for any other aggregates. */
    private List<Task> createMaterializedTasks(
            MaterializedSketchReader sketches, Set<ShardGroup> current, Supplier<RowSink> readers) {
        List<Task> tasks = new ArrayList<>(sketches.tasks(current, readers));
        if (query.hasOtherAggregates()) {
            DistinctAggregateQuery.Wrapping wrapping = query.wrapWithoutSketches();
            for (List<ShardGroup> batch : filterBatches(current::contains)) {
                BoundSql inputs = runner.sql(step.inputs(), batch);
                tasks.add(new Task(
                        batch.getFirst().node(),
                        wrapping.head() + inputs.text() + wrapping.tail(),
                        inputs.parameters(),
                        FormatCodes.BINARY,
                        readers.get(),
                        false));
            }
        }
        return tasks;
    }

    private List<List<ShardGroup>> filterBatches(Predicate<ShardGroup> isIncluded) {
        return groupsByTask.stream()
                .map(groups -> groups.stream().filter(isIncluded).toList())
                .filter(groups -> !groups.isEmpty())
                .toList();
    }

    private String method() {
        if (!(query.distinctAggregates().getFirst() instanceof DistinctAggregate.Sketched sketched)) {
            return "exact, from packed values";
        }
        String builders = groups().stream()
                .map(group -> execution
                                .statement()
                                .getCatalog()
                                .hllSchema(group.node())
                                .isEmpty()
                        ? "plain SQL"
                        : "the hll extension")
                .distinct()
                .collect(Collectors.joining(" and "));
        return "HyperLogLog sketches of " + sketched.precision().registers() + " registers, built by " + builders;
    }

    private DistinctMerger createMerger(DistinctAccumulators counters) {
        int columns = query.columns().size();
        Step.CountDistinct.Groups groups = step.groups();
        if (groups == null) {
            return new UngroupedDistinctMerger(counters, columns);
        }
        return groups.isBytewise()
                ? new BytewiseDistinctMerger(groups.keys(), columns, counters, execution.statement())
                : new GroupedDistinctMerger(groups, counters, columns, runner, execution.statement());
    }

    /** Returns NaN for a NULL. */
    private double[] fetchFractions() {
        DoubleStream.Builder fractions = DoubleStream.builder();
        if (step.fractions() != null) {
            runner.run(step.fractions(), FormatCodes.BINARY, (bytes, offset, length) -> {
                for (int at = offset + Short.BYTES; at < offset + length; at = RowBuilder.skip(bytes, at, 1)) {
                    fractions.add(
                            Bytes.int32(bytes, at) < 0
                                    ? Double.NaN
                                    : Double.longBitsToDouble(Bytes.int64(bytes, at + Integer.BYTES)));
                }
            });
        }
        return fractions.build().toArray();
    }

    private List<ShardGroup> groups() {
        return groupsByTask.stream().flatMap(List::stream).toList();
    }

    private DistinctScan scan(Set<ShardGroup> unscanned) {
        List<List<ShardGroup>> scanned = filterBatches(group -> !unscanned.contains(group));
        return new DistinctScan(step, scanned, runner, execution.statement(), execution.tasks());
    }

    private RowSink reader(DistinctMerger merger) {
        TaskResultReader reader = new TaskResultReader(query, merger);
        return (row, offset, length) -> {
            rows++;
            bytes += length;
            reader.row(row, offset, length);
        };
    }
}
