package dev.shoal.router.routine.trigger;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.nested.NestedStatementRunner;
import dev.shoal.router.protocol.FormatCodes;
import dev.shoal.router.routine.call.Routine;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.router.routine.catalog.RoutineDependents;
import dev.shoal.router.routine.catalog.UserTrigger;
import dev.shoal.router.routine.delegation.ShardTriggers;
import dev.shoal.router.routine.runtime.RoutineContext;
import dev.shoal.sql.Quote;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.lexer.Keywords;
import dev.shoal.sql.lexer.Statement;
import dev.shoal.sql.lexer.StatementSplitter;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** Keeps the set of routed triggers in step with the schema, after each statement that may have changed it. */
public final class TriggerRouter {
    /** Routing one trigger can make another's function need the router. A longer chain than this does not occur in practice. */
    private static final int MAX_ROUNDS = 50;

    /** A name that sorts after those of all companion triggers. */
    private static final String COMPANION_NAME_LIMIT = "shoal_route_~";

    private static final Set<String> SCHEMA_COMMANDS = Keywords.words("create alter drop select with do call");
    private static final Set<String> IRRELEVANT_OBJECTS =
            Keywords.words("database role user group tablespace system sequence subscription publication statistics");
    private static final ThreadLocal<Boolean> RUNNING = ThreadLocal.withInitial(() -> false);

    private TriggerRouter() {}

    public static void synchronize(Statement statement, Supplier<Execution> executions) {
        if (RUNNING.get()
                || !Keywords.isIn(SCHEMA_COMMANDS, statement.tokens().getFirst())
                || (statement.tokens().size() > 1
                        && Keywords.isIn(IRRELEVANT_OBJECTS, statement.tokens().get(1)))
                || statement.tokens().stream().anyMatch(token -> token.is("concurrently"))
                || (statement.startsWith("create", "table")
                        && statement.tokens().stream().noneMatch(token -> token.is("of")))) {
            return;
        }
        RUNNING.set(true);
        try {
            int round = 0;
            while (round < MAX_ROUNDS && runRound(executions)) {
                round++;
            }
        } finally {
            RUNNING.remove();
        }
    }

    /** Returns whether it changed a trigger. */
    private static boolean runRound(Supplier<Execution> executions) {
        Execution execution = executions.get();
        SqlConnection coordinator = execution.statement().planContext().coordinator();
        RoutineDependents dependents = RoutineDependents.load(coordinator);
        if (dependents.isEmpty()) {
            return false;
        }
        RoutineCatalog known = RoutineCatalog.get(execution.statement().getCatalog());
        if (!known.isUpToDateWith(dependents, execution.statement().getCatalog())) {
            execution.statement().catalogChanged();
        }
        List<UserTrigger> routed = chooseRoutedTriggers(
                dependents.triggers(), execution.statement().getCatalog());
        Map<UserTrigger, String> shardBodies = routed.isEmpty()
                ? Map.of()
                : RoutineContext.run(
                        execution.statement().getNestedStatementRunner(),
                        executions,
                        context -> findShardBodies(routed, dependents.triggers(), context));
        List<Row> steps = coordinator.query(
                "SELECT * FROM shoal.list_trigger_routing_statements($1, $2)",
                routed.stream().map(UserTrigger::oid).toList(),
                routed.stream()
                        .map(trigger -> shardBodies.getOrDefault(trigger, ""))
                        .toList());
        if (steps.isEmpty()) {
            routed.stream()
                    .filter(trigger ->
                            trigger.onDistributedTable() && !trigger.routed() && !shardBodies.containsKey(trigger))
                    .findFirst()
                    .ifPresent(trigger -> {
                        throw ShoalException.refuse(
                                describe(trigger) + " must run in the router, which only the table's owner can arrange",
                                "Run the statement as the owner of \"" + trigger.relationName() + "\".");
                    });
            return false;
        }
        NestedStatementRunner runner = execution.statement().getNestedStatementRunner();
        for (Row step : steps) {
            for (Statement command : StatementSplitter.split(step.text(0), true)) {
                runner.execute(command.text(), List.of(), FormatCodes.TEXT).close();
            }
        }
        return true;
    }

