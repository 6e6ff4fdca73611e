package dev.shoal.router.planner.distribution;

import static java.util.Objects.requireNonNull;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.ReferenceTable;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Equality;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.operator.With;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.property.Restrictions;
import dev.shoal.router.planner.rule.RuleContext;
import dev.shoal.sql.ast.query.Expression;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Drops the rows of a distributed table that match no relevant row of another table, its partner, before they leave the shards.
 * Valid where {@link Restrictions} shows that a row affects the result only if it matches one.
 */
final class SemiJoinReducer {
    /** Up to this size, the relevant rows of a reference table are cheap to send. */
    private static final long MAX_SHARED_BYTES = 32 << 20;

    /** A partner may have partners of its own. */
    private static final int MAX_DEPTH = 2;

    /** The keys of a distributed partner are worth moving if it is this many times smaller. */
    private static final int MIN_SIZE_RATIO = 4;

    private final RuleContext context;
    private final PropertyDeriver properties;
    private final boolean hasOneSnapshot;
    private final Restrictions restrictions;
    private final RuntimeFilterBuilder runtimeFilters;
    private final Map<TableInstance, Scan> scans = new HashMap<>();

    /** The conjuncts directly above each scan. */
    private final Map<TableInstance, List<Scalar>> filters = new HashMap<>();

    /** The rows of partners whose filters are costly, computed once for the tasks and for the query itself. */
    private final Map<TableInstance, IntermediateScan> shared = new HashMap<>();

    /** Identifies the subquery of a semi-join. */
    private record Signature(TableInstance table, TableInstance partner) {}

    SemiJoinReducer(Operator root, boolean hasOneSnapshot, RuleContext context) {
        this.context = context;
        this.properties = context.getProperties();
        this.hasOneSnapshot = hasOneSnapshot;
        this.restrictions = new Restrictions(root);
        this.runtimeFilters = new RuntimeFilterBuilder(context);
        Operators.findAll(root, Scan.class).forEach(scan -> scans.put(scan.table(), scan));
        for (Filter filter : Operators.findAll(root, Filter.class)) {
            if (filter.input() instanceof Scan scan) {
                filters.put(scan.table(), filter.conjuncts());
            }
        }
    }

    /** @param allowsSubplans whether a partner may be distributed, or have a filter that needs a subplan of its own */
    Operator reduce(Operator root, boolean allowsSubplans) {
        return reduce(root, getTables(root), allowsSubplans && hasOneSnapshot);
    }

    /**
     * Returns the equalities by which {@link #reduce} matches a filtered scan, and then its partners, with a row of a reference
     * table that passes all that table's filters. Each has the primary key of that table on the right.
     */
    List<Equality> findEnforcedLookups(Operator filteredScan) {
        List<Equality> lookups = new ArrayList<>();
        if (hasOneSnapshot
                && (filteredScan instanceof Filter filter ? filter.input() : filteredScan) instanceof Scan scan
                && scan.table().getDistributedTable().isPresent()) {
            addEnforcedLookups(scan, getTables(filteredScan), 1, lookups);
        }
        return lookups;
    }

    private void addEnforcedLookups(Scan scan, Set<TableInstance> excluded, int depth, List<Equality> lookups) {
        findEqualities(scan).forEach((partner, equalities) -> {
            List<Scalar> conjuncts = filters.getOrDefault(partner, List.of());
            if (!excluded.contains(partner)
                    && isUsable(scan.table(), partner, equalities, false)
                    && partner.getPrimaryKey()
                            .equals(List.of(equalities.getFirst().right()))
                    && conjuncts.stream().noneMatch(Scalars::hasSubquery)
                    && getCopyableFilters(requireNonNull(scans.get(partner)), false)
                                    .size()
                            == conjuncts.size()) {
                lookups.add(equalities.getFirst());
                if (depth < MAX_DEPTH) {
                    addEnforcedLookups(
                            requireNonNull(scans.get(partner)),
                            Set.copyOf(Operators.concat(excluded, List.of(partner))),
                            depth + 1,
                            lookups);
                }
            }
        });
    }

    private static Set<TableInstance> getTables(Operator root) {
        return Operators.findAll(root, Scan.class).stream().map(Scan::table).collect(Collectors.toSet());
    }

    private Operator reduce(Operator operator, Set<TableInstance> inside, boolean allowsSubplans) {
        if (operator instanceof Exchange) {
            return operator;
        } else if (!((operator instanceof Filter filter ? filter.input() : operator) instanceof Scan scan)) {
            return Operators.mapChildren(operator, child -> reduce(child, inside, allowsSubplans));
        } else if (scan.table().getDistributedTable().isEmpty()) {
            return operator;
        } else {
            Set<TableInstance> excluded = new HashSet<>(inside);
            Scalars.getSubqueries(operator.expressions()).forEach(subquery -> {
                if (subquery.signature() instanceof Signature applied) {
                    excluded.add(applied.partner);
                }
            });
            return Filter.create(operator, createSemiJoins(scan, excluded, allowsSubplans, 1));
        }
    }

