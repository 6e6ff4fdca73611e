package dev.shoal.router.planner.distribution;

import dev.shoal.catalog.Colocation;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Equality;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.property.Distribution;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Brings the rows that one outer join, or one tree of inner joins, can match into the same shard group, moving few bytes. */
final class JoinPlanner {
    /** A row that is moved crosses the network twice: to the router, and on to a worker. */
    private static final int REPARTITION_COST = 2;

    private final ExchangePlanner planner;
    private final PropertyDeriver properties;
    private final IdentityHashMap<Operator, Move> moves = new IdentityHashMap<>();

    /**
     * Some inputs that have been joined.
     *
     * @param partitioned those of them whose rows are on the shards
     * @param partitioning null if every node has all rows
     */
    private record Side(
            List<Operator> inputs, List<Operator> partitioned, Distribution.@Nullable Partitioned partitioning) {
        boolean hasColumn(ColumnId column) {
            return inputs.stream().anyMatch(input -> input.outputs().contains(column));
        }

        Side broadcast() {
            return new Side(inputs, List.of(), null);
        }

        Side repartition(ColumnId key, Colocation colocation) {
            return new Side(inputs, inputs, Distribution.Partitioned.create(colocation, key));
        }
    }

    /** @param destination null for a broadcast */
    private record Move(Operator input, Distribution.@Nullable Partitioned destination) {}

    /** A way to join two sides, with their distributions after {@code moves}. */
    private record Option(long cost, List<Move> moves, Side left, Side right) {}

    JoinPlanner(ExchangePlanner planner) {
        this.planner = planner;
        this.properties = planner.getProperties();
    }

    /** Each shard unpacks its own copy of a broadcast, which costs about a quarter of what sending it does. */
    static int getBroadcastCost(Colocation colocation) {
        return REPARTITION_COST + colocation.groups().size() / 4;
    }

    /** Returns nothing if the coordinator has to evaluate the join, or can do so more cheaply. */
    Optional<Operator> plan(Join join) {
        boolean inner = join.kind() == Join.Kind.INNER;
        JoinGraph graph = inner ? JoinGraph.flatten(join) : new JoinGraph(join.inputs(), join.conjuncts());
        List<Side> sides = graph.inputs().stream().map(this::createSide).toList();
        List<Equality> equalities = Equality.findAll(graph.conjuncts());
        Optional<Side> joined = inner
                ? joinInner(sides, equalities)
                : joinSides(sides.getFirst(), sides.getLast(), join.kind(), equalities);
        Distribution.Partitioned partitioning = joined.map(Side::partitioning).orElse(null);
        if (partitioning == null) {
            return Optional.empty();
        }
        IdentityHashMap<Operator, Operator> planned = new IdentityHashMap<>();
        for (Operator input : graph.inputs()) {
            Optional<Operator> placed = properties.isSelfContained(input)
                    ? planInput(input)
                    : planner.getSubqueryPlanner().planLateral(input, join, partitioning);
            if (placed.isEmpty()) {
                return Optional.empty();
            }
            planned.put(input, placed.get());
        }
        if (inner) {
            removeEnforcedFilters(graph, planned);
        }
        return rebuild(join, join, planned, partitioning);
    }

    /**
     * Removes the filter of a reference table that a moved table has been reduced by. Each moved row matches one row of it, which
     * passes that filter, and a worker's planner would count the filter's selectivity twice and choose nested loops.
     */
    private void removeEnforcedFilters(JoinGraph graph, IdentityHashMap<Operator, Operator> planned) {
        List<Equality> equalities = getClosure(Equality.findAll(graph.conjuncts()));
        for (Operator moved : graph.inputs().stream().filter(moves::containsKey).toList()) {
            Set<ColumnId> determined = new HashSet<>(moved.outputs());
            for (Equality lookup : planner.getReducer().findEnforcedLookups(moved)) {
                for (Operator input : graph.inputs()) {
                    if (determined.contains(lookup.left())
                            && equalities.contains(lookup)
                            && (input instanceof Filter filter ? filter.input() : input) instanceof Scan scan
                            && scan.outputs().contains(lookup.right())
                            && graph.conjuncts().stream()
                                    .allMatch(conjunct -> Scalars.cannotFail(conjunct)
                                            || Collections.disjoint(Scalars.getColumns(conjunct), scan.outputs()))) {
                        determined.addAll(scan.outputs());
                        planned.put(input, scan);
                    }
                }
            }
        }
    }

