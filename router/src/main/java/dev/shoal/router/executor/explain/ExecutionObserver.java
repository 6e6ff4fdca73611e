package dev.shoal.router.executor.explain;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.BoundSql;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.IntermediateResult;
import dev.shoal.router.executor.StepExecutor;
import dev.shoal.router.executor.distinct.DistinctCountExecutor;
import dev.shoal.router.executor.dml.DmlExecutor;
import dev.shoal.router.executor.merge.SortedMergeExecutor;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.plan.SingleShardRoute;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.PlannedStatement;
import dev.shoal.router.planner.explain.PlanObserver;
import dev.shoal.router.planner.explain.PlanPrinter;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds the tasks of each step for the statement's parameters, and asks one server for its plan. Under ANALYZE each step runs,
 * and then once more on one shard group to be measured. A write runs once, and its servers' plans are estimates.
 */
final class ExecutionObserver implements PlanObserver {
    /** A server's plan spells out every element of the arrays of an intermediate result. */
    private static final int MAX_VERBOSE_LINE_LENGTH = 1000;

    private final ExplainOptions options;
    private final StepExecutor executor;
    private final Execution execution;
    private final List<String> serverPlans = new ArrayList<>();
    private boolean runsResult;
    private long networkRows;
    private long networkBytes;
    private long executionNanos;

    ExecutionObserver(ExplainOptions options, StepExecutor executor, Execution execution) {
        this.options = options;
        this.executor = executor;
        this.execution = execution;
    }

    List<String> explain(PlannedStatement planned) {
        String outcome = "";
        if (planned.plan() instanceof Plan.Read read) {
            runsResult = options.isAnalyze();
            execution.tasks().expectSeveralReads();
            executor.prepareFor(read.step());
        } else if (options.isAnalyze()) {
            String tag = measure(() -> new DmlExecutor(execution, executor)
                    .execute((Plan.Write) planned.plan(), FormatCodes.TEXT, RowSink.DISCARD));
            outcome = ", " + CommandTag.rows(tag) + " rows";
        }
        List<String> lines = new ArrayList<>(
                planned.print(this, options.isEnabled("verbose", false), options.isEnabled("costs", true)));
        lines.set(0, lines.getFirst() + outcome);
        lines.addAll(serverPlans);
        if (options.isAnalyze()) {
            lines.add("Network: " + networkRows + " rows, " + networkBytes + " bytes");
        }
        if (options.isAnalyze() && options.isEnabled("summary", true)) {
            lines.add(String.format(Locale.ROOT, "Execution Time: %.3f ms", executionNanos / 1e6));
        }
        return lines;
    }

    @Override
    public boolean usesOneShardGroup(SingleShardRoute route) {
        return executor.onlyGroup(route) != null;
    }

    @Override
    public boolean canPartition(DmlStep.Values insert) {
        return insert.rows().stream()
                .allMatch(row -> executor.knownGroup(insert.target().table().colocation(), row.key()) != null);
    }

    @Override
    public List<String> observeStep(Step step, @Nullable Intermediate result) {
        if (result != null && execution.statement().getFailedSubplans().includes(result)) {
            return List.of("Fails if it is read");
        }
        // The parts of a row lock are not the sources of the batch that they stand under.
        boolean isSource =
                result != null && !(result.source() instanceof Step.Supplied && !(step instanceof Step.Supplied));
        Optional<String> transferred =
                isSource ? fill(requireNonNull(result), step) : result == null ? runResult(step) : Optional.empty();
        String title = "Plan of "
                + (isSource
                        ? "Intermediate " + requireNonNull(result).id()
                        : result == null ? "the result" : "a row lock");
        List<String> details = new ArrayList<>();
        switch (step) {
            case Step.OnShards shards -> details.add(observeTasks(title, shards));
            case Step.MergeSorted sorted ->
                details.addAll(List.of(observeTasks(title, sorted.tasks()), "Merged in the router"));
            case Step.CountDistinct counts -> {
                DistinctCountExecutor.Summary summary =
                        new DistinctCountExecutor(counts, executor, execution).summarize();
                details.add(describeTasks(
                        summary.taskCount(),
                        summary.groupCount(),
                        counts.inputs().colocation()));
                details.addAll(summary.details());
                summary.sampleTask().ifPresent(task -> addTaskPlan(title, task.group(), task.sql(), true));
            }
            case Step.Routed routed -> {
                ShardGroup group = requireNonNull(executor.onlyGroup(routed.route()));
                details.add(describeTasks(1, 1, routed.route().colocation()));
                addTaskPlan(
                        title,
                        group,
                        executor.bind().append(routed.route().template(), group),
                        runsResult && !routed.route().locksRows());
            }
            case Step.OnCoordinator local -> {
                serverPlans.add(title + " on the coordinator:");
                boolean isResult = runsResult && result == null;
                Supplier<String> explain = () -> executor.runOnCoordinator(
                        options.toPrefix(isResult), local, FormatCodes.TEXT, this::addPlanLine);
                details.add("On the coordinator");
                requireNonNull(isResult ? measure(explain) : explain.get());
            }
            case Step.LockRows lock -> {}
            case Step.Refused refused -> {}
            case Step.Supplied supplied -> {}
        }
        transferred.ifPresent(details::add);
        return details;
    }

