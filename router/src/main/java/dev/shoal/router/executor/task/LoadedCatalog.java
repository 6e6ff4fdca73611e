package dev.shoal.router.executor.task;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.catalog.loader.Catalog;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/** A catalog snapshot, and what a router learns about the workers that stays true for as long as it does. */
public final class LoadedCatalog {
    private record TypeOnNode(int node, int type) {}

    private final CatalogSnapshot snapshot;
    private final String epochCheck;
    private final boolean hasDeferrableTriggers;
    private final UnloggedTables unloggedTables;
    private final Map<TypeOnNode, Integer> workerTypes = new ConcurrentHashMap<>();

    public static LoadedCatalog load(SqlConnection coordinator) {
        CatalogSnapshot snapshot = Catalog.load(coordinator);
        String deferrable =
                "SELECT EXISTS (SELECT FROM pg_catalog.pg_trigger JOIN shoal.managed_table ON relation = tgrelid WHERE tgdeferrable)";
        return new LoadedCatalog(snapshot, coordinator.queryRow(deferrable).bool(0), UnloggedTables.load(coordinator));
    }

    private LoadedCatalog(CatalogSnapshot snapshot, boolean hasDeferrableTriggers, UnloggedTables unloggedTables) {
        this.unloggedTables = unloggedTables;
        this.hasDeferrableTriggers = hasDeferrableTriggers;
        this.snapshot = snapshot;
        this.epochCheck = "SELECT WHERE NULL::shoal_epoch_" + snapshot.epoch() + ".mark IS NULL";
    }

    public CatalogSnapshot snapshot() {
        return snapshot;
    }

    public UnloggedTables getUnloggedTables() {
        return unloggedTables;
    }

    /** Whether a write on a worker may leave constraints or triggers to run at commit. */
    boolean hasDeferrableTriggers() {
        return hasDeferrableTriggers;
    }

    /** A statement that is valid only on a worker at this epoch. */
    String epochCheck() {
        return epochCheck;
    }

    /** The OID that a user-defined type has on a worker: 0 if it has none. */
    int workerType(Node node, int type, Supplier<SqlConnection> coordinator, SqlConnection worker) {
        TypeOnNode key = new TypeOnNode(node.id(), type);
        Integer known = workerTypes.get(key);
        if (known == null) {
            String name = coordinator
                    .get()
                    .queryRow(
                            "SELECT (pg_catalog.pg_identify_object(1247, $1, 0)).identity",
                            Integer.toUnsignedString(type))
                    .nullable(0);
            known = worker.queryRow("SELECT coalesce(pg_catalog.to_regtype($1)::pg_catalog.oid, 0)", name)
                    .int4(0);
            workerTypes.put(key, known);
        }
        return known;
    }
}
