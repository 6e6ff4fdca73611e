package dev.shoal.router.planner.metadata;

import dev.shoal.catalog.DistributedTable;
import dev.shoal.catalog.LocalTable;
import dev.shoal.catalog.Node;
import dev.shoal.catalog.QualifiedName;
import dev.shoal.catalog.Relation;
import dev.shoal.catalog.Row;
import dev.shoal.catalog.ShardGroup;
import dev.shoal.catalog.View;
import dev.shoal.catalog.constraint.RoutingKey;
import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.router.plan.Plan;
import dev.shoal.router.plan.distinct.MaterializedSketch;
import dev.shoal.sql.ShoalException;
import dev.shoal.sql.SqlState;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** Answers from the catalog snapshot and the session's connections, and asks each question once for one statement. */
public final class CoordinatorMetadata extends CoordinatorWriteMetadata implements Metadata {
    private static final String OVERLOADS = """
            SELECT pg_catalog.quote_ident(n.nspname), p.prokind = 'a', p.pronargs, p.proargtypes::pg_catalog.text,
                   p.provariadic <> 0 OR p.pronargdefaults > 0, a.aggsortop <> 0,
                   (SELECT e.extname FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_extension e ON e.oid = d.refobjid
                    WHERE d.classid = p.tableoid AND d.objid = p.oid AND d.deptype = 'e'),
                   CASE WHEN a.aggkind = 'n' AND NOT a.aggfinalextra AND state.typtype <> 'p'
                         AND (language.lanname NOT IN ('c', 'internal')
                              OR combine.proname <> 'int4_avg_combine' AND language.lanname = 'internal')
                        THEN combine.oid END,
                   pg_catalog.format_type(a.aggtranstype, -1), a.agginitval,
                   CASE WHEN a.aggfinalfn <> 0 THEN a.aggfinalfn::pg_catalog.text END
            FROM pg_catalog.pg_proc p
            JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
            LEFT JOIN pg_catalog.pg_aggregate a ON a.aggfnoid = p.oid
            LEFT JOIN pg_catalog.pg_type state ON state.oid = a.aggtranstype
            LEFT JOIN pg_catalog.pg_proc combine ON combine.oid = a.aggcombinefn
            LEFT JOIN pg_catalog.pg_language language ON language.oid = combine.prolang
            WHERE p.proname = $1
              AND CASE $2 WHEN '' THEN pg_catalog.pg_function_is_visible(p.oid)
                          WHEN 'pg_temp' THEN n.oid = pg_catalog.pg_my_temp_schema() ELSE n.nspname = $2 END""";

    /**
     * A table that was never analyzed is assumed to have rows of 100 bytes. PostgreSQL expects 1,000 rows of
     * pg_partition_tree: the array and OFFSET 0 keep it from scanning pg_class for each shard, and from JIT compilation.
     */
    private static final String SIZE = """
            SELECT coalesce(sum(bytes), 0),
                   coalesce(sum(CASE WHEN leaf.relpages > 0 AND leaf.reltuples >= 0
                                     THEN leaf.reltuples / leaf.relpages * bytes / 8192 ELSE bytes / 100 END), 0)::pg_catalog.int8
            FROM pg_catalog.pg_class c
            JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace,
                 pg_catalog.unnest(ARRAY(SELECT c.oid UNION SELECT relid FROM pg_catalog.pg_partition_tree(c.oid))) tree (oid),
                 LATERAL (SELECT oid, relpages, reltuples FROM pg_catalog.pg_class WHERE oid = tree.oid OFFSET 0) leaf,
                 pg_catalog.pg_relation_size(leaf.oid) bytes
            WHERE n.nspname = ANY ($1) AND c.relname = $2""";

    private static final String DISTINCT_FRACTIONS = """
            SELECT attname, CASE WHEN n_distinct < 0 THEN -n_distinct ELSE n_distinct / greatest(reltuples, 1) END
            FROM pg_catalog.pg_stats, pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE schemaname = $1 AND tablename = $2 AND nspname = $1 AND relname = $2""";

    private static final String PARTITIONS = """
            SELECT pg_catalog.quote_ident(relname), oid
            FROM pg_catalog.pg_partition_tree($1::pg_catalog.oid) JOIN pg_catalog.pg_class ON oid = relid""";

    private final PlanContext context;
    private final TypeCatalog types;
    private final TypeReader valueTypes;
    private final Map<List<String>, List<Overload>> overloads = new HashMap<>();
    private final Map<String, List<ResultColumn>> descriptions = new HashMap<>();
    private final Map<Long, TableSize> sizes = new HashMap<>();
    private final Map<Long, Map<String, Double>> distinctFractions = new HashMap<>();
    private Plan.Reuse reuse = Plan.Reuse.ALWAYS;

    public CoordinatorMetadata(PlanContext context) {
        super(context);
        this.context = context;
        this.types = new TypeCatalog(context);
        this.valueTypes = new TypeReader(context::coordinator);
    }

    @Override
    public Optional<Relation> findRelation(List<String> name) {
        // A view's definition may name a table in a schema that the current role cannot use.
        Optional<Relation> relation = name.size() == 2
                ? context.catalog()
                        .relation(new QualifiedName(name.getFirst(), name.getLast()))
                        .or(() -> context.relation(name))
                : context.relation(name);
        if (relation.orElse(null) instanceof LocalTable) {
            reuse = Plan.Reuse.NEVER;
        }
        return relation;
    }

    @Override
    public Optional<FunctionProperties> findFunction(String name) {
        return context.catalog().function(name);
    }

