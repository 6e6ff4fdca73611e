package dev.shoal.router.planner.query;

import dev.shoal.catalog.Colocation;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.analyzer.QueryAnalyzer;
import dev.shoal.router.planner.distribution.ExchangePlanner;
import dev.shoal.router.planner.fragment.ShardPruner;
import dev.shoal.router.planner.fragment.SortedMergePlanner;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.locking.RowLockingPlanner;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.property.Distribution;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.rule.Normalizer;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import dev.shoal.sql.lexer.Statement;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** Plans the queries of one statement: analyze, {@link #normalize}, then plan and generate. */
public final class QueryPlanner implements RowLockingPlanner.Context {
    private final Metadata metadata;
    private final List<Integer> parameterTypes;
    private final TypeResolver types;
    private final PropertyDeriver properties = new PropertyDeriver();
    private final StepBuilder steps;
    private boolean hasOneSnapshot;

    /** The shard groups that a statement needs, all of one co-location group. */
    public record Route(Colocation colocation, ShardPruning pruning) {}

    public QueryPlanner(Metadata metadata, int[] parameterTypes) {
        this.metadata = metadata;
        this.parameterTypes = Arrays.stream(parameterTypes).boxed().toList();
        this.types = new TypeResolver(metadata, this.parameterTypes);
        this.steps = new StepBuilder(types, this.parameterTypes);
    }

    @Override
    public Metadata getMetadata() {
        return metadata;
    }

    public List<Integer> getParameterTypes() {
        return parameterTypes;
    }

    @Override
    public TypeResolver getTypes() {
        return types;
    }

    @Override
    public PropertyDeriver getProperties() {
        return properties;
    }

    @Override
    public StepBuilder getSteps() {
        return steps;
    }

    /** Declares that all steps read the same rows, so that one may rely on what another finds. Writes and locks see later ones. */
    void assumeOneSnapshot() {
        hasOneSnapshot = true;
    }

    public QueryAnalyzer createAnalyzer(Statement statement) {
        return new QueryAnalyzer(statement, parameterTypes, metadata, types);
    }

    /** Inlines CTEs, removes unused columns and pushes filters down. The planning methods expect such a tree. */
    @Override
    public Operator normalize(Operator operator) {
        return new Normalizer(properties).normalize(operator);
    }

    /**
     * Returns the route of a tree that is valid as it stands on one shard group, for those parameters for which the pruning leaves
     * only one; empty if some table is not restricted to particular groups, or something needs the coordinator.
     */
    public Optional<Route> routeToSingleShard(Operator operator) {
        List<TableInstance> tables = Operators.findAll(operator, Scan.class).stream()
                .map(Scan::table)
                .filter(table -> table.getDistributedTable().isPresent())
                .toList();
        if (tables.isEmpty() || properties.getEffects(operator).coordinatorOnly() != null) {
            return Optional.empty();
        }
        DistributedTable first = tables.getFirst().getDistributedTable().orElseThrow();
        if (!tables.stream()
                .allMatch(table -> table.getDistributedTable().orElseThrow().isColocatedWith(first))) {
            return Optional.empty();
        }
        ShardPruning pruning = getShardPruning(operator);
        return pruning instanceof ShardPruning.All
                ? Optional.empty()
                : Optional.of(new Route(first.colocation(), pruning));
    }

    /** Plans a tree for wherever its rows are cheapest to compute. */
    public Operator plan(Operator operator) {
        return addExchanges(planRowLocks(operator));
    }

    private Operator planRowLocks(Operator operator) {
        return StepBuilder.locksRows(operator) ? RowLockingPlanner.rewrite(operator, this) : operator;
    }

    @Override
    public Operator addExchanges(Operator operator) {
        ExchangePlanner planner = createExchangePlanner(operator);
        return planner.finish(planner.plan(operator), operator.outputs());
    }

    /** @param names the names of the result columns; empty if they do not matter */
    public Step planStep(Operator operator, List<String> names) {
        Operator planned = plan(operator);
        return new SortedMergePlanner(types, steps).plan(planned).orElseGet(() -> steps.buildStep(planned, names));
    }

    /** Plans a tree as an intermediate result that any node can read. */
    public Intermediate planIntermediate(Operator operator) {
        return steps.buildIntermediate(plan(operator), "");
    }

    /** Plans a tree for the shards; empty if its rows do not end up there, or if the target of a write would have to move. */
    public Optional<Operator> planOnShards(Operator operator) {
        Operator planned = plan(operator);
        boolean movesTarget = Operators.findAll(planned, Exchange.class).stream()
                .flatMap(exchange -> Operators.findAll(exchange, Scan.class).stream())
                .anyMatch(scan -> scan.table().isTarget());
        return getDistribution(planned) instanceof Distribution.Partitioned && !movesTarget
                ? Optional.of(planned)
                : Optional.empty();
    }

    public Operator planOnCoordinator(Operator query) {
        Operator operator = planRowLocks(query);
        ExchangePlanner planner = createExchangePlanner(operator);
        return planner.finish(planner.planOnCoordinator(operator), operator.outputs());
    }

    public Distribution getDistribution(Operator planned) {
        return properties.getDistribution(planned);
    }

    /** Returns the shard groups on which the root fragment of a tree must run. */
    public ShardPruning getShardPruning(Operator operator) {
        boolean isRepartitioned = Operators.findInFragment(operator, Exchange.class).stream()
                .anyMatch(exchange -> exchange.colocation() != null);
        return isRepartitioned
                ? new ShardPruning.All()
                : new ShardPruner(operator, types, parameterTypes).pruneFragment(operator);
    }

    public List<Intermediate.Field> getFields(Operator operator) {
        return types.getFields(operator);
    }

    private ExchangePlanner createExchangePlanner(Operator root) {
        return new ExchangePlanner(root, hasOneSnapshot, metadata, types, properties, steps);
    }
}
