package dev.shoal.router.planner.fragment;

import dev.shoal.catalog.Column;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.SortedMerge;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.ColumnPruner;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.SortKey;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;

/**
 * Replaces a merge query that only sorts and limits the tasks' rows by a merge of sorted tasks in the router. Valid if the router
 * compares each sort key exactly as PostgreSQL does, and a worker formats each result column as the coordinator would.
 */
public final class SortedMergePlanner {
    private static final Set<Integer> TEXT_TYPES = Set.of(Oid.TEXT, Oid.VARCHAR, Oid.BPCHAR);
    private static final Pattern BYTEWISE_COLLATION = Pattern.compile("(\"?pg_catalog\"?\\.)?\"(C|POSIX)\"");
    private static final Pattern SMALL_INTEGER = Pattern.compile("\\d{1,18}");

    private final TypeResolver types;
    private final StepBuilder steps;

    public SortedMergePlanner(TypeResolver types, StepBuilder steps) {
        this.types = types;
        this.steps = steps;
    }

    /** Returns the step of a planned tree; empty if the coordinator has to finish it, or if nothing has to. */
    public Optional<Step> plan(Operator planned) {
        Operator root = ColumnPruner.prune(planned);
        List<Scalar> results =
                root.outputs().stream().<Scalar>map(ColumnId::toScalar).toList();
        Limit limit = Limit.createBarrier(root);
        Operator rest = root;
        while (rest instanceof Project || (rest instanceof Limit && !limit.dropsRows())) {
            if (rest instanceof Project project) {
                Map<ColumnId, Scalar> sources = new HashMap<>();
                project.assignments().forEach(each -> sources.put(each.column(), each.expression()));
                if (!sources.values().stream().allMatch(Scalar.ColumnRef.class::isInstance)) {
                    return Optional.empty();
                }
                results = results.stream()
                        .map(result -> Scalars.substitute(result, sources))
                        .toList();
            } else {
                limit = (Limit) rest;
            }
            rest = rest.inputs().getFirst();
        }
        List<SortKey> keys = rest instanceof Sort sort ? sort.keys() : List.of();
        boolean applies = (!keys.isEmpty() || limit.dropsRows())
                && !limit.withTies()
                && limit.expressions().stream().allMatch(SortedMergePlanner::isComputable)
                && !StepBuilder.locksRows(root);
        return applies
                        && (rest instanceof Sort sort ? sort.input() : rest) instanceof Exchange exchange
                        && isMergeable(exchange)
                ? buildStep(exchange.input(), results, keys, limit)
                : Optional.empty();
    }

    private static boolean isComputable(Scalar bound) {
        return PropertyDeriver.isShippable(bound)
                && !Scalars.contains(
                        bound,
                        node -> node instanceof Scalar.Subquery || node.traits().isVolatile());
    }

    /** The arrays and composites of a user's types hold OIDs, which differ between nodes. */
    private boolean isMergeable(Exchange exchange) {
        return exchange.kind() == Exchange.Kind.MERGE
                && StepBuilder.getColocation(exchange.input()).isPresent()
                && Operators.findInFragment(exchange.input(), Exchange.class).stream()
                        .noneMatch(inner -> inner.kind() == Exchange.Kind.SHARD_UNION)
                && types.getFields(exchange.input()).stream().noneMatch(Intermediate.Field::asText);
    }