    /** A lateral input counts as being everywhere, and is then planned as a correlated subquery. */
    private Side createSide(Operator input) {
        Distribution.Partitioned partitioning = properties.isSelfContained(input)
                ? planner.getPartitioning(input).orElse(null)
                : null;
        return new Side(List.of(input), partitioning == null ? List.of() : List.of(input), partitioning);
    }

    private Optional<Operator> planInput(Operator input) {
        Move move = moves.get(input);
        if (move == null && planner.getPartitioning(input).isPresent()) {
            return Optional.of(planner.plan(input));
        } else if (move == null || move.destination == null) {
            return planner.planReplicated(
                    input, move == null ? "" : "the join is not on co-located distribution columns");
        }
        return planner.planPartitioned(
                input, move.destination.keys().iterator().next(), move.destination.colocation(), "");
    }

    private Optional<Operator> rebuild(
            Operator operator,
            Join root,
            IdentityHashMap<Operator, Operator> planned,
            Distribution.Partitioned partitioning) {
        if (planned.containsKey(operator)) {
            return Optional.of(planned.get(operator));
        }
        Join join = (Join) operator;
        Optional<Operator> left = rebuild(join.left(), root, planned, partitioning);
        Optional<Operator> right = rebuild(join.right(), root, planned, partitioning);
        return left.isEmpty() || right.isEmpty()
                ? Optional.empty()
                : planner.getSubqueryPlanner()
                        .planExpressions(
                                new Join(join.kind(), left.get(), right.get(), join.conjuncts()), root, partitioning);
    }

    /** Joins the sides that are co-located first, then the rest from the largest down. */
    private Optional<Side> joinInner(List<Side> sides, List<Equality> equalities) {
        List<Equality> implied = getClosure(equalities);
        List<Side> groups = new ArrayList<>();
        for (Side side : sides) {
            if (side.partitioning != null) {
                Side group = side;
                for (Iterator<Side> others = groups.iterator(); others.hasNext(); ) {
                    Side other = others.next();
                    if (areColocated(other, group, implied)) {
                        group = combine(other, group, Join.Kind.INNER);
                        others.remove();
                    }
                }
                groups.add(group);
            }
        }
        if (groups.size() > 1) {
            groups.sort(
                    Comparator.comparingLong(side -> hasTarget(side.inputs) ? Long.MIN_VALUE : -estimateBytes(side)));
        }
        Optional<Side> joined = groups.stream().findFirst();
        for (Side next : groups.stream().skip(1).toList()) {
            joined = joined.flatMap(left -> joinSides(left, next, Join.Kind.INNER, implied));
        }
        return joined;
    }

    private Optional<Side> joinSides(Side left, Side right, Join.Kind kind, List<Equality> equalities) {
        if (areColocated(left, right, equalities)
                || (left.partitioning == null && (right.partitioning == null || !kind.preservesLeft()))
                || (right.partitioning == null && !kind.preservesRight())) {
            return Optional.of(combine(left, right, kind));
        }
        return findOptions(left, right, kind, equalities).stream()
                .filter(option ->
                        !hasTarget(option.moves.stream().map(Move::input).toList()))
                .min(Comparator.comparingLong(Option::cost))
                .map(option -> {
                    option.moves.forEach(move -> moves.put(move.input, move));
                    return combine(option.left, option.right, kind);
                });
    }

    private static Side combine(Side left, Side right, Join.Kind kind) {
        return new Side(
                Operators.concat(left.inputs, right.inputs),
                Operators.concat(left.partitioned, right.partitioned),
                Stream.of(left.partitioning, right.partitioning)
                        .filter(Objects::nonNull)
                        .map(side -> kind == Join.Kind.INNER ? side : side.withNullableKeys())
                        .reduce(Distribution.Partitioned::combine)
                        .orElse(null));
    }

