package dev.shoal.router.planner.dml;

import dev.shoal.catalog.Column;
import dev.shoal.catalog.DistributedTable;
import dev.shoal.router.plan.DmlStep;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.ShardPruning;
import dev.shoal.router.plan.SingleShardRoute;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Modify;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Values;
import dev.shoal.router.planner.query.QueryPlanner;
import dev.shoal.router.planner.query.RowAddressCheck;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import dev.shoal.router.planner.sqlgen.TemplateBuilder;
import dev.shoal.sql.ShoalException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Plans an INSERT by the cheapest method that puts each row on its own shard. */
final class InsertPlanner {
    /** Up to this many values of listed rows are computed as parameters. More travel as arrays. */
    private static final int MAX_COMPUTED_VALUE_COUNT = 100;

    /** Up to this many keys that the router cannot hash are worth a round trip each. */
    private static final int MAX_ROWS_WITHOUT_FALLBACK = 8;

    private final WriteContext context;
    private final WritePushdown pushdown;
    private final BoundWrite write;
    private final BoundWrite.Insert insert;
    private final Function<Column, Scalar> defaults;

    /** @param defaults analyzes the default of a column */
    InsertPlanner(WriteContext context, BoundWrite write, Function<Column, Scalar> defaults) {
        this.context = context;
        this.pushdown = new WritePushdown(context);
        this.defaults = defaults;
        this.write = localizeConflict(write);
        this.insert = (BoundWrite.Insert) this.write.body();
    }

    /** Subqueries of DO UPDATE stay on the shard if they are co-located with the conflicting row. */
    private BoundWrite localizeConflict(BoundWrite given) {
        BoundWrite.Insert body = (BoundWrite.Insert) given.body();
        BoundWrite.Conflict conflict = body.conflict();
        if (conflict == null) {
            return given;
        }
        Modify modify = given.withReturning(List.of()).toOperator();
        if (modify.expressions().stream()
                        .allMatch(expression -> WriteExpressions.isComputableAt(given.target(), expression))
                || (given.getDistributedTable().isPresent()
                        && pushdown.planColocated(context.queries().normalize(modify))
                                .isPresent())) {
            return given;
        }
        BoundWrite localized = given.withBody(new BoundWrite.Insert(
                body.columns(),
                body.query(),
                body.rows(),
                body.overriding(),
                conflict.mapScalars(expression -> pushdown.fetchRemoteRows(expression, given.target()))));
        String construct = context.getEffects(localized.withReturning(List.of()).toOperator())
                .coordinatorOnly();
        if (construct != null && given.getDistributedTable().isPresent()) {
            throw ShoalException.refuse(
                    "ON CONFLICT DO UPDATE runs on the shards of "
                            + given.target().getRelation().name() + ", and " + construct
                            + " must run on the coordinator",
                    "Compute the value in the inserted row and read it from EXCLUDED, or use MERGE.");
        }
        return localized;
    }

    DmlStep plan(boolean isWholeStatement) {
        Optional<Step> refusal = Optional.ofNullable(insert.query())
                .map(context.queries()::normalize)
                .flatMap(RowAddressCheck::findRefusal);
        DistributedTable table = write.getDistributedTable().orElse(null);
        if (refusal.isPresent()) {
            return new DmlStep.Query(refusal.get());
        } else if (table == null) {
            return planOnCoordinator();
        }
        DmlStep.Target target = KeyChanges.describeTarget(write, null, context);
        Optional<ConflictRoutingPlanner> globalConflicts = ConflictRoutingPlanner.create(write, context.metadata());
        if (globalConflicts.isPresent()) {
            DmlStep.Routed routed = planRouted(target);
            return new DmlStep.Routed(
                    target,
                    routed.source(),
                    routed.rows(),
                    routed.sql(),
                    null,
                    globalConflicts.get().plan(routed.rows().columns()));
        }
        Optional<DmlStep> direct = insert.query() == null
                ? planListedRows(target)
                : isWholeStatement ? planColocated(target, insert.query()) : Optional.empty();
        return direct.orElseGet(() -> planRouted(target));
    }

