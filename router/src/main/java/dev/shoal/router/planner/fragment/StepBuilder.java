package dev.shoal.router.planner.fragment;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.PlanStrategy;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.ColumnPruner;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.property.RowEstimator;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Makes the steps and intermediate results of one statement from its planned operator trees. */
public final class StepBuilder {
    /** A sequence is not transactional, so these do not make the coordinator a writer. */
    private static final Set<String> SEQUENCE_FUNCTIONS = Set.of("nextval", "draw_identity");

    private final TypeResolver types;
    private final List<Integer> parameterTypes;
    private final IdentityHashMap<Step, Operator> fragments = new IdentityHashMap<>();
    private final Map<Integer, Exchange> exchanges = new HashMap<>();
    private final EstimatePadding padding;
    private int intermediateCount;

    public StepBuilder(TypeResolver types, List<Integer> parameterTypes) {
        this.types = types;
        this.parameterTypes = parameterTypes;
        this.padding = new EstimatePadding(
                types.getMetadata(),
                new RowEstimator(types.getMetadata(), result -> Optional.ofNullable(fragments.get(result.source()))));
    }

    /** Returns the shard groups on which a fragment runs; empty if it runs on the coordinator. */
    public static Optional<Colocation> getColocation(Operator fragment) {
        return Operators.findInFragment(fragment, Operator.class).stream()
                .map(operator -> switch (operator) {
                    case Scan scan -> scan.table().getDistributedTable().map(DistributedTable::colocation);
                    case IntermediateScan scan ->
                        Optional.ofNullable(scan.intermediate().partitioning());
                    case Exchange exchange -> Optional.ofNullable(exchange.colocation());
                    default -> Optional.<Colocation>empty();
                })
                .flatMap(Optional::stream)
                .findFirst();
    }

    /** Whether a tree has a scan under a locking clause. */
    public static boolean locksRows(Operator root) {
        return Operators.findAll(root, Scan.class).stream().anyMatch(scan -> scan.lock() != null);
    }

    /** @param names the names of the result columns; empty if they do not matter */
    public Step buildStep(Operator planned, List<String> names) {
        Operator pruned = prepare(planned);
        return buildStep(pruned, names, createPruner(pruned), true);
    }

    /** Makes an intermediate result that any node can read. */
    public Intermediate buildIntermediate(Operator planned, String reason) {
        Operator pruned = prepare(planned);
        return buildIntermediate(new Exchange(pruned, Exchange.Kind.BROADCAST, reason), createPruner(pruned), false);
    }

    /** Makes an intermediate result of any size for the coordinator to read. */
    public Intermediate buildMergedResult(Operator planned) {
        Operator pruned = prepare(planned);
        return buildIntermediate(new Exchange(pruned, Exchange.Kind.MERGE, ""), createPruner(pruned), true);
    }

    /** Creates an intermediate result whose rows come from {@code source}, encoded as {@code fields} say. */
    public Intermediate createIntermediate(List<Intermediate.Field> fields, Step source, Intermediate.Purpose purpose) {
        return new Intermediate(
                ++intermediateCount, fields, source, purpose, null, List.of(), !(source instanceof Step.Supplied));
    }

    /** Records, for EXPLAIN, the operators that a step evaluates. */
    public void addFragment(Step step, Operator fragment) {
        fragments.put(step, fragment);
    }

    public Optional<Operator> getFragment(Step step) {
        return Optional.ofNullable(fragments.get(step));
    }

    /** Returns the exchange that an intermediate result was made for. */
    public Optional<Exchange> getExchange(Intermediate intermediate) {
        return Optional.ofNullable(exchanges.get(intermediate.id()));
    }

    /** Returns the most general strategy that any part of a step needs. */
    public PlanStrategy getStrategy(Step step) {
        PlanStrategy strategy = step instanceof Step.OnCoordinator ? PlanStrategy.COORDINATOR : PlanStrategy.PUSH_DOWN;
        Set<Integer> visited = new HashSet<>();
        Deque<Intermediate> pending = new ArrayDeque<>(step.intermediates().toList());
        while (!pending.isEmpty()) {
            Intermediate intermediate = pending.pop();
            PlanStrategy needed =
                    switch (getExchange(intermediate).map(Exchange::kind).orElse(Exchange.Kind.MERGE)) {
                        case SHARD_UNION, MERGE, GATHER -> PlanStrategy.PUSH_DOWN;
                        case BROADCAST, REPARTITION -> PlanStrategy.SUBPLANS;
                        case FALLBACK -> PlanStrategy.COORDINATOR_FALLBACK;
                    };
            strategy = Collections.max(List.of(strategy, needed));
            if (visited.add(intermediate.id())) {
                intermediate.source().intermediates().forEach(pending::push);
            }
        }
        return strategy;
    }

    private Operator prepare(Operator planned) {
        Operator pruned = ColumnPruner.prune(planned);
        Operator hoisted = new FallibleExpressionHoister(types).hoist(pruned);
        return Operators.isSame(hoisted, pruned) ? pruned : ColumnPruner.prune(hoisted);
    }

    private ShardPruner createPruner(Operator root) {
        return new ShardPruner(root, types, parameterTypes);
    }

    /** @param alwaysRead whether the statement cannot finish without reading this fragment's rows */
    private Step buildStep(Operator planned, List<String> names, ShardPruner pruner, boolean alwaysRead) {
        Colocation colocation = getColocation(planned).orElse(null);
        Operator fragment = replaceExchanges(planned, colocation == null, pruner, alwaysRead);
        Step step = colocation == null
                ? new Step.OnCoordinator(
                        new SqlGenerator(SqlGenerator.Site.COORDINATOR)
                                .generateQuery(padding.padIntermediates(fragment), names),
                        mayWrite(fragment),
                        false)
                : buildShardStep(fragment, colocation, pruner.pruneFragment(fragment));
        addFragment(step, fragment);
        return step;
    }

