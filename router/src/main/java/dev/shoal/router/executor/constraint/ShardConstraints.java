package dev.shoal.router.executor.constraint;

import dev.shoal.catalog.Node;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.SqlConnection;
import dev.shoal.router.executor.Execution;
import dev.shoal.router.executor.task.WorkerErrors;
import dev.shoal.router.transaction.AccessMode;
import dev.shoal.sql.ShoalException;
import java.util.List;

/** SET CONSTRAINTS for the shards' own constraints, which have the user's names in the schemas of their shard groups. */
public final class ShardConstraints {
    /**
     * A shard's foreign key is deferrable even if the user's is not, so that the router can postpone its check. SET CONSTRAINTS
     * cannot tell apart constraints of one name and schema, and must not make a deferrable one immediate.
     */
    private static final String NOT_DEFERRABLE_FOREIGN_KEYS = """
            SELECT DISTINCT nspname, conname FROM shoal.managed_table
            JOIN pg_catalog.pg_constraint k ON conrelid = relation::pg_catalog.oid JOIN pg_catalog.pg_namespace n ON n.oid = connamespace
            WHERE colocation_id IS NOT NULL AND contype = 'f' AND NOT condeferrable AND NOT EXISTS (
                SELECT FROM pg_catalog.pg_constraint other
                WHERE other.conname = k.conname AND other.connamespace = k.connamespace AND other.condeferrable)""";

    private ShardConstraints() {}

    /** Sets the mode on every worker, as a part of the running statement. */
    public static void setMode(List<QualifiedName> names, boolean deferred, Execution execution) {
        for (Node node : execution.statement().getCatalog().nodes()) {
            setMode(names, deferred, execution.transaction().join(node, AccessMode.READ));
        }
    }

    /** @param names an empty schema stands for the search path */
    public static void setMode(List<QualifiedName> names, boolean deferred, SqlConnection worker) {
        if (names.isEmpty()) {
            return;
        }
        try {
            worker.query(
                    "SELECT shoal.set_shard_constraint_mode($1, $2, $3)",
                    names.stream().map(QualifiedName::schema).toList(),
                    names.stream().map(QualifiedName::name).toList(),
                    deferred);
        } catch (ShoalException e) {
            throw WorkerErrors.translate(e).with(ShoalException.WHERE, null);
        }
    }

    /** Returns the foreign keys that SET CONSTRAINTS ALL DEFERRED must leave immediate on the shards. */
    public static List<QualifiedName> listNotDeferrable(SqlConnection coordinator) {
        return coordinator.query(NOT_DEFERRABLE_FOREIGN_KEYS).stream()
                .map(row -> new QualifiedName(row.text(0), row.text(1)))
                .toList();
    }
}
