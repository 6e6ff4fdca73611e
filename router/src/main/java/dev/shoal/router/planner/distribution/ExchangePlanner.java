package dev.shoal.router.planner.distribution;

import dev.shoal.catalog.Colocation;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.operator.With;
import dev.shoal.router.planner.property.Distribution;
import dev.shoal.router.planner.property.Keys;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.rule.DistributionRule;
import dev.shoal.router.planner.rule.RuleContext;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * Plans one normalized tree from the scans up. An operator stays on the shards of its input if it is valid there; otherwise a
 * {@link DistributionRule} rewrites it; otherwise the coordinator evaluates it, which is valid for any operator.
 */
public final class ExchangePlanner implements RuleContext {
    private static final int GROUP_REDUCTION = 4;

    private final Metadata metadata;
    private final TypeResolver types;
    private final PropertyDeriver properties;
    private final StepBuilder steps;
    private final boolean hasOneSnapshot;
    private final SemiJoinReducer reducer;
    private final SubqueryPlanner subqueries;
    private final CoordinatorPlanner coordinator;
    private final IdentityHashMap<Operator, Operator> plans = new IdentityHashMap<>();
    private final IdentityHashMap<Operator, String> reasons = new IdentityHashMap<>();

    /** @param hasOneSnapshot whether all steps read the same rows, so that one may rely on what another finds */
    public ExchangePlanner(
            Operator root,
            boolean hasOneSnapshot,
            Metadata metadata,
            TypeResolver types,
            PropertyDeriver properties,
            StepBuilder steps) {
        this.metadata = metadata;
        this.types = types;
        this.properties = properties;
        this.steps = steps;
        this.hasOneSnapshot = hasOneSnapshot;
        this.reducer = new SemiJoinReducer(root, hasOneSnapshot, this);
        this.subqueries = new SubqueryPlanner(this);
        this.coordinator = new CoordinatorPlanner(this);
    }

