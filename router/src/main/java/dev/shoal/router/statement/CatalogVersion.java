package dev.shoal.router.statement;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.executor.task.LoadedCatalog;
import dev.shoal.router.routine.catalog.RoutineCatalog;
import dev.shoal.sql.ShoalException;
import java.util.Set;

/**
 * One version of the catalog, with all that a router derives from it and drops with it.
 *
 * @param divergedNames the tables that a direct connection has changed on the coordinator alone, and the views over them
 */
public record CatalogVersion(
        LoadedCatalog catalog, UserCodeProperties userCode, PlanCache planCache, Set<String> divergedNames) {
    public static CatalogVersion load(SqlConnection coordinator, boolean committed) {
        LoadedCatalog catalog = LoadedCatalog.load(coordinator);
        RoutineCatalog.load(coordinator, catalog.snapshot(), committed);
        return new CatalogVersion(
                catalog, UserCodeProperties.load(coordinator, catalog.snapshot()), new PlanCache(), Set.of());
    }

    public CatalogVersion withDivergedNames(Set<String> names) {
        return names.equals(divergedNames) ? this : new CatalogVersion(catalog, userCode, new PlanCache(), names);
    }

    void checkNotDiverged(Set<String> relationNames) {
        relationNames.stream().filter(divergedNames::contains).findFirst().ifPresent(name -> {
            throw ShoalException.refuse(
                    "the shards of \"" + name
                            + "\" lack a change that was made on a direct connection to the coordinator",
                    "Undo the change there, or call synchronize_table for the changed table through Shoal.");
        });
    }

    public CatalogSnapshot snapshot() {
        return catalog.snapshot();
    }
}