    private Optional<Step> buildStep(Operator input, List<Scalar> results, List<SortKey> keys, Limit limit) {
        List<Assignment> columns = new ArrayList<>();
        results.forEach(result -> columns.add(Assignment.create("", result)));
        List<SortedMerge.Key> mergeKeys = new ArrayList<>();
        for (SortKey key : keys) {
            Column type = types.getTypesOf(List.of(key.expression()), input)
                    .getFirst()
                    .declaration();
            SortedMerge.BinaryOrder order = findOrder(type);
            if (order == null || !key.hasDefaultOperator()) {
                return Optional.empty();
            }
            mergeKeys.add(new SortedMerge.Key(order, key.isDescending(), key.hasNullsFirst()));
            // The cast drops the padding of a char(n), and SQL_ASCII keeps the stored bytes in any client encoding.
            columns.add(Assignment.create(
                    "",
                    TEXT_TYPES.contains(type.baseTypeOid())
                            ? Scalars.format(
                                    "pg_catalog.convert_to({0}::pg_catalog.text, 'SQL_ASCII')", key.expression())
                            : key.expression()));
        }
        Operator rows = new Exchange(input, Exchange.Kind.SHARD_UNION, "");
        Operator task = new Project(rows, columns);
        task = keys.isEmpty() ? task : Project.select(new Sort(Project.extend(rows, columns), keys), task.outputs());
        if (limit.count() != null) {
            task = new Limit(task, limit.getCountWithOffset(), null, false);
        }
        Step.OnShards tasks = (Step.OnShards) steps.buildStep(task, List.of());
        Step step = new Step.MergeSorted(
                tasks,
                new SortedMerge(
                        results.size(),
                        mergeKeys,
                        toBound(limit.offset(), 0),
                        toBound(limit.count(), Long.MAX_VALUE),
                        createBoundsQuery(limit)));
        Operator fragment = steps.getFragment(tasks).orElseThrow();
        steps.addFragment(step, limit.dropsRows() ? limit.withInput(fragment) : fragment);
        return Optional.of(step);
    }

    private SortedMerge.@Nullable BinaryOrder findOrder(Column type) {
        return switch (type.baseTypeOid()) {
            case Oid.INT2, Oid.INT4, Oid.INT8, Oid.DATE, Oid.TIME, Oid.TIMESTAMP, Oid.TIMESTAMPTZ, Oid.MONEY ->
                SortedMerge.BinaryOrder.INTEGER;
            case Oid.FLOAT4, Oid.FLOAT8 -> SortedMerge.BinaryOrder.FLOAT;
            case Oid.NUMERIC -> SortedMerge.BinaryOrder.NUMERIC;
            case Oid.BOOL, Oid.UUID, Oid.BYTEA, Oid.OID -> SortedMerge.BinaryOrder.BYTES;
            default ->
                TEXT_TYPES.contains(type.baseTypeOid()) && isBytewise(type.collation())
                        ? SortedMerge.BinaryOrder.BYTES
                        : null;
        };
    }

    private boolean isBytewise(@Nullable String collation) {
        return collation == null
                ? types.getMetadata().isDefaultOrderBytewise()
                : BYTEWISE_COLLATION.matcher(collation).matches();
    }

    private static SortedMerge.Bound toBound(@Nullable Scalar bound, long defaultValue) {
        if (bound == null) {
            return new SortedMerge.Bound.Constant(defaultValue);
        } else if (bound instanceof Scalar.Constant constant
                && constant.kind() == Scalar.Constant.Kind.INTEGER
                && SMALL_INTEGER.matcher(constant.sql()).matches()) {
            return new SortedMerge.Bound.Constant(Long.parseLong(constant.sql()));
        }
        return bound instanceof Scalar.Slot slot && slot.part() instanceof SqlTemplate.Parameter parameter
                ? new SortedMerge.Bound.Parameter(parameter.number())
                : new SortedMerge.Bound.Computed();
    }

    private static Step.OnCoordinator createBoundsQuery(Limit limit) {
        List<Scalar> bounds = Stream.of(limit.offset(), limit.count())
                .map(bound -> Scalars.createCast(bound == null ? Scalars.NULL : bound, "pg_catalog.int8"))
                .toList();
        return new Step.OnCoordinator(
                new SqlGenerator(SqlGenerator.Site.COORDINATOR)
                        .generateExpression(Scalars.concat("SELECT ", bounds), Map.of()),
                false,
                false);
    }
}
