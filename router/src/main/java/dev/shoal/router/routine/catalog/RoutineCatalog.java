package dev.shoal.router.routine.catalog;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.catalog.function.StatisticsNames;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The routines and views of one catalog version that the router must interpret or expand. */
public final class RoutineCatalog {
    private static final Cache<CatalogSnapshot, RoutineCatalog> BY_SNAPSHOT =
            Caffeine.newBuilder().weakKeys().build();

    private final Map<Long, RoutineSummary> routinesByOid = new HashMap<>();
    private final Map<String, RoutineSummary> routinesByName = new HashMap<>();
    private final Map<Long, Set<String>> assignedNewFields = new HashMap<>();
    private final RoutineDependents dependents;
    private final boolean committed;
    private final Map<String, List<TriggerType>> firedTriggerTypes = new HashMap<>();
    private final Set<String> interpretedDefaultTables = new HashSet<>();
    private final Set<String> interpretedNames = new HashSet<>();
    private final Set<String> expandedViewNames = new HashSet<>();

    /** Reads the routines that belong to {@code snapshot}, for {@link #get} to return. */
    public static void load(SqlConnection coordinator, CatalogSnapshot snapshot, boolean committed) {
        BY_SNAPSHOT.put(snapshot, new RoutineCatalog(coordinator, snapshot, committed));
    }

    public static RoutineCatalog get(CatalogSnapshot snapshot) {
        return Objects.requireNonNull(BY_SNAPSHOT.getIfPresent(snapshot), "the snapshot's routines are not loaded");
    }

    private RoutineCatalog(SqlConnection coordinator, CatalogSnapshot snapshot, boolean committed) {
        this.committed = committed;
        dependents = RoutineDependents.load(coordinator);
        List<Row> routines =
                coordinator.query("SELECT routine, name, is_volatile, source FROM shoal.list_routine_sources()");
        routines.forEach(routine -> routinesByName.put(routine.text(1), RoutineSummary.EMPTY));
        if (!snapshot.relations(DistributedTable.class).isEmpty()) {
            routinesByName.put(
                    StatisticsNames.PSEUDO_ROUTINE,
                    new RoutineSummary(true, false, false, false, Set.of(), Set.of(), Set.of()));
        }
        for (Row routine : routines) {
            RoutineSummary own = summarizeOwnCode(routine.text(3), routine.bool(2), snapshot);
            routinesByOid.put(routine.int8(0), own);
            assignedNewFields.put(
                    routine.int8(0), SourceFacts.scan(routine.text(3)).assignedNewFields());
            routinesByName.merge(routine.text(1), own, RoutineSummary::merge);
        }
        Map<String, RoutineSummary> closures = new HashMap<>();
        routinesByOid.replaceAll((oid, own) -> addCallees(own));
        for (Row routine : routines) {
            closures.merge(routine.text(1), getSummary(routine.int8(0)), RoutineSummary::merge);
        }
        routinesByName.putAll(closures);
        closures.forEach((name, summary) -> {
            if (summary.isInterpreted()) {
                interpretedNames.add(name);
            }
        });
        expandedViewNames.addAll(findReachingNames(dependents.viewCalls()));
        interpretedDefaultTables.addAll(findReachingNames(dependents.defaultCalls()));
        for (UserTrigger trigger : findFiredTriggers(dependents, snapshot)) {
            firedTriggerTypes
                    .computeIfAbsent(trigger.relationName(), name -> new ArrayList<>())
                    .add(trigger.type());
        }
    }

    private Set<String> findReachingNames(Map<String, Set<String>> callsByRelation) {
        return callsByRelation.entrySet().stream()
                .filter(entry -> entry.getValue().stream()
                        .anyMatch(call -> getSummary(call).reachesShards()))
                .map(Map.Entry::getKey)
                .collect(Collectors.toSet());
    }

    /** The router fires routed triggers, and those of a view if the view or one of them reaches shards. */
    private List<UserTrigger> findFiredTriggers(RoutineDependents current, CatalogSnapshot snapshot) {
        Set<Long> views = current.triggers().stream()
                .filter(trigger -> trigger.onView()
                        && trigger.plpgsql()
                        && (snapshot.mentionsDistributed(trigger.relationName())
                                || getSummary(trigger.functionOid()).reachesShards()))
                .map(UserTrigger::relationOid)
                .collect(Collectors.toSet());
        return current.triggers().stream()
                .filter(trigger -> trigger.routed() || views.contains(trigger.relationOid()))
                .toList();
    }

    /** Whether routers that use this catalog treat every statement as {@code current} requires. */
    public boolean isUpToDateWith(RoutineDependents current, CatalogSnapshot snapshot) {
        return findReachingNames(current.viewCalls()).equals(expandedViewNames)
                && findReachingNames(current.defaultCalls()).equals(interpretedDefaultTables)
                && current.distributedRoutines().equals(dependents.distributedRoutines())
                && current.capturingRelations().equals(dependents.capturingRelations())
                && findFiredTriggers(current, snapshot).equals(findFiredTriggers(dependents, snapshot));
    }

    /** Whether the catalog is without the uncommitted DDL of the transaction that loaded it. */
    public boolean isCommitted() {
        return committed;
    }

    public boolean isDeclaredDistributed(long routineOid) {
        return dependents.distributedRoutines().contains(routineOid);
    }

    public boolean hasInterceptedRelations() {
        return !firedTriggerTypes.isEmpty() || !interpretedDefaultTables.isEmpty();
    }

    /** Whether a write to a relation of this name may make the router fire a trigger or evaluate a default. */
    public boolean isInterceptedRelation(String relationName) {
        return firedTriggerTypes.containsKey(relationName)
                || dependents.capturingRelations().contains(relationName)
                || hasInterpretedDefault(relationName);
    }