    private DmlStep planOnCoordinator() {
        WriteSqlGenerator sql = new WriteSqlGenerator(write);
        if (insert.query() != null) {
            Operator rows = buildRows();
            return new DmlStep.OnCoordinator(sql.withRows(context.planRows(rows), rows.outputs())
                    .generateInsertSelect(insert, toScalars(rows.outputs())));
        }
        List<SqlTemplate> rows = insert.rows().stream()
                .map(row -> sql.generateList(row.stream()
                        .map(value -> pushdown.fetchRemoteRows(value, write.target()))
                        .toList()))
                .toList();
        return new DmlStep.OnCoordinator(TemplateBuilder.concat(
                sql.generateInsertHead(insert),
                insert.columns().isEmpty()
                        ? " SELECT FROM pg_catalog.generate_series(1, " + rows.size() + ")"
                        : TemplateBuilder.concat(" VALUES (", TemplateBuilder.join("), (", rows), ")"),
                sql.generateInsertTail(insert)));
    }

    /** The router reads each key. Values that a shard cannot compute, and other keys, are first made parameters. */
    private Optional<DmlStep> planListedRows(DmlStep.Target target) {
        DistributedTable table = target.table();
        int keyIndex = insert.getKeyIndex(table);
        List<Scalar> computed = new ArrayList<>();
        List<ShardPruning> groups = new ArrayList<>();
        List<List<Integer>> computedIndexes = new ArrayList<>();
        for (List<Scalar> row : insert.rows()) {
            ShardPruning group = DistributionKeys.findGroup(row.get(keyIndex), table, context)
                    .orElse(null);
            computedIndexes.add(new ArrayList<>(0));
            for (int i = 0; i < row.size(); i++) {
                if (i == keyIndex ? group == null : !WriteExpressions.isComputableAt(write.target(), row.get(i))) {
                    computed.add(WriteExpressions.convertForAssignment(
                            row.get(i), insert.columns().get(i), context));
                    computedIndexes.getLast().add(i);
                    group = i != keyIndex
                            ? group
                            : DistributionKeys.findParameterGroup(
                                            context.parameterTypes().size() + computed.size(),
                                            table.key().baseTypeOid(),
                                            table)
                                    .orElse(null);
                }
            }
            if (group == null
                    || computed.size() > MAX_COMPUTED_VALUE_COUNT
                    || row.stream().anyMatch(Scalars::returnsSet)) {
                return Optional.empty();
            }
            groups.add(group);
        }
        if (computed.isEmpty()) {
            boolean needsFallback = groups.stream()
                            .filter(ShardPruning.Parameter.class::isInstance)
                            .count()
                    > MAX_ROWS_WITHOUT_FALLBACK;
            return Optional.of(buildValues(target, insert.rows(), groups, needsFallback ? planRouted(target) : null));
        }
        Operator values = WriteContext.project(Values.createSingleRow(), computed);
        List<Intermediate.Field> fields = context.queries().getFields(values);
        Iterator<Intermediate.Field> nextField = fields.iterator();
        List<List<Scalar>> rows = new ArrayList<>();
        for (List<Integer> indexes : computedIndexes) {
            List<Scalar> row = new ArrayList<>(insert.rows().get(rows.size()));
            for (int index : indexes) {
                Intermediate.Field field = nextField.next();
                if (index == keyIndex && field.asText()) {
                    return Optional.empty();
                }
                Scalar parameter = new Scalar.Slot(
                        new SqlTemplate.Parameter(context.parameterTypes().size() + field.index() + 1),
                        Scalar.Traits.NONE);
                row.set(
                        index,
                        field.asText()
                                ? Scalars.createCast(parameter, field.column().baseType())
                                : parameter);
            }
            rows.add(row);
        }
        return Optional.of(new DmlStep.WithParameters(
                context.planEncodedRows(values, fields, List.of()),
                fields,
                buildValues(target, rows, groups, null),
                null));
    }

