package dev.shoal.router.planner.metadata;

import dev.shoal.catalog.CatalogSnapshot;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.protocol.StatementDescription;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** What a planner may ask of the session. */
public interface PlanContext {
    CatalogSnapshot catalog();

    /** The relation that a name of one to three parts means under the session's search_path. */
    Optional<Relation> relation(List<String> name);

    /**
     * Has the coordinator analyze a statement against the shells.
     *
     * @throws ShoalException where it is rejected, which leaves the transaction usable
     */
    StatementDescription describe(String sql, int[] parameterTypes);

    /** For questions about the system catalogs. */
    SqlConnection coordinator();

    /** For questions about the size of shards. */
    SqlConnection worker(Node node);

    /** Returns a size of the relation that the session has measured very recently, or else the result of {@code measure}. */
    default Metadata.TableSize getRecentSize(Relation relation, Supplier<Metadata.TableSize> measure) {
        return measure.get();
    }

    /** The session's value of a setting; empty where it has none. */
    Optional<String> setting(String name);

    boolean standardConformingStrings();

    /** The value of current_user. */
    String role();
}