    public boolean hasInterpretedDefault(String relationName) {
        return interpretedDefaultTables.contains(relationName);
    }

    /** Returns the types of the triggers that the router may fire for a relation of this name. */
    public List<TriggerType> getFiredTriggerTypes(String relationName) {
        List<TriggerType> own = firedTriggerTypes.get(relationName);
        // A partition inherits its parent's triggers.
        return own != null || !dependents.capturingRelations().contains(relationName)
                ? Objects.requireNonNullElse(own, List.of())
                : firedTriggerTypes.values().stream()
                        .flatMap(List::stream)
                        .filter(TriggerType::interceptsRows)
                        .toList();
    }

    /** Whether a BEFORE INSERT trigger may set the distribution column, and so decide the row's shard. */
    public boolean assignsKey(UserTrigger trigger, DistributedTable table) {
        return trigger.type().interceptsRows()
                && trigger.type().firesOn("INSERT")
                && assignedNewFields
                        .getOrDefault(trigger.functionOid(), Set.of())
                        .contains(table.key().name());
    }

    public boolean usesTriggerDepth() {
        return dependents.triggers().stream().anyMatch(UserTrigger::usesDepth);
    }

    private RoutineSummary summarizeOwnCode(String source, boolean isVolatile, CatalogSnapshot snapshot) {
        SourceFacts facts = SourceFacts.scan(source);
        Set<String> calledNames = new HashSet<>(facts.calledNames());
        facts.relationNames()
                .forEach(name -> calledNames.addAll(dependents.viewCalls().getOrDefault(name, Set.of())));
        facts.writtenNames()
                .forEach(name -> calledNames.addAll(dependents.defaultCalls().getOrDefault(name, Set.of())));
        dependents.triggers().stream()
                .filter(trigger -> facts.writtenNames().contains(trigger.relationName()))
                .forEach(trigger -> calledNames.add(trigger.functionName()));
        if (StatisticsNames.areUsedBy(source, facts.calledNames(), facts.relationNames())) {
            calledNames.add(StatisticsNames.PSEUDO_ROUTINE);
        }
        facts.stringWords().stream().filter(routinesByName::containsKey).forEach(calledNames::add);
        boolean reachesShards = Stream.concat(facts.relationNames().stream(), facts.stringWords().stream())
                        .anyMatch(snapshot::mentionsDistributed)
                || !Collections.disjoint(facts.writtenNames(), dependents.capturingRelations())
                || facts.writtenNames().stream().anyMatch(snapshot.getGlobalConstraints()::mayCaptureChanges);
        boolean runsUnknownSql = facts.runsDynamicSql() || facts.runsDdl();
        boolean callsVolatileFunction = calledNames.stream()
                .filter(name -> !routinesByName.containsKey(name))
                .flatMap(name -> snapshot.function(name).stream())
                .anyMatch(function -> function.volatility() == FunctionProperties.Volatility.VOLATILE);
        boolean writes = !facts.writtenNames().isEmpty();
        return new RoutineSummary(
                reachesShards,
                runsUnknownSql,
                callsVolatileFunction || (isVolatile && (writes || runsUnknownSql || facts.hasOtherEffects())),
                (isVolatile && runsUnknownSql) || (writes && writesIndirectly(facts.writtenNames(), snapshot)),
                facts.relationNames(),
                facts.writtenNames(),
                calledNames);
    }

    /** Whether a write to one of the relations may reach another, through a trigger, a foreign key, a partition or a view. */
    private static boolean writesIndirectly(Set<String> writtenNames, CatalogSnapshot snapshot) {
        return snapshot.relations(Relation.class).stream()
                .filter(relation -> writtenNames.contains(relation.name().name()))
                .anyMatch(relation -> !(relation instanceof DistributedTable table)
                        || table.traits().hasTriggers()
                        || table.traits().isReferenced()
                        || table.traits().partitioned());
    }

    private RoutineSummary addCallees(RoutineSummary own) {
        RoutineSummary summary = own;
        Set<String> visited = new HashSet<>();
        Deque<String> pending = new ArrayDeque<>(own.calledNames());
        while (!pending.isEmpty()) {
            String name = pending.pop();
            RoutineSummary callee = routinesByName.get(name);
            if (callee != null && visited.add(name)) {
                summary = summary.merge(callee);
                pending.addAll(callee.calledNames());
            }
        }
        return summary;
    }

    /** Summarizes the body of a DO block. */
    public RoutineSummary summarize(String source, CatalogSnapshot snapshot) {
        return addCallees(summarizeOwnCode(source, true, snapshot));
    }

    public RoutineSummary getSummary(long routineOid) {
        return routinesByOid.getOrDefault(routineOid, RoutineSummary.EMPTY);
    }

    /** Returns the merged summaries of all routines named {@code routineName}. */
    public RoutineSummary getSummary(String routineName) {
        return routinesByName.getOrDefault(routineName, RoutineSummary.EMPTY);
    }

    /** Returns the summaries of the routines that views of this name call. */
    public Stream<RoutineSummary> getViewCallSummaries(String viewName) {
        return dependents.viewCalls().getOrDefault(viewName, Set.of()).stream().map(this::getSummary);
    }

    public boolean isEmpty() {
        return interpretedNames.isEmpty() && expandedViewNames.isEmpty();
    }

    public boolean isInterpretedName(String routineName) {
        return interpretedNames.contains(routineName);
    }

    /** Whether a view of this name, in any schema, calls a routine that reaches shards. */
    public boolean isExpandedViewName(String viewName) {
        return expandedViewNames.contains(viewName);
    }
}