    @Override
    public List<String> observeWrite(DmlStep write) {
        SingleShardRoute route = write instanceof DmlStep.OnShards shards
                ? shards.route()
                : write instanceof DmlStep.Values values ? values.whole() : null;
        if (route == null) {
            return List.of();
        }
        List<ShardGroup> groups = write instanceof DmlStep.Values values
                ? values.rows().stream()
                        .flatMap(row -> executor.groups(route.colocation(), row.key()).stream())
                        .distinct()
                        .toList()
                : executor.groups(route.colocation(), route.pruning());
        addTaskPlan(
                "Plan of the write",
                groups.getFirst(),
                executor.bind().append(route.template(), groups.getFirst()),
                false);
        String tasks = describeTasks(groups.size(), groups.size(), route.colocation());
        return write instanceof DmlStep.OnShards shards
                        && new DmlExecutor(execution, executor).mayMoveRows(shards.target(), groups)
                ? List.of(tasks, "Rows whose key changes are moved to their new shard")
                : List.of(tasks);
    }

    private String observeTasks(String title, Step.OnShards shards) {
        List<List<ShardGroup>> batches = executor.batches(shards);
        ShardGroup group = batches.getFirst().getFirst();
        addTaskPlan(title, group, executor.sql(shards, List.of(group)), !shards.locksRows());
        return describeTasks(
                batches.size(), batches.stream().mapToInt(List::size).sum(), shards.colocation());
    }

    private static String describeTasks(int taskCount, int groupCount, Colocation colocation) {
        return "Tasks: " + taskCount + ", on " + groupCount + " of "
                + colocation.groups().size() + " shards";
    }

    /** Computes an intermediate result under ANALYZE, and otherwise leaves it empty. */
    private Optional<String> fill(Intermediate intermediate, Step source) {
        if (!options.isAnalyze() || source instanceof Step.Supplied) {
            executor.supplyIfAbsent(intermediate);
            return Optional.empty();
        } else if (source instanceof Step.CountDistinct counts && runsResult) {
            DistinctCountExecutor.Traffic traffic = measure(
                    () -> executor.compute(intermediate, new DistinctCountExecutor(counts, executor, execution)::run));
            return Optional.of(addTransferred(traffic.rows(), traffic.bytes()));
        }
        IntermediateResult rows =
                runsResult ? measure(() -> executor.rows(intermediate)) : executor.supplyIfAbsent(intermediate);
        return Optional.of(addTransferred(rows.count(), rows.bytes()));
    }

    /** The coordinator's EXPLAIN ANALYZE runs a result that is computed there. */
    private Optional<String> runResult(Step step) {
        if (!runsResult || step instanceof Step.OnCoordinator) {
            return Optional.empty();
        }
        if (step instanceof Step.MergeSorted sorted) {
            SortedMergeExecutor merge = new SortedMergeExecutor(sorted, executor, execution);
            measure(() -> merge.run(FormatCodes.TEXT, RowSink.DISCARD));
            return Optional.of(addTransferred(merge.getReceivedRowCount(), merge.getReceivedByteCount()));
        }
        long[] rowsAndBytes = new long[2];
        measure(() -> executor.run(step, FormatCodes.TEXT, (row, offset, length) -> {
            rowsAndBytes[0]++;
            rowsAndBytes[1] += length;
        }));
        return Optional.of(addTransferred(rowsAndBytes[0], rowsAndBytes[1]));
    }

    private String addTransferred(long rowCount, long byteCount) {
        networkRows += rowCount;
        networkBytes += byteCount;
        return "Transferred: " + rowCount + " rows, " + byteCount + " bytes";
    }

    private <T> T measure(Supplier<T> work) {
        long start = System.nanoTime();
        T result = work.get();
        executionNanos += System.nanoTime() - start;
        return result;
    }

    private void addTaskPlan(String title, ShardGroup group, BoundSql sql, boolean mayRun) {
        serverPlans.add(title + " for one shard on " + group.node() + ":");
        String explain = options.toPrefix(mayRun && runsResult) + sql.text();
        execution
                .tasks()
                .run(
                        List.of(new Task(
                                group.node(),
                                explain,
                                sql.parameters(),
                                FormatCodes.TEXT,
                                this::addPlanLine,
                                false,
                                sql.costs())),
                        AccessMode.READ);
    }

    private void addPlanLine(byte[] row, int offset, int length) {
        int header = Short.BYTES + Integer.BYTES;
        int maxLength = options.isEnabled("verbose", false) ? MAX_VERBOSE_LINE_LENGTH : PlanPrinter.MAX_LINE_LENGTH;
        String line = new String(
                row,
                offset + header,
                Math.min(length - header, 4 * MAX_VERBOSE_LINE_LENGTH),
                execution.statement().getCharset());
        // The estimates and measurements at the end of a node's line are kept.
        serverPlans.add("  "
                + (line.contains("  (cost=") || line.contains(" (actual ")
                        ? line
                        : PlanPrinter.abbreviate(line, maxLength)));
    }
}