    @Override
    public Metadata getMetadata() {
        return metadata;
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

    @Override
    public boolean hasOneSnapshot() {
        return hasOneSnapshot;
    }

    SemiJoinReducer getReducer() {
        return reducer;
    }

    SubqueryPlanner getSubqueryPlanner() {
        return subqueries;
    }

    /** Completes the planned form of the root, with exactly the given columns. */
    public Operator finish(Operator planned, List<ColumnId> outputs) {
        return Project.select(reducer.readSharedPartners(planned), outputs);
    }

    @Override
    public Operator plan(Operator operator) {
        if (operator instanceof Exchange || !properties.readsShards(operator)) {
            return operator;
        }
        Operator planned = plans.get(operator);
        if (planned == null) {
            planned = planInPlace(operator)
                    .or(() -> applyRules(operator).map(this::plan))
                    .orElseGet(() -> coordinator.plan(operator));
            plans.put(operator, planned);
        }
        return planned;
    }

    /** Plans a tree so that the coordinator can read its rows. */
    public Operator planOnCoordinator(Operator operator) {
        return coordinator.gather(operator, Exchange.Kind.MERGE, "");
    }

    /** Plans a tree so that every node can read all its rows; empty if a column cannot be transferred. */
    public Optional<Operator> planReplicated(Operator operator, String reason) {
        return properties.getDistribution(plan(operator)) instanceof Distribution.Replicated
                ? Optional.of(plan(operator))
                : broadcast(plan(reducer.reduce(operator, true)), reason);
    }

    Optional<Operator> broadcast(Operator planned, String reason) {
        return types.canTransfer(planned, true)
                ? Optional.of(new Exchange(planned, Exchange.Kind.BROADCAST, reason))
                : Optional.empty();
    }

    /** Plans a tree so that each shard group has the rows whose {@code key} hashes to it; empty if a column cannot be transferred. */
    public Optional<Operator> planPartitioned(Operator operator, ColumnId key, Colocation colocation, String reason) {
        return repartition(plan(reducer.reduce(operator, true)), key, colocation, reason);
    }

    Optional<Operator> repartition(Operator planned, ColumnId key, Colocation colocation, String reason) {
        return types.canTransfer(planned, true)
                ? Optional.of(new Exchange(planned, Exchange.Kind.REPARTITION, List.of(key), colocation, reason))
                : Optional.empty();
    }

    @Override
    public boolean canEvaluateOnShards(Scalar expression, boolean isConjunct, Operator input) {
        return getPartitioning(input)
                .flatMap(partitioning -> subqueries.planExpression(expression, isConjunct, input, partitioning))
                .isPresent();
    }

    @Override
    public Operator reduceBySemiJoins(Operator operator) {
        return reducer.reduce(operator, true);
    }

    @Override
    public void noteReason(Operator operator, String reason) {
        reasons.put(operator, reason);
    }

    Optional<String> getReason(Operator operator) {
        return Optional.ofNullable(reasons.get(operator));
    }

    /**
     * Returns the bytes of the tables that a tree's rows come from. Filters are ignored, since a wrong guess at one could broadcast
     * a large table. Subqueries add no rows, and groups are fewer than their rows.
     */
    long estimateBytes(Operator operator) {
        return switch (operator) {
            case Scan scan -> metadata.getSize(scan.table().getRelation()).bytes();
            case Aggregate aggregate ->
                aggregate.keys().isEmpty() ? 0 : estimateBytes(aggregate.input()) / GROUP_REDUCTION;
            case Join join
            when join.kind() == Join.Kind.LEFT && Keys.isUnique(join.right(), Scalars.getColumns(join.conjuncts())) ->
                estimateBytes(join.left());
            default -> operator.inputs().stream().mapToLong(this::estimateBytes).sum();
        };
    }

    private Optional<Operator> applyRules(Operator operator) {
        for (DistributionRule rule : DistributionRule.ALL) {
            Optional<Operator> rewritten = rule.apply(operator, this);
            if (rewritten.isPresent()) {
                return rewritten;
            }
        }
        return Optional.empty();
    }

    /** Returns the operator over its planned inputs, if concatenating its results on all shard groups gives its result. */
    private Optional<Operator> planInPlace(Operator operator) {
        return switch (operator) {
            case Join join -> new JoinPlanner(this).plan(join);
            case SetOperation operation -> planSetOperation(operation);
            case IntermediateScan scan -> Optional.of(scan);
            case Scan scan
            when properties.getDistribution(scan) instanceof Distribution.Partitioned partitioning ->
                subqueries.planExpressions(
                        scan, scan, Distribution.Partitioned.create(partitioning.colocation(), null));
            case Sort sort -> Optional.empty();
            case Limit limit when limit.dropsRows() -> Optional.empty();
            case Operator.Unary unary ->
                getPartitioning(unary.input())
                        .filter(partitioning -> isPartitionWise(unary, partitioning))
                        .flatMap(partitioning -> subqueries.planExpressions(unary, unary.input(), partitioning))
                        .map(planned -> withPlannedInputs(planned, this::plan));
            default -> Optional.empty();
        };
    }

    /** A planned tree may have more columns than the original, which matters to an operator that compares whole rows. */
    Operator withPlannedInputs(Operator operator, UnaryOperator<Operator> planner) {
        boolean needsExactColumns =
                operator instanceof Distinct || operator instanceof SetOperation || operator instanceof With;
        return operator.mapInputs(input ->
                needsExactColumns ? Project.select(planner.apply(input), input.outputs()) : planner.apply(input));
    }

    private static boolean isPartitionWise(Operator.Unary operator, Distribution.Partitioned input) {
        return switch (operator) {
            case Aggregate aggregate -> input.isGroupedBy(aggregate.getCommonKeys());
            case Distinct distinct -> input.isGroupedBy(distinct.getComparedColumns());
            case Window window -> window.getPartitionColumns().stream().allMatch(input::isGroupedBy);
            default -> true;
        };
    }

    /** Rows that a set operation compares must be in one shard group, so all but UNION ALL need a common key. */
    private Optional<Operator> planSetOperation(SetOperation operation) {
        Distribution.Partitioned first =
                getPartitioning(operation.inputs().getFirst()).orElse(null);
        if (first == null
                || !operation.inputs().stream()
                        .allMatch(branch -> getPartitioning(branch)
                                .filter(other -> other.isColocatedWith(first.colocation()))
                                .isPresent())) {
            return Optional.empty();
        }
        return Optional.of(withPlannedInputs(operation, this::plan))
                .filter(planned -> operation.isUnionAll()
                        || ((Distribution.Partitioned) properties.getDistribution(planned))
                                .isGroupedBy(planned.outputs()));
    }
}