    private List<Option> findOptions(Side left, Side right, Join.Kind kind, List<Equality> equalities) {
        List<Option> options = new ArrayList<>(findMovesOfSecond(left, right, kind.preservesRight(), equalities));
        findMovesOfSecond(right, left, kind.preservesLeft(), equalities)
                .forEach(option -> options.add(
                        new Option(option.cost, option.moves, /* left= */ option.right, /* right= */ option.left)));
        for (Equality equality : findBetween(left, right, equalities)) {
            if (left.partitioning != null
                    && right.partitioning != null
                    && canRepartition(left, equality.left())
                    && canRepartition(right, equality.right())) {
                Side newLeft = left.repartition(equality.left(), left.partitioning.colocation());
                Side newRight = right.repartition(equality.right(), left.partitioning.colocation());
                options.add(new Option(
                        REPARTITION_COST * (estimateBytes(left) + estimateBytes(right)),
                        List.of(
                                new Move(left.inputs.getFirst(), newLeft.partitioning),
                                new Move(right.inputs.getFirst(), newRight.partitioning)),
                        newLeft,
                        newRight));
            }
        }
        if (kind != Join.Kind.INNER) {
            // With no side left on the shards, the coordinator evaluates the join.
            List<Operator> gathered = Operators.concat(left.partitioned, right.partitioned);
            long cost = options.isEmpty()
                    ? 0
                    : REPARTITION_COST
                                    * gathered.stream()
                                            .mapToLong(planner::estimateBytes)
                                            .sum()
                            + 1;
            options.add(new Option(cost, createBroadcasts(gathered), left.broadcast(), right.broadcast()));
        }
        return options;
    }

    /** A side whose unmatched rows are preserved cannot be broadcast: every shard group would return them. */
    private List<Option> findMovesOfSecond(Side staying, Side moving, boolean preserved, List<Equality> equalities) {
        List<Option> options = new ArrayList<>();
        if (staying.partitioning == null) {
            return options;
        }
        Colocation colocation = staying.partitioning.colocation();
        for (Equality equality : findBetween(staying, moving, equalities)) {
            if (staying.partitioning.keys().contains(equality.left()) && canRepartition(moving, equality.right())) {
                Side moved = moving.repartition(equality.right(), colocation);
                options.add(new Option(
                        REPARTITION_COST * estimateBytes(moving),
                        List.of(new Move(moving.inputs.getFirst(), moved.partitioning)),
                        staying,
                        moved));
            }
        }
        if (!preserved) {
            options.add(new Option(
                    getBroadcastCost(colocation) * estimateBytes(moving),
                    createBroadcasts(moving.partitioned),
                    staying,
                    moving.broadcast()));
        }
        return options;
    }

    private static List<Move> createBroadcasts(List<Operator> inputs) {
        return inputs.stream().map(input -> new Move(input, null)).toList();
    }

    private boolean canRepartition(Side side, ColumnId key) {
        return side.inputs.size() == 1 && key.isPartitionable() && properties.isSelfContained(side.inputs.getFirst());
    }

    static boolean hasTarget(List<Operator> inputs) {
        return inputs.stream()
                .flatMap(input -> Operators.findAll(input, Scan.class).stream())
                .anyMatch(scan -> scan.table().isTarget());
    }

    private long estimateBytes(Side side) {
        return (side.partitioning == null ? side.inputs : side.partitioned)
                .stream().mapToLong(planner::estimateBytes).sum();
    }

    private static boolean areColocated(Side left, Side right, List<Equality> equalities) {
        Distribution.Partitioned one = left.partitioning;
        Distribution.Partitioned other = right.partitioning;
        return one != null
                && other != null
                && one.isColocatedWith(other.colocation())
                && equalities.stream()
                        .anyMatch(equality -> one.keys().contains(equality.left())
                                && other.keys().contains(equality.right()));
    }

    private static List<Equality> findBetween(Side left, Side right, List<Equality> equalities) {
        return equalities.stream()
                .filter(equality -> left.hasColumn(equality.left()) && right.hasColumn(equality.right()))
                .toList();
    }

    /** Adds what follows from {@code a = b} and {@code b = c}. */
    private static List<Equality> getClosure(List<Equality> equalities) {
        Map<ColumnId, Set<ColumnId>> classes = new LinkedHashMap<>();
        for (Equality equality : equalities) {
            Set<ColumnId> members = new LinkedHashSet<>(classes.getOrDefault(equality.left(), Set.of(equality.left())));
            members.addAll(classes.getOrDefault(equality.right(), Set.of(equality.right())));
            members.forEach(member -> classes.put(member, members));
        }
        return classes.entrySet().stream()
                .flatMap(entry -> entry.getValue().stream().map(other -> new Equality(entry.getKey(), other)))
                .toList();
    }
}
