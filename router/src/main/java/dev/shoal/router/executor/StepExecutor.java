package dev.shoal.router.executor;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.router.executor.task.TableLockMode;
import dev.shoal.router.executor.task.Task;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.plan.RowLocking;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.plan.SingleShardRoute;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.protocol.CommandTag;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.protocol.ParameterValue;
import dev.shoal.router.protocol.RowSink;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs the steps of one statement. Each intermediate is filled once, when first needed, and kept until {@link #close}. */
public final class StepExecutor implements AutoCloseable {
    /** Keeps a task's UNION ALL within what PostgreSQL plans quickly. */
    static final int MAX_SHARDS_PER_TASK = 256;

    private static final int MAX_KEY_LIST_LENGTH = 16;
    private static final long MAX_REPARTITIONED_BYTES_PER_TASK = 32 << 20;

    private final Execution execution;
    private final List<ParameterValue> parameters;
    private final CompositeStepExecutor compositeSteps;
    private final Map<Integer, IntermediateResult> filled;

    /** Whether a {@link Step.LockRows} is running, which makes its own check for moved rows. */
    private boolean lockingRows;

    private @Nullable GlobalKeyLocator locator;
    private GlobalKeyLocator.Mode lookupMode = GlobalKeyLocator.Mode.OFF;

    /** For EXPLAIN (GENERIC_PLAN), the type of each parameter as SQL; otherwise null. */
    private @Nullable List<String> hiddenParameterTypes;

    /** Creates an executor that only binds statements to tasks, and runs steps that need no {@link CompositeStepExecutor}. */
    public StepExecutor(Execution execution, List<ParameterValue> parameters) {
        this(execution, parameters, (step, executor, formats, sink) -> {
            throw new IllegalStateException(
                    "this executor cannot run " + step.getClass().getSimpleName());
        });
    }

    public StepExecutor(Execution execution, List<ParameterValue> parameters, CompositeStepExecutor compositeSteps) {
        this(execution, parameters, compositeSteps, new LinkedHashMap<>());
    }

    private StepExecutor(
            Execution execution,
            List<ParameterValue> parameters,
            CompositeStepExecutor compositeSteps,
            Map<Integer, IntermediateResult> filled) {
        this.compositeSteps = compositeSteps;
        this.execution = execution;
        this.parameters = parameters;
        this.filled = filled;
    }

    /** An executor with further parameters, which shares this one's intermediates and need not be closed. */
    public StepExecutor withMoreParameters(List<ParameterValue> added) {
        return new StepExecutor(
                execution, Stream.concat(parameters.stream(), added.stream()).toList(), compositeSteps, filled);
    }

    /** Lets the steps of {@code plan} find rows by global keys. Without this call they read every shard for them. */
    public void enableLookups(Plan plan) {
        lookupMode = GlobalKeyLocator.chooseMode(plan, execution);
    }

    /** See {@link GlobalKeyLocator#isStillValid}. */
    public boolean areLookupsStillValid(Plan plan, String commandTag) {
        if (locator == null) {
            return true;
        }
        ShardPruning.Lookup lookup = GlobalKeyLocator.findValidatedLookup(plan);
        return lookup == null || locator.isStillValid(lookup, commandTag);
    }

    GlobalKeyLocator getLocator() {
        if (locator == null) {
            locator = new GlobalKeyLocator(lookupMode, execution, this, parameters);
        }
        return locator;
    }

    /** Runs a step that is all of its statement, which lets a single task go without a transaction around it. */
    public String runWhole(Step step, short[] formats, RowSink sink) {
        if (step instanceof Step.Routed routed
                && !(lookupMode == GlobalKeyLocator.Mode.AT_STATEMENT_SNAPSHOT
                        && routed.route().pruning().hasLookup())) {
            SingleShardRoute route = routed.route();
            ShardGroup group = onlyGroup(route);
            if (group == null) {
                return runWhole(requireNonNull(routed.otherwise()), formats, sink);
            }
            return runAlone(route, group, formats, sink);
        }
        prepareFor(step);
        String tag = run(step, formats, sink);
        if (!(step instanceof Step.OnCoordinator last && last.opensCursor())) {
            dropTemporaryTables();
        }
        return tag;
    }

    /** Runs a route that is all of its statement, and names no intermediate. */
    public String runAlone(SingleShardRoute route, ShardGroup group, short[] formats, RowSink sink) {
        return execution.tasks().runAlone(task(route, group, formats, sink), access(route.locksRows()));
    }

    /** The task of a route that names no intermediate. */
    public Task task(SingleShardRoute route, ShardGroup group, short[] formats, RowSink sink) {
        return execution.statement().isWholeTransaction() || !route.template().readsClock()
                ? new Task(
                        group.node(),
                        route.sqlFor(group),
                        parameters,
                        formats,
                        sink,
                        !route.template().namesRelativeDay(),
                        null,
                        group)
                : task(route.template(), group, formats, sink);
    }

    /** Arranges for all the shard reads under a step to share one snapshot. */
    public void prepareFor(Step step) {
        prepareFor(List.of(step), false);
    }

    /** @param writesShards whether a write between the steps reads shards too */
    public void prepareFor(List<Step> steps, boolean writesShards) {
        List<Step> reads = steps.stream()
                .flatMap(Step::shardReads)
                .filter(read -> !(read instanceof Step.Supplied))
                .toList();
        if (reads.size() > 1 || writesShards || reads.stream().anyMatch(Step.LockRows.class::isInstance)) {
            execution.tasks().expectSeveralReads();
            expectTableLocks(reads);
        }
        if ((!reads.isEmpty() || writesShards)
                && steps.stream().anyMatch(step -> hasCoordinatorRead(step, new HashSet<>()))) {
            execution.tasks().expectCoordinatorReads();
            execution.coordinator().lockStatementTables();
        }
    }

    /** Makes the table locks of later rounds precede the snapshot: on the workers if possible, which costs no round trip. */
    private void expectTableLocks(List<Step> reads) {
        boolean locksUnknownTables = false;
        for (Step read : reads) {
            read.getShardTables()
                    .forEach(table -> execution.tasks().expectTableAccess(table, TableLockMode.ACCESS_SHARE));
            if (read instanceof Step.LockRows lock) {
                for (RowLocking.LockedTable locked : lock.locking().tables()) {
                    if (locked instanceof RowLocking.Distributed distributed) {
                        execution.tasks().expectTableAccess(distributed.table(), TableLockMode.ROW_SHARE);
                    } else {
                        locksUnknownTables = true;
                    }
                }
            }
            locksUnknownTables |= read instanceof Step.OnShards shards && shards.locksRows();
        }
        if (locksUnknownTables
                || execution.coordinator().mayNameOtherTables(execution.tasks().getExpectedTableNames())) {
            execution.coordinator().lockStatementTables();
        }
    }

    private boolean hasCoordinatorRead(Step step, Set<Integer> visitedIds) {
        if (step instanceof Step.Routed routed && routed.otherwise() != null) {
            return hasCoordinatorRead(routed.otherwise(), visitedIds);
        }
        return readsCoordinatorTables(
                        step instanceof Step.LockRows lock ? lock.locking().candidates() : step)
                || step.intermediates()
                        .anyMatch(rows -> visitedIds.add(rows.id()) && hasCoordinatorRead(rows.source(), visitedIds));
    }

    private boolean readsCoordinatorTables(Step step) {
        return step instanceof Step.OnCoordinator local
                && CoordinatorQueryType.classify(local, execution.statement().getCatalog())
                        == CoordinatorQueryType.TABLE_READ;
    }

    /** Sends a step's rows to a sink, and returns the command tag. */
    public String run(Step step, short[] formats, RowSink sink) {
        return switch (step) {
            case Step.OnShards shards
            when shards.locksRows() && !shards.pruning().isSingle() && !lockingRows ->
                compositeSteps.run(step, this, formats, sink);
            case Step.OnShards shards -> {
                List<String> tags = shards.locksRows()
                        ? execution.tasks().run(tasks(shards, formats, sink), AccessMode.WRITE)
                        : new ShardReadRunner(shards, this, execution.tasks(), parameters).run(formats, sink);
                yield "SELECT " + tags.stream().mapToLong(CommandTag::rows).sum();
            }
            case Step.CountDistinct counts -> compositeSteps.run(step, this, formats, sink);
            case Step.MergeSorted sorted -> compositeSteps.run(step, this, formats, sink);
            case Step.OnCoordinator local -> runOnCoordinator("", local, formats, sink);
            case Step.Routed routed -> {
                ShardGroup group = onlyGroup(routed.route());
                yield group == null
                        ? run(requireNonNull(routed.otherwise()), formats, sink)
                        : execution
                                .tasks()
                                .run(
                                        List.of(task(routed.route().template(), group, formats, sink)),
                                        access(routed.route().locksRows()))
                                .getFirst();
            }
            case Step.LockRows lock -> {
                lockingRows = true;
                String tag = compositeSteps.run(step, this, formats, sink);
                lockingRows = false;
                yield tag;
            }
            case Step.Refused refused -> throw ShoalException.refuse(refused.cause(), refused.hint());
            case Step.Supplied supplied -> "SELECT 0";
        };
    }

    public String runOnCoordinator(String prefix, Step.OnCoordinator step, short[] formats, RowSink sink) {
        CoordinatorQueryType type = prefix.isEmpty()
                ? CoordinatorQueryType.classify(step, execution.statement().getCatalog())
                : CoordinatorQueryType.COMMAND;
        if (type == CoordinatorQueryType.TABLE_READ) {
            prepareFor(step);
        }
        BoundSql sql = bind().append(prefix).append(step.sql(), null);
        return switch (type) {
            case COMPUTATION, SEQUENCE_CALL ->
                execution.coordinator().evaluate(sql, formats, sink, type == CoordinatorQueryType.SEQUENCE_CALL);
            case TABLE_READ -> execution.coordinator().read(sql.text(), sql.parameters(), formats, sink);
            case VOLATILE_CALL, COMMAND ->
                execution.coordinator().run(sql.text(), sql.parameters(), formats, sink, access(step.writes()));
        };
    }

    /** Runs a step that locks no rows, with a sink of its own for each task. All sinks are created before the first row. */
    public void runWithSinkPerTask(Step.OnShards step, short[] formats, Supplier<RowSink> sinks) {
        new ShardReadRunner(step, this, execution.tasks(), parameters)
                .run(
                        formats,
                        RowSink.DISCARD,
                        tasks -> tasks.stream()
                                .map(task -> task.withSink(sinks.get()))
                                .toList());
    }

    public List<ParameterValue> getParameters() {
        return parameters;
    }

    /** Starts SQL that is to have this statement's parameters and intermediates. */
    public BoundSql bind() {
        return new BoundSql(
                execution.statement(), execution.transaction(), parameters, hiddenParameterTypes, this::rows);
    }

    /** Makes all SQL from now on read each parameter as a value of its type that the server's planner cannot see. */
    public void hideParameterValues(List<String> types) {
        hiddenParameterTypes = types;
    }

    /** Returns the rows that an intermediate has, without running its source. */
    public IntermediateResult supplyIfAbsent(Intermediate intermediate) {
        return filled.computeIfAbsent(
                intermediate.id(),
                id -> new IntermediateResult(intermediate, execution.statement(), execution.coordinator()));
    }

    /** One statement for one shard group. */
    public Task task(SqlTemplate template, ShardGroup group, short[] formats, RowSink sink) {
        BoundSql sql = bind().append(template, group);
        return new Task(group.node(), sql.text(), sql.parameters(), formats, sink, sql.mayRecur()).inGroup(group);
    }

    /** The shard groups that can hold relevant rows. If none can, it is any one: the query must still run somewhere. */
    public List<ShardGroup> groups(Colocation colocation, ShardPruning pruning) {
        return new ShardGroupSelector(colocation, execution.statement(), execution.coordinator(), parameters, this)
                .groups(pruning);
    }

    /** The group of one constant or parameter, if the router can tell it without asking a server. */
    public @Nullable ShardGroup knownGroup(Colocation colocation, ShardPruning key) {
        return new ShardGroupSelector(colocation, execution.statement(), execution.coordinator(), parameters, this)
                .knownGroup(key);
    }

    /** The one group that a route needs for these parameters; null if it needs more. */
    public @Nullable ShardGroup onlyGroup(SingleShardRoute route) {
        List<ShardGroup> groups = groups(route.colocation(), route.pruning());
        return groups.size() == 1 ? groups.getFirst() : null;
    }

    /** Where to put the rows of an intermediate whose source is {@link Step.Supplied}, in binary. */
    public RowSink supply(Intermediate intermediate) {
        IntermediateResult rows = new IntermediateResult(intermediate, execution.statement(), execution.coordinator());
        filled.put(intermediate.id(), rows);
        return rows;
    }

    /** Forgets the rows of an intermediate, so that its source runs again when it is next read. */
    public void discard(Intermediate intermediate) {
        try (IntermediateResult rows = filled.remove(intermediate.id())) {
            if (rows != null) {
                rows.dropTable();
            }
        }
    }

    /** Drops the coordinator's copies of intermediates before a rollback to a savepoint would. */
    public void dropAllTemporaryTables() {
        filled.values().forEach(IntermediateResult::dropTable);
    }

    /** The shards of a worker share a task, split only as far as that worker can run tasks side by side. */
    public List<Task> tasks(Step.OnShards step, short[] formats, RowSink sink) {
        step.intermediates().forEach(this::fill);
        List<Task> tasks = new ArrayList<>();
        for (List<ShardGroup> batch : batches(step)) {
            BoundSql sql = sql(step, batch);
            // A plan made without the parameters' values would be a poor one for a scan.
            boolean isKeyLookup = batch.size() == 1 && isKeyList(step.pruning());
            tasks.add(new Task(
                    batch.getFirst().node(),
                    sql.text(),
                    sql.parameters(),
                    formats,
                    sink,
                    sql.mayRecur() && (isKeyLookup || sql.parameters().isEmpty()),
                    sql.costs(),
                    batch.size() == 1 ? batch.getFirst() : null));
        }
        return tasks;
    }

    public List<List<ShardGroup>> batches(Step.OnShards step) {
        Map<Node, List<ShardGroup>> byNode = groups(step.colocation(), step.pruning()).stream()
                .collect(Collectors.groupingBy(ShardGroup::node, LinkedHashMap::new, Collectors.toList()));
        int width = step.locksRows() ? 1 : execution.tasks().getTasksPerWorker();
        int maxSize = getMaxShardsPerTask(step);
        List<List<ShardGroup>> batches = new ArrayList<>();
        for (List<ShardGroup> groups : byNode.values()) {
            int size = step.shardsApart() || isKeyList(step.pruning())
                    ? 1
                    : Math.min(Math.ceilDiv(groups.size(), width), maxSize);
            for (int from = 0; from < groups.size(); from += size) {
                batches.add(groups.subList(from, Math.min(from + size, groups.size())));
            }
        }
        return batches;
    }

    /** A worker holds the repartitioned rows of a task in memory, so their size bounds the shard groups that it covers. */
    private int getMaxShardsPerTask(Step.OnShards step) {
        long byteCount = 0;
        if (step.body().hasIntermediates()) {
            byteCount = step.body()
                    .intermediates()
                    .filter(rows -> rows.partitioning() != null)
                    .map(rows -> filled.get(rows.id()))
                    .filter(Objects::nonNull)
                    .mapToLong(IntermediateResult::bytes)
                    .sum();
        }
        return Math.clamp(
                MAX_REPARTITIONED_BYTES_PER_TASK * step.colocation().groups().size() / Math.max(1, byteCount),
                1,
                MAX_SHARDS_PER_TASK);
    }

    /** Whether a few keys select the shards. A task for each shard then recurs, whichever shards come together. */
    private static boolean isKeyList(ShardPruning pruning) {
        return switch (pruning) {
            case ShardPruning.AnyOf any ->
                any.choices().size() <= MAX_KEY_LIST_LENGTH
                        && any.choices().stream().allMatch(ShardPruning::isSingle);
            case ShardPruning.AllOf all -> all.limits().stream().anyMatch(StepExecutor::isKeyList);
            default -> false;
        };
    }

    /** One task's SQL. UNION ALL does not take a locking clause in a branch, but does in a subquery of one. */
    public BoundSql sql(Step.OnShards step, List<ShardGroup> groups) {
        ShardGroup first = groups.getFirst();
        BoundSql sql = bind().joining(step.joined(), first).append(step.head(), first);
        if (groups.size() == 1) {
            sql.append(step.body(), first);
        } else if (step.pooledColumns() != null) {
            sql.appendPooled(step.body(), groups, step.pooledColumns());
        } else {
            for (ShardGroup group : groups) {
                sql.append(group.equals(first) ? "" : " UNION ALL ")
                        .append(step.locksRows() ? "SELECT * FROM (" : "(")
                        .append(step.body(), group)
                        .append(step.locksRows() ? ") AS shard" : ")");
            }
        }
        return sql.append(step.tail(), first);
    }

    /** Runs an intermediate's source now, unless it has run or has failed in an earlier attempt. */
    public void fill(Intermediate intermediate) {
        if (!execution.statement().getFailedSubplans().includes(intermediate)) {
            rows(intermediate);
        }
    }

    public IntermediateResult rows(Intermediate intermediate) {
        if (!filled.containsKey(intermediate.id())) {
            compute(intermediate, sink -> run(intermediate.source(), FormatCodes.BINARY, sink));
        }
        return requireNonNull(filled.get(intermediate.id()));
    }

    /** Fills an intermediate by work that stands for its source. */
    public <T> T compute(Intermediate intermediate, Function<RowSink, T> work) {
        if (intermediate.mayGoUnread()) {
            execution.coordinator().keepUndoable();
        }
        return execution.statement().getFailedSubplans().watch(intermediate, () -> work.apply(supply(intermediate)));
    }

    /** Frees the coordinator's copies of intermediates, which would otherwise last until the transaction ends. */
    public void dropTemporaryTables() {
        if (!execution.statement().isWholeTransaction()) {
            dropAllTemporaryTables();
        }
    }

    private static AccessMode access(boolean writes) {
        return writes ? AccessMode.WRITE : AccessMode.READ;
    }

    @Override
    public void close() {
        filled.values().forEach(IntermediateResult::close);
    }
}
