package dev.shoal.router.planner.metadata;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.View;
import dev.shoal.catalog.constraint.RoutingKey;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.plan.distinct.MaterializedSketch;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** All that the planner asks of the cluster while it plans one statement. Tests record and replay it. */
public interface Metadata extends WriteMetadata {
    /** Returns the relation that a name of one to three parts means under the session's search_path. */
    Optional<Relation> findRelation(List<String> name);

    /** Returns what holds for all functions or operators of a name. */
    Optional<FunctionProperties> findFunction(String name);

    /** Returns the functions that a possibly qualified name can mean. */
    List<Overload> getOverloads(List<String> name);

    /** Returns the result columns of a query that the planner has generated. */
    List<ResultColumn> describe(String sql, List<Integer> parameterTypes);

    /** Whether PostgreSQL accepts a query. */
    boolean isValid(String sql, List<Integer> parameterTypes);

    List<TypeInfo> getTypes(List<TypeKey> keys);

    /** Runs a query of {@code pg_collation_for} calls, and returns its one row with an empty string for each NULL. */
    List<String> getCollations(String sql);

    /** Whether a name may be that of a temporary type or of a relation's row type, which the workers need not have. */
    boolean isCoordinatorOnlyType(List<String> name);

    /** Returns the structure of a type, as far as its equality depends on it. */
    ValueType getValueType(int typeOid);

    /** Whether texts are equal only if their bytes are: whether every collation of the database is deterministic. */
    boolean isTextBytewise();

    /** Whether the default collation sorts texts by their stored bytes. */
    boolean isDefaultOrderBytewise();

    TableSize getSize(Relation relation);

    List<RoutingKey> getRoutingKeys(DistributedTable table);

    /** Returns, by column name, one shard's distinct values divided by its rows, for the columns that have statistics. */
    Map<String, Double> getDistinctFractions(DistributedTable table);

    List<Partition> getPartitions(DistributedTable table);

    List<MaterializedSketch.Installed> getSketches(DistributedTable table);

    /** Returns the session's value of a setting; empty where it has none. */
    Optional<String> getSetting(String name);

    /** @throws ShoalException unless the current role may read {@code view} */
    void checkViewPrivileges(View view);

    /** @throws ShoalException unless the current role reads {@code relation} as the owner of {@code view} does */
    void checkOwnerPrivileges(View view, Relation relation);

    /** Returns how long a plan holds that relies on all answers given so far. */
    Plan.Reuse getReuse();

    /** @param typeOid the type under all domains */
    record ResultColumn(String name, int typeOid, int modifier) {}

    record TypeKey(int oid, int modifier) {}

    /**
     * @param sql the qualified name without a modifier
     * @param hasBinaryFormat whether its binary format means the same on every node, also as an array's element
     * @param anonymous whether it is a record of no named type, which PostgreSQL can send but not receive
     * @param tableRow whether it is the row type of a relation, or an array of that
     */
    record TypeInfo(
            String sql,
            String sqlWithModifier,
            Column.TypeKind kind,
            boolean hasBinaryFormat,
            boolean collatable,
            boolean anonymous,
            boolean tableRow) {}

    record TableSize(long bytes, long rowCount) {}

    record Partition(String name, long oid) {}

    /**
     * One function of a name.
     *
     * @param schema as SQL
     * @param flexibleArity whether it is variadic or has defaults
     * @param hasSortOperator whether it is a minimum or a maximum
     * @param combineFunctionOid set if SQL can call the combine function, and can send the state
     */
    record Overload(
            String schema,
            boolean aggregate,
            int arity,
            String argumentTypes,
            boolean flexibleArity,
            boolean hasSortOperator,
            @Nullable String extension,
            @Nullable String combineFunctionOid,
            @Nullable String stateType,
            @Nullable String initialState,
            @Nullable String finalFunction) {
        public boolean isBuiltIn() {
            return schema.equals("pg_catalog");
        }
    }
}