    private List<Scalar> createSemiJoins(Scan scan, Set<TableInstance> excluded, boolean allowsSubplans, int depth) {
        List<Scalar> semiJoins = new ArrayList<>();
        findEqualities(scan).forEach((partner, equalities) -> {
            if (!excluded.contains(partner) && isUsable(scan.table(), partner, equalities, allowsSubplans)) {
                Set<TableInstance> onPath = new HashSet<>(excluded);
                onPath.add(partner);
                findRelevantRows(requireNonNull(scans.get(partner)), onPath, allowsSubplans, depth)
                        .map(rows -> Operators.copy(new Project(
                                rows,
                                equalities.stream()
                                        .map(equality -> Assignment.create(
                                                "", equality.right().toScalar()))
                                        .toList())))
                        .ifPresent(keys -> semiJoins.add(Scalars.createIn(
                                equalities.stream().map(Equality::left).toList(),
                                new Scalar.Subquery(
                                        Expression.Subquery.Kind.SET, keys, new Signature(scan.table(), partner)))));
            } else if (!excluded.contains(partner) && allowsSubplans) {
                createRuntimeFilter(scan, partner, equalities.getFirst()).ifPresent(semiJoins::add);
            }
        });
        return semiJoins;
    }

    /** For a distributed partner that is too large to send whatever keys its filters leave. */
    private Optional<Scalar> createRuntimeFilter(Scan scan, TableInstance partner, Equality equality) {
        Scan partnerScan = scans.get(partner);
        if (!isCopyable(partnerScan) || partner.getDistributedTable().isEmpty()) {
            return Optional.empty();
        }
        List<Scalar> conjuncts = getCopyableFilters(requireNonNull(partnerScan), true).stream()
                .filter(conjunct -> !Scalars.hasSubquery(conjunct))
                .toList();
        Metadata metadata = context.getMetadata();
        if (conjuncts.isEmpty()
                || metadata.getSize(partner.getRelation()).bytes()
                        > MIN_SIZE_RATIO
                                * metadata.getSize(scan.table().getRelation()).bytes()) {
            return Optional.empty();
        }
        return runtimeFilters.build(
                Filter.create(scan, filters.getOrDefault(scan.table(), List.of())),
                equality,
                new Filter(new Scan(partner, partnerScan.outputs(), null, null), conjuncts),
                new Signature(scan.table(), partner));
    }

    private static boolean isCopyable(@Nullable Scan scan) {
        return scan != null
                && scan.sample() == null
                && !scan.table().isTarget()
                && scan.outputs().stream().noneMatch(ColumnId::isSystemColumn);
    }

    /** Returns the rows of a partner that can affect the result; empty if nothing restricts them. */
    private Optional<Operator> findRelevantRows(
            Scan partner, Set<TableInstance> excluded, boolean allowsSubplans, int depth) {
        List<Scalar> conjuncts = new ArrayList<>(getCopyableFilters(partner, allowsSubplans));
        // A filter whose subquery reads the table that is being reduced would compute that twice.
        conjuncts.removeIf(conjunct -> Scalars.getSubqueries(List.of(conjunct)).stream()
                .flatMap(subquery -> Operators.findAll(subquery.query(), Scan.class).stream())
                .anyMatch(scan -> excluded.contains(scan.table())));
        if (isWorthSharing(partner, conjuncts)) {
            return Optional.of(shared.computeIfAbsent(
                    partner.table(),
                    table -> new IntermediateScan(
                            context.getSteps()
                                    .buildIntermediate(
                                            new Filter(partner, conjuncts),
                                            "the rows of " + table.getAlias() + " are shared"),
                            partner.outputs())));
        }
        if (depth < MAX_DEPTH) {
            conjuncts.addAll(createSemiJoins(partner, excluded, false, depth + 1));
        }
        return conjuncts.isEmpty()
                ? Optional.empty()
                : Optional.of(new Filter(new Scan(partner.table(), partner.outputs(), null, null), conjuncts));
    }

    private List<Scalar> getCopyableFilters(Scan scan, boolean allowsSubplans) {
        return filters.getOrDefault(scan.table(), List.of()).stream()
                .filter(conjunct -> {
                    Filter filter = new Filter(new Scan(scan.table(), scan.outputs(), null, null), List.of(conjunct));
                    PropertyDeriver.Effects effects = properties.getEffects(filter);
                    return properties.isSelfContained(filter)
                            && effects.isRepeatable()
                            && effects.coordinatorOnly() == null
                            && Operators.findAll(filter, With.class).isEmpty()
                            && (allowsSubplans || !effects.readsShards());
                })
                .toList();
    }