    @Override
    public List<Overload> getOverloads(List<String> name) {
        return overloads.computeIfAbsent(
                name,
                key -> context
                        .coordinator()
                        .query(OVERLOADS, name.getLast(), name.size() == 1 ? "" : name.get(name.size() - 2))
                        .stream()
                        .map(row -> new Overload(
                                row.text(0),
                                row.bool(1),
                                row.int4(2),
                                row.text(3),
                                row.bool(4),
                                row.bool(5),
                                row.nullable(6),
                                row.nullable(7),
                                row.nullable(8),
                                row.nullable(9),
                                row.nullable(10)))
                        .toList());
    }

    @Override
    public List<ResultColumn> describe(String sql, List<Integer> parameterTypes) {
        try {
            return descriptions.computeIfAbsent(sql, key -> fetchDescription(sql, parameterTypes));
        } catch (ShoalException e) {
            if (!isRejection(e)) {
                throw e;
            }
            throw ShoalException.of(
                            SqlState.INTERNAL_ERROR,
                            "the planner generated invalid SQL: " + e.message() + ", in: " + sql)
                    .causedBy(e);
        }
    }

    @Override
    public boolean isValid(String sql, List<Integer> parameterTypes) {
        try {
            fetchDescription(sql, parameterTypes);
            return true;
        } catch (ShoalException e) {
            if (!isRejection(e)) {
                throw e;
            }
            return false;
        }
    }

    private static boolean isRejection(ShoalException error) {
        return error.isInClassOf(SqlState.SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
                && !error.is(SqlState.INSUFFICIENT_PRIVILEGE);
    }

    private List<ResultColumn> fetchDescription(String sql, List<Integer> parameterTypes) {
        return context
                .describe(
                        sql, parameterTypes.stream().mapToInt(Integer::intValue).toArray())
                .fields()
                .stream()
                .map(field -> new ResultColumn(field.name(), field.type(), field.modifier()))
                .toList();
    }

    @Override
    public List<TypeInfo> getTypes(List<TypeKey> keys) {
        return types.getTypes(keys);
    }

    @Override
    public List<String> getCollations(String sql) {
        return context.coordinator().queryRow(sql).values().stream()
                .map(collation -> Objects.requireNonNullElse(collation, ""))
                .toList();
    }

    @Override
    public boolean isCoordinatorOnlyType(List<String> name) {
        return types.isCoordinatorOnly(name);
    }

    @Override
    public ValueType getValueType(int typeOid) {
        return valueTypes.read(typeOid);
    }

    @Override
    public boolean isTextBytewise() {
        return valueTypes.isTextBytewise();
    }

    @Override
    public boolean isDefaultOrderBytewise() {
        return valueTypes.isDefaultOrderBytewise();
    }

    @Override
    public TableSize getSize(Relation relation) {
        reuse = reuse == Plan.Reuse.ALWAYS ? Plan.Reuse.BRIEFLY : reuse;
        return sizes.computeIfAbsent(relation.oid(), oid -> context.getRecentSize(relation, () -> measure(relation)));
    }

    /** A distributed table is extrapolated from its shards on one worker. */
    private TableSize measure(Relation relation) {
        QualifiedName name = relation.name();
        if (!(relation instanceof DistributedTable table)) {
            Row size = context.coordinator().queryRow(SIZE, List.of(name.schema()), name.name());
            return new TableSize(size.int8(0), size.int8(1));
        }
        Node node = table.groups().getFirst().node();
        List<String> schemas = table.groups().stream()
                .filter(group -> group.node().equals(node))
                .map(group -> group.schemaFor(name.schema()))
                .toList();
        Row size = context.worker(node).queryRow(SIZE, schemas, name.name());
        int shardCount = table.groups().size();
        return new TableSize(size.int8(0) * shardCount / schemas.size(), size.int8(1) * shardCount / schemas.size());
    }

    @Override
    public Map<String, Double> getDistinctFractions(DistributedTable table) {
        reuse = reuse == Plan.Reuse.ALWAYS ? Plan.Reuse.BRIEFLY : reuse;
        ShardGroup group = table.groups().getFirst();
        return distinctFractions.computeIfAbsent(
                table.oid(),
                oid -> context
                        .worker(group.node())
                        .query(
                                DISTINCT_FRACTIONS,
                                group.schemaFor(table.name().schema()),
                                table.name().name())
                        .stream()
                        .collect(Collectors.toMap(row -> row.text(0), row -> Double.valueOf(row.text(1)), Math::max)));
    }

    @Override
    public List<Partition> getPartitions(DistributedTable table) {
        return context.coordinator().query(PARTITIONS, table.oid()).stream()
                .map(row -> new Partition(row.text(0), row.int8(1)))
                .toList();
    }

    @Override
    public List<RoutingKey> getRoutingKeys(DistributedTable table) {
        return context.catalog().getGlobalConstraints().getRoutingKeys(table.oid());
    }

    @Override
    public List<MaterializedSketch.Installed> getSketches(DistributedTable table) {
        return MaterializedSketch.installedOn(table, context.coordinator());
    }

    @Override
    public Optional<String> getSetting(String name) {
        return context.setting(name);
    }

    @Override
    public void checkViewPrivileges(View view) {
        ViewPrivileges.checkMayRead(context, view);
    }

    @Override
    public void checkOwnerPrivileges(View view, Relation relation) {
        ViewPrivileges.checkSameAsOwner(context, view, relation);
    }

    @Override
    public Plan.Reuse getReuse() {
        return reuse;
    }
}