    private static List<UserTrigger> chooseRoutedTriggers(List<UserTrigger> triggers, CatalogSnapshot catalog) {
        RoutineCatalog routines = RoutineCatalog.get(catalog);
        List<UserTrigger> onTables =
                triggers.stream().filter(trigger -> !trigger.onView()).toList();
        Set<UserTrigger> required = new HashSet<>();
        onTables.stream()
                .filter(trigger -> needsRouter(trigger, routines, catalog))
                .forEach(required::add);
        if (!required.isEmpty()) {
            // A server counts only the triggers that it runs itself.
            onTables.stream()
                    .filter(trigger -> trigger.usesDepth() && trigger.plpgsql())
                    .forEach(required::add);
        }
        Map<Long, List<UserTrigger>> requiredByRelation =
                required.stream().collect(Collectors.groupingBy(UserTrigger::relationOid));
        List<UserTrigger> routed = onTables.stream()
                .filter(trigger -> required.contains(trigger)
                        || requiredByRelation.getOrDefault(trigger.relationOid(), List.of()).stream()
                                .anyMatch(other -> mustFollowIntoRouter(trigger, other, triggers)))
                .toList();
        routed.stream().filter(trigger -> !trigger.plpgsql()).findFirst().ifPresent(trigger -> {
            throw ShoalException.refuse(
                    describe(trigger) + " must run in the router, but " + trigger.functionName()
                            + "() is not written in PL/pgSQL",
                    "Write the function in PL/pgSQL, or rename the trigger so that it fires after the table's other triggers.");
        });
        return routed;
    }

    /** A table's triggers run on its shards only if all of them can, since the router fires the others at another time. */
    private static Map<UserTrigger, String> findShardBodies(
            List<UserTrigger> routed, List<UserTrigger> all, RoutineContext context) {
        Map<UserTrigger, String> bodies = new HashMap<>();
        for (UserTrigger trigger : routed) {
            boolean keepsFiringOrder = !trigger.type().interceptsRows()
                    || all.stream()
                            .filter(other -> other.relationOid() == trigger.relationOid()
                                    && other.type().interceptsRows()
                                    && !routed.contains(other))
                            .allMatch(other -> other.name().compareTo(COMPANION_NAME_LIMIT) > 0
                                    || !other.type().sharesEventWith(trigger.type()));
            if (keepsFiringOrder
                    && trigger.type().isRowLevel()
                    && !trigger.hasTransitionTables()
                    && !trigger.usesDepth()
                    && !trigger.constraintTrigger()
                    && context.getCatalog().relation(trigger.relationOid()).orElse(null)
                            instanceof DistributedTable table
                    && !context.getRoutines().assignsKey(trigger, table)) {
                Routine.findCandidates(List.of(trigger.functionSchema(), trigger.functionName()), context).stream()
                        .filter(function -> function.oid() == trigger.functionOid()
                                && (!function.securityDefiner() || trigger.ownedByDatabaseOwner()))
                        .filter(function -> !(trigger.type().firesOn("UPDATE")
                                && ShardTriggers.expectsKeyChange(function, table, context)))
                        .flatMap(function -> ShardTriggers.findBody(function, table, context).stream())
                        .forEach(body -> bodies.put(trigger, body));
            }
        }
        Set<Long> tablesInRouter = routed.stream()
                .filter(trigger -> trigger.type().isRowLevel() && !bodies.containsKey(trigger))
                .map(UserTrigger::relationOid)
                .collect(Collectors.toSet());
        bodies.keySet().removeIf(trigger -> tablesInRouter.contains(trigger.relationOid()));
        return bodies;
    }

    private static boolean needsRouter(UserTrigger trigger, RoutineCatalog routines, CatalogSnapshot catalog) {
        if (routines.getSummary(trigger.functionOid()).reachesShards()) {
            return true;
        }
        return trigger.onDistributedTable()
                && (!trigger.type().isRowLevel()
                        || trigger.hasTransitionTables()
                        || (catalog.relation(trigger.relationOid()).orElse(null) instanceof DistributedTable table
                                && routines.assignsKey(trigger, table))
                        || !catalog.getFunctions()
                                .coordinatorOnlyCalls(Quote.identifier(trigger.functionName()) + "()")
                                .isEmpty());
    }

    /** Whether {@code trigger} would fire out of order, or once for each row, if it stayed on the server while {@code routed} does not. */
    private static boolean mustFollowIntoRouter(
            UserTrigger trigger, UserTrigger routed, List<UserTrigger> firingOrder) {
        if (!trigger.type().sharesEventWith(routed.type())) {
            return false;
        }
        if (trigger.type().interceptsRows()) {
            return routed.type().interceptsRows() && firingOrder.indexOf(trigger) < firingOrder.indexOf(routed);
        }
        return !trigger.onDistributedTable()
                && (trigger.plpgsql() || !trigger.type().isRowLevel());
    }

    private static String describe(UserTrigger trigger) {
        return "trigger \"" + trigger.name() + "\" of table \"" + trigger.relationName() + "\"";
    }
}