    private DmlStep buildValues(
            DmlStep.Target target,
            List<List<Scalar>> rows,
            List<ShardPruning> groups,
            DmlStep.@Nullable Routed fallback) {
        WriteSqlGenerator sql = new WriteSqlGenerator(write);
        SqlTemplate head = TemplateBuilder.concat(sql.generateInsertHead(insert), " VALUES");
        SqlTemplate tail = sql.generateInsertTail(insert);
        List<SqlTemplate> values = rows.stream()
                .map(row -> TemplateBuilder.concat("(", sql.generateList(row), ")"))
                .toList();
        SqlTemplate whole = TemplateBuilder.concat(head, " ", TemplateBuilder.join(", ", values), tail);
        return new DmlStep.Values(
                target,
                head,
                IntStream.range(0, rows.size())
                        .mapToObj(i -> new DmlStep.Row(values.get(i), groups.get(i)))
                        .toList(),
                tail,
                new SingleShardRoute(whole, target.table().colocation(), new ShardPruning.All(), true),
                fallback);
    }

    /** Valid if each row of the query arises on the shard that its key belongs to. */
    private Optional<DmlStep> planColocated(DmlStep.Target target, Operator query) {
        WriteSqlGenerator sql = new WriteSqlGenerator(write);
        SqlTemplate tail = sql.generateInsertTail(insert);
        int keyIndex = insert.getKeyIndex(target.table());
        if (tail.hasIntermediates()
                || !context.getEffects(query).readsShards()
                || Scalars.getHashedColumn(insert.rows().getFirst().get(keyIndex)) == null) {
            return Optional.empty();
        }
        QueryPlanner queries = context.queries();
        return pushdown.planColocated(queries.normalize(
                        WriteContext.project(query, insert.rows().getFirst())))
                .filter(planned -> DistributionKeys.isPartitionedBy(
                        queries.getDistribution(planned),
                        planned.outputs().get(keyIndex).toScalar(),
                        target.table()))
                .map(planned -> new DmlStep.Colocated(
                        new DmlStep.OnShards(
                                target,
                                TemplateBuilder.concat(
                                        sql.generateInsertHead(insert),
                                        " (",
                                        new SqlGenerator(SqlGenerator.Site.WORKER).generateQuery(planned, List.of()),
                                        ")",
                                        tail),
                                queries.getShardPruning(planned)),
                        planRouted(target)));
    }

    /** Always valid: the rows are computed wherever they can be, and pass through the router. */
    private DmlStep.Routed planRouted(DmlStep.Target target) {
        DistributedTable table = target.table();
        Operator rows = buildRows();
        List<Intermediate.Field> fields = context.queries().getFields(rows);
        Scalar hash = WriteExpressions.createStoredHash(
                rows.outputs().get(insert.getKeyIndex(table)).toScalar(), table);
        Intermediate supplied = context.declareRows(fields, table.colocation());
        WriteSqlGenerator sql = new WriteSqlGenerator(write).withRows(supplied, rows.outputs());
        boolean canCopy = insert.query() != null
                && insert.conflict() == null
                && !target.returnsRows()
                && !table.traits().rowSecurity()
                && insert.columns().stream().allMatch(column -> column.indirection() == null)
                && fields.stream().noneMatch(Intermediate.Field::asText);
        DmlStep.Load load = canCopy
                ? new DmlStep.Load(
                        sql.generateColumnList(insert)
                                .render(SqlTemplate.Part::sql)
                                .strip(),
                        context.metadata().hasForeignKey(table, table))
                : null;
        return new DmlStep.Routed(
                target,
                context.planEncodedRows(rows, fields, List.of(hash)),
                supplied,
                sql.generateInsertSelect(insert, toScalars(rows.outputs())),
                load,
                null);
    }

    /** A query with a column of each destination's base type. */
    private Operator buildRows() {
        List<List<Scalar>> rows = insert.rows().stream()
                .map(row -> IntStream.range(0, row.size())
                        .mapToObj(i -> WriteExpressions.convertForAssignment(
                                row.get(i).equals(BoundWrite.DEFAULT)
                                        ? defaults.apply(insert.columns().get(i).column())
                                        : row.get(i),
                                insert.columns().get(i),
                                context))
                        .toList())
                .toList();
        if (rows.size() == 1) {
            return WriteContext.project(
                    Objects.requireNonNullElseGet(insert.query(), Values::createSingleRow), rows.getFirst());
        }
        return new Values(
                rows,
                insert.columns().stream()
                        .map(each -> ColumnId.createUntyped(each.column().name()))
                        .toList());
    }

    private static List<Scalar> toScalars(List<ColumnId> columns) {
        return columns.stream().<Scalar>map(ColumnId::toScalar).toList();
    }
}
