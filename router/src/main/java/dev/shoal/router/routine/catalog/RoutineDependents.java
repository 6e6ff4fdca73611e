package dev.shoal.router.routine.catalog;

import dev.shoal.catalog.Row;
import dev.shoal.catalog.SqlConnection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The objects through which a statement can run a routine without naming it. Relations and routines go by unqualified name.
 *
 * @param viewCalls the routines that each view calls
 * @param defaultCalls the routines that each table's defaults call
 * @param capturingRelations the relations whose writes may fire a routed trigger
 * @param distributedRoutines the OIDs that create_distributed_function has declared
 */
public record RoutineDependents(
        Map<String, Set<String>> viewCalls,
        Map<String, Set<String>> defaultCalls,
        List<UserTrigger> triggers,
        Set<String> capturingRelations,
        Set<Long> distributedRoutines) {

    public boolean isEmpty() {
        return viewCalls.isEmpty()
                && defaultCalls.isEmpty()
                && triggers.isEmpty()
                && capturingRelations.isEmpty()
                && distributedRoutines.isEmpty();
    }

    public static RoutineDependents load(SqlConnection coordinator) {
        Map<String, Set<String>> viewCalls = new HashMap<>();
        Map<String, Set<String>> defaultCalls = new HashMap<>();
        Set<String> capturingRelations = new HashSet<>();
        Set<Long> distributedRoutines = new HashSet<>();
        boolean hasTriggers = false;
        for (Row row : coordinator.query("""
                SELECT 'view', view_name, pg_catalog.unnest(routine_names) FROM shoal.list_view_calls()
                UNION ALL SELECT 'default', * FROM shoal.list_default_calls()
                UNION ALL SELECT 'capturing', *, '' FROM shoal.list_capturing_relations()
                UNION ALL SELECT 'declared', routine::pg_catalog.text, '' FROM shoal.distributed_routine
                UNION ALL (SELECT 'trigger', '', '' FROM shoal.list_user_triggers() LIMIT 1)""")) {
            switch (row.text(0)) {
                case "view" ->
                    viewCalls
                            .computeIfAbsent(row.text(1), name -> new HashSet<>())
                            .add(row.text(2));
                case "default" ->
                    defaultCalls
                            .computeIfAbsent(row.text(1), name -> new HashSet<>())
                            .add(row.text(2));
                case "capturing" -> capturingRelations.add(row.text(1));
                case "declared" -> distributedRoutines.add(row.int8(1));
                default -> hasTriggers = true;
            }
        }
        return new RoutineDependents(
                viewCalls,
                defaultCalls,
                hasTriggers ? UserTrigger.loadAll(coordinator) : List.of(),
                capturingRelations,
                distributedRoutines);
    }
}