    /** Each task would evaluate a filter's subquery again. */
    private boolean isWorthSharing(Scan partner, List<Scalar> conjuncts) {
        return conjuncts.size()
                        == filters.getOrDefault(partner.table(), List.of()).size()
                && !properties.readsShards(new Filter(partner, conjuncts))
                && partner.lock() == null
                && Scalars.getSubqueries(conjuncts).stream()
                        .anyMatch(subquery ->
                                !Operators.findAll(subquery.query(), Scan.class).isEmpty())
                && partner.outputs().stream()
                        .allMatch(
                                column -> column.getDeclaration().orElseThrow().typeKind() == Column.TypeKind.SCALAR)
                && context.getMetadata().getSize(partner.table().getRelation()).bytes() <= MAX_SHARED_BYTES;
    }

    /** Replaces the filtered scan of each shared partner by its intermediate result. */
    Operator readSharedPartners(Operator planned) {
        if (shared.isEmpty()) {
            return planned;
        }
        return Operators.rewriteBottomUp(
                planned,
                operator -> operator instanceof Filter filter
                                && filter.input() instanceof Scan scan
                                && filter.conjuncts().equals(filters.get(scan.table()))
                        ? shared.containsKey(scan.table()) ? shared.get(scan.table()) : filter
                        : operator);
    }

    /**
     * For the rows of a reduced scan whose duplicates do not matter, reads the same values from the partner instead: the search for
     * each of the partner's rows can stop at its first match.
     */
    Operator probeFromPartner(Operator planned, List<ColumnId> columns) {
        if (!(planned instanceof Filter filter && filter.input() instanceof Scan scan) || scan.lock() != null) {
            return planned;
        }
        for (Scalar conjunct : filter.conjuncts()) {
            if (conjunct instanceof Scalar.Compound in
                    && in.form() == Scalar.Form.ANY
                    && in.operands().getLast() instanceof Scalar.Subquery partner
                    && partner.signature() instanceof Signature
                    && StepBuilder.getColocation(partner.query()).isEmpty()) {
                List<ColumnId> compared =
                        List.copyOf(Scalars.getColumns(in.operands().getFirst()));
                List<ColumnId> keys = partner.query().outputs();
                if (compared.size() == keys.size()
                        && columns.stream()
                                .allMatch(column -> compared.contains(column)
                                        && column.isEqualityExact()
                                        && column.hasSameType(keys.get(compared.indexOf(column))))) {
                    Operator rest = Filter.create(
                            scan,
                            filter.conjuncts().stream()
                                    .filter(other -> !Operators.isSame(other, conjunct))
                                    .toList());
                    Scalar.Subquery probe = new Scalar.Subquery(
                            Expression.Subquery.Kind.SET, Operators.copy(Project.select(rest, compared)));
                    return new Project(
                            new Filter(partner.query(), List.of(Scalars.createIn(keys, probe))),
                            columns.stream()
                                    .map(column -> new Assignment(
                                            column,
                                            keys.get(compared.indexOf(column)).toScalar()))
                                    .toList());
                }
            }
        }
        return planned;
    }

    private boolean isUsable(
            TableInstance table, TableInstance partner, List<Equality> equalities, boolean allowsSubplans) {
        Scan scan = scans.get(partner);
        if (scan == null || !isCopyable(scan)) {
            return false;
        }
        DistributedTable distributed = partner.getDistributedTable().orElse(null);
        if (distributed == null) {
            return partner.getRelation() instanceof ReferenceTable;
        }
        Equality keys = new Equality(
                table.getDistributionColumn().orElse(equalities.getFirst().right()),
                partner.getDistributionColumn().orElseThrow());
        Metadata metadata = context.getMetadata();
        return allowsSubplans
                && ((equalities.contains(keys)
                                && table.getDistributedTable()
                                        .filter(distributed::isColocatedWith)
                                        .isPresent())
                        || (!getCopyableFilters(scan, true).isEmpty()
                                && metadata.getSize(distributed).bytes() * MIN_SIZE_RATIO
                                        <= metadata.getSize(table.getRelation()).bytes()));
    }

    /** Returns, by partner, the equalities that a row must satisfy, each with the partner's column on the right. */
    private Map<TableInstance, List<Equality>> findEqualities(Scan scan) {
        Map<TableInstance, List<Equality>> byPartner = new LinkedHashMap<>();
        for (ColumnId column : scan.outputs()) {
            for (ColumnId other : restrictions.getEqualityClosure(column)) {
                other.getTable()
                        .filter(table -> table != scan.table())
                        .ifPresent(table -> byPartner
                                .computeIfAbsent(table, key -> new ArrayList<>())
                                .add(new Equality(column, other)));
            }
        }
        return byPartner;
    }
}
