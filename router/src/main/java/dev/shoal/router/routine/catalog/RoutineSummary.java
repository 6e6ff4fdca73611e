package dev.shoal.router.routine.catalog;

import java.util.HashSet;
import java.util.Set;

/**
 * What some code may do, by itself or through the routines that it calls. A doubt counts as yes.
 *
 * @param reachesShards whether it names a relation whose statements need the router
 * @param runsUnknownSql whether it runs dynamic SQL or DDL
 * @param hasSideEffects whether calling it twice differs from calling it once
 * @param writesUnknownRelations whether it may write to more than {@code writtenNames}
 * @param relationNames the unqualified names of the relations that it reads or writes
 * @param calledNames the unqualified names of the functions that it calls
 */
public record RoutineSummary(
        boolean reachesShards,
        boolean runsUnknownSql,
        boolean hasSideEffects,
        boolean writesUnknownRelations,
        Set<String> relationNames,
        Set<String> writtenNames,
        Set<String> calledNames) {
    public static final RoutineSummary EMPTY =
            new RoutineSummary(false, false, false, false, Set.of(), Set.of(), Set.of());

    /** The entry of {@code calledNames} that stands for a read of the setting {@code role}. */
    static final String ROLE_SETTING_READ = "shoal role setting";

    public boolean readsRoleSetting() {
        return calledNames.contains(ROLE_SETTING_READ);
    }

    public boolean isInterpreted() {
        return reachesShards || runsUnknownSql;
    }

    public boolean mayWrite(String relationName) {
        return writesUnknownRelations || writtenNames.contains(relationName);
    }

    public boolean mayRead(String relationName) {
        return runsUnknownSql || relationNames.contains(relationName);
    }

    public RoutineSummary merge(RoutineSummary other) {
        return new RoutineSummary(
                reachesShards || other.reachesShards,
                runsUnknownSql || other.runsUnknownSql,
                hasSideEffects || other.hasSideEffects,
                writesUnknownRelations || other.writesUnknownRelations,
                union(relationNames, other.relationNames),
                union(writtenNames, other.writtenNames),
                union(calledNames, other.calledNames));
    }

    private static Set<String> union(Set<String> first, Set<String> second) {
        if (first.containsAll(second)) {
            return first;
        }
        Set<String> union = new HashSet<>(first);
        union.addAll(second);
        return union;
    }
}