    private static boolean mayWrite(Operator fragment) {
        Predicate<Scalar> mayWrite = node -> node.traits().isVolatile()
                && node.traits().coordinatorOnly() != null
                && !(node instanceof Scalar.Compound call && SEQUENCE_FUNCTIONS.contains(call.name()));
        return locksRows(fragment)
                || Operators.findAll(fragment, Operator.class).stream()
                        .flatMap(operator -> operator.expressions().stream())
                        .anyMatch(expression -> Scalars.contains(expression, mayWrite));
    }

    private Step buildShardStep(Operator fragment, Colocation colocation, ShardPruning pruning) {
        SqlGenerator generator = new SqlGenerator(SqlGenerator.Site.WORKER);
        SqlGenerator.TaskSql sql = generator.generateTask(fragment);
        boolean isPerShard = generator.usesShardRowType();
        Map<Long, String> pooledColumns =
                isPerShard ? null : ShardPooling.findPooledColumns(fragment, pruning, types.getMetadata());
        Operator padded = padding.padIntermediates(
                pooledColumns != null && pruning instanceof ShardPruning.All
                        ? padding.padSmallTables(fragment)
                        : fragment);
        if (!Operators.isSame(padded, fragment)) {
            sql = new SqlGenerator(SqlGenerator.Site.WORKER).generateTask(padded);
        }
        return new Step.OnShards(
                sql.head(),
                sql.body(),
                sql.tail(),
                colocation,
                pruning,
                locksRows(fragment),
                isPerShard,
                pooledColumns,
                Operators.findAll(fragment, IntermediateScan.class).isEmpty()
                        ? getJoinedRelations(Operators.findAll(fragment, Scan.class))
                        : List.of());
    }

    /** A partitioned table has no size of its own. */
    private static List<Relation> getJoinedRelations(List<Scan> scans) {
        List<Relation> relations =
                scans.stream().map(scan -> scan.table().getRelation()).toList();
        return relations.size() > 1
                        && relations.stream()
                                .noneMatch(relation -> relation instanceof DistributedTable table
                                        && table.traits().partitioned())
                ? relations.stream().distinct().toList()
                : List.of();
    }

    private Operator replaceExchanges(
            Operator operator, boolean onCoordinator, ShardPruner pruner, boolean alwaysRead) {
        if (operator instanceof Exchange exchange && exchange.kind() != Exchange.Kind.SHARD_UNION) {
            if (onCoordinator && getColocation(exchange.input()).isEmpty()) {
                return replaceExchanges(exchange.input(), true, pruner, alwaysRead);
            }
            Intermediate intermediate = buildIntermediate(exchange, pruner, alwaysRead && onCoordinator);
            return new IntermediateScan(
                    intermediate,
                    intermediate.columns(),
                    exchange.outputs(),
                    exchange.colocation() == null ? null : exchange.keys().getFirst());
        } else if (operator instanceof IntermediateScan scan
                && alwaysRead
                && scan.intermediate().source() instanceof Step.CountDistinct) {
            Intermediate counts = scan.intermediate();
            return new IntermediateScan(
                    new Intermediate(
                            counts.id(), counts.columns(), counts.source(), counts.purpose(), null, List.of(), false),
                    scan.fields(),
                    scan.outputs(),
                    null);
        }
        return Operators.mapChildren(
                operator,
                child -> replaceExchanges(
                        child,
                        onCoordinator,
                        pruner,
                        alwaysRead
                                && operator instanceof Operator.Unary unary
                                && Operators.isSame(child, unary.input())));
    }

    private Intermediate buildIntermediate(Exchange exchange, ShardPruner pruner, boolean alwaysRead) {
        Operator input = exchange.input();
        List<ColumnId> columns = input.outputs();
        List<Intermediate.Field> fields = types.getFields(input);
        List<Assignment> encoded = new ArrayList<>();
        for (Intermediate.Field field : fields) {
            ColumnId column = columns.get(field.index());
            encoded.add(
                    field.asText()
                            ? Assignment.create(
                                    column.getName(), Scalars.applyTextFunction(field::encode, column.toScalar()))
                            : Assignment.createIdentity(column));
        }
        if (exchange.colocation() != null) {
            ColumnId key = exchange.keys().getFirst();
            encoded.add(Assignment.create(
                    "hash", Scalars.applyTextFunction(key.getHash().orElseThrow()::sql, key.toScalar())));
        }
        Step source = buildStep(new Project(input, encoded), List.of(), pruner, alwaysRead);
        Intermediate.Purpose purpose =
                switch (exchange.kind()) {
                    case SHARD_UNION, MERGE -> Intermediate.Purpose.MERGE;
                    case GATHER, FALLBACK -> Intermediate.Purpose.GATHER;
                    case BROADCAST, REPARTITION -> Intermediate.Purpose.SUBPLAN;
                };
        Intermediate intermediate = new Intermediate(
                ++intermediateCount,
                fields,
                source,
                purpose,
                exchange.colocation(),
                exchange.colocation() != null
                        ? List.of()
                        : exchange.keys().stream().map(columns::indexOf).toList(),
                !alwaysRead || purpose != Intermediate.Purpose.MERGE);
        exchanges.put(intermediate.id(), exchange);
        return intermediate;
    }
}
