package dev.shoal.router.planner.aggregate;

import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Column;
import dev.shoal.hll.Precision;
import dev.shoal.router.plan.GeneratedNames;
import dev.shoal.router.plan.Intermediate;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.plan.distinct.CountColumn;
import dev.shoal.router.plan.distinct.DistinctAggregate;
import dev.shoal.router.plan.distinct.DistinctAggregateQuery;
import dev.shoal.router.planner.fragment.StepBuilder;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.ColumnPruner;
import dev.shoal.router.planner.operator.Declarations;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.IntermediateScan;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import dev.shoal.router.planner.sqlgen.TemplateBuilder;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;

/**
 * The shards' half and the final half of {@code count(DISTINCT)}. The shards send sketches or packed values beside their
 * other partial aggregates, and the router turns those into counts that the final aggregate only has to select.
 */
public final class DistinctCountBuilder {
    /** The most arguments that GROUPING() takes. */
    private static final int MAX_KEYS_IN_SETS = 31;

    /** Aggregates whose final forms ignore a NULL partial result. */
    private static final Set<String> NULL_IGNORING_AGGREGATES =
            Set.of("count", "sum", "avg", "min", "max", "bool_and", "bool_or", "every");

    private final Metadata metadata;
    private final TypeResolver types;
    private final StepBuilder steps;
    private final Aggregate aggregate;
    private final PartialAggregate partial;
    private final DistinctAggregateFactory factory;
    private final OrderStatisticsBuilder orderStatistics;
    private final boolean hasSets;
    private final Map<ColumnId, CountedArgument> accepted = new LinkedHashMap<>();
    private final Map<DistinctAggregate, ColumnId> countColumns = new LinkedHashMap<>();
    private final Map<ColumnId, Scalar> groupCounts = new HashMap<>();
    private boolean hasOneRowPerGroup;
    private final List<CountedArgument> countedArguments = new ArrayList<>();
    private @Nullable SketchMatcher sketches;

    public DistinctCountBuilder(
            Metadata metadata, TypeResolver types, StepBuilder steps, Aggregate aggregate, PartialAggregate partial) {
        this.metadata = metadata;
        this.types = types;
        this.steps = steps;
        this.aggregate = aggregate;
        this.partial = partial;
        this.orderStatistics = new OrderStatisticsBuilder(partial);
        this.factory = new DistinctAggregateFactory(metadata);
        this.hasSets = aggregate.sets() != null && !aggregate.keys().isEmpty();
    }

    /** Takes charge of a {@code count(DISTINCT)}, unless only PostgreSQL can compare its values. */
    public boolean accept(ColumnId result, Scalar.AggregateCall call) {
        if (hasSets && aggregate.keys().size() > MAX_KEYS_IN_SETS) {
            return false;
        }
        CountedArgument argument = CountedArgument.create(call, aggregate.input(), types);
        if (factory.of(argument.toSql(Collections.nCopies(argument.fields().size(), "field"), null), getPrecision())
                .isEmpty()) {
            return false;
        }
        accepted.put(result, argument);
        return true;
    }

    /** Returns the builder of the order statistics that the same tasks compute. They require a plain GROUP BY, or none. */
    public OrderStatisticsBuilder getOrderStatistics() {
        return orderStatistics;
    }

    public boolean isEmpty() {
        return accepted.isEmpty() && orderStatistics.getColumns().isEmpty();
    }

    private @Nullable Precision getPrecision() {
        if (aggregate.expressions().stream()
                .noneMatch(each -> each instanceof Scalar.AggregateCall call && call.mayBeApproximated())) {
            return null;
        }
        return metadata.getSetting("shoal.count_distinct_error_rate")
                .flatMap(rate -> Precision.forRate(Double.parseDouble(rate)))
                .orElse(null);
    }

    /** Returns the final form of each accepted call. Call it after all other partial aggregates have been added. */
    public Map<ColumnId, Scalar> split() {
        if (getPrecision() != null
                && partial.getKeys().size() == aggregate.keys().size()
                && aggregate.expressions().stream().allMatch(this::allowsMaterializedSketches)) {
            sketches =
                    SketchMatcher.match(metadata, aggregate, accepted.values()).orElse(null);
        }
        Precision precision = sketches == null ? getPrecision() : Precision.FINEST;
        Map<ColumnId, Scalar> finalForms = new HashMap<>();
        accepted.forEach((result, argument) -> {
            List<Object> terms = new ArrayList<>();
            List<Object> plainTerms = new ArrayList<>();
            for (DistinctAggregate set : factory.of(toSql(argument), precision)) {
                if (!countColumns.containsKey(set)) {
                    countColumns.put(set, ColumnId.createUntyped("count"));
                    countedArguments.add(argument);
                }
                terms.addAll(List.of(terms.isEmpty() ? "" : " + ", selectCount(countColumns.get(set))));
                plainTerms.addAll(List.of(plainTerms.isEmpty() ? "" : " + ", countColumns.get(set)));
            }
            finalForms.put(result, Scalars.concat(terms.toArray()));
            groupCounts.put(
                    result,
                    plainTerms.size() == 2
                            ? ((ColumnId) plainTerms.getLast()).toScalar()
                            : Scalars.concat(plainTerms.toArray()));
        });
        return finalForms;
    }

    /** The rows that carry materialized sketches have NULL for all other partial aggregates. */
    private boolean allowsMaterializedSketches(Scalar expression) {
        return !(expression instanceof Scalar.AggregateCall call)
                || (NULL_IGNORING_AGGREGATES.contains(call.getSimpleName())
                        && AggregateSplitter.isBuiltInName(metadata, call));
    }

    private DistinctAggregateFactory.Argument toSql(CountedArgument argument) {
        PartialAggregate.CallInput input = partial.forCall(argument.call());
        ColumnId condition = argument.presence() == null
                ? input.getCondition()
                : partial.addValue(guardAlways(input, argument.presence()));
        return argument.toSql(
                argument.fields().stream()
                        .map(field -> partial.getValueName(partial.addValue(input.guard(field))))
                        .toList(),
                condition == null ? null : partial.getValueName(condition));
    }

    private static Scalar guardAlways(PartialAggregate.CallInput input, Scalar value) {
        return input.guard(Scalars.concat(value, " IS TRUE"));
    }

    /** See {@link CountColumn} for the encoding. */
    private Scalar selectCount(ColumnId counts) {
        return hasSets
                ? Scalars.format(
                        "coalesce((substr(max({0} COLLATE \"C\"), {1})::json ->> GROUPING({2})::text)::bigint, 0)",
                        counts, Integer.toString(CountColumn.NUMBER_DIGITS + 1), aggregate.keys())
                : Scalars.format("coalesce(max({0}), 0)", counts);
    }

    /**
     * Returns the partial rows with their counts.
     *
     * @param plannedValues the planned form of {@link PartialAggregate#createValues}
     * @param divisible as in {@link DistinctAggregateQuery}
     */
    public Operator build(Operator plannedValues, boolean divisible, boolean isRepeatable) {
        Aggregate partials = partial.createAggregate(plannedValues, true);
        List<Intermediate.Field> fields = types.getFields(partials);
        List<ColumnId> values = partial.createValues().outputs();
        Map<ColumnId, String> names = new HashMap<>();
        values.forEach(value -> names.put(value, GeneratedNames.column(values.indexOf(value))));
        List<Scalar> expressions = Operators.concat(
                partials.keys().stream().map(ColumnId::toScalar).toList(), partials.expressions());
        List<DistinctAggregateQuery.Column> columns = IntStream.range(0, fields.size())
                .mapToObj(i -> new DistinctAggregateQuery.Column(
                        render(expressions.get(i), names),
                        i < partials.keys().size(),
                        fields.get(i).encode(DistinctAggregateQuery.Column.name(i))))
                .toList();
        boolean joins = !isScanOfOneTable(aggregate.input());
        boolean stored = !joins && isRepeatable && accepted.values().stream().allMatch(CountedArgument::isStored);
        DistinctAggregateQuery query = new DistinctAggregateQuery(
                " AS input" + GeneratedNames.columnList(values.size()),
                columns,
                Operators.concat(countColumns.keySet(), orderStatistics.getAggregates()),
                divisible,
                stored,
                false,
                null);
        Step.OnShards inputs = (Step.OnShards) steps.buildStep(ColumnPruner.prune(plannedValues, values), List.of());
        Step.CountDistinct step = new Step.CountDistinct(
                inputs,
                joins,
                query,
                aggregate.keys().isEmpty()
                        ? null
                        : createGroups(fields.subList(0, aggregate.keys().size())),
                sketches == null ? null : sketches.createReadings(query, countedArguments),
                orderStatistics.createFractionsQuery());
        Step.CountDistinct.Groups groups = step.groups();
        hasOneRowPerGroup = groups != null && groups.isBytewise() && fields.size() == groups.keys();
        List<Assignment> shown = new ArrayList<>(partials.aggregates());
        accepted.forEach((result, argument) -> shown.add(new Assignment(result, argument.call())));
        steps.addFragment(step, new Aggregate(steps.getFragment(inputs).orElseThrow(), partials.keys(), null, shown));
        List<Intermediate.Field> results = appendFields(fields, CountColumn.type(hasSets), countColumns.size());
        for (ColumnId statistic : orderStatistics.getColumns()) {
            results.add(new Intermediate.Field(
                    results.size(), statistic.getDeclaration().orElseThrow(), false, false));
        }
        return new IntermediateScan(
                steps.createIntermediate(results, step, Intermediate.Purpose.MERGE),
                Operators.concat(
                        partials.outputs(), Operators.concat(countColumns.values(), orderStatistics.getColumns())));
    }

    /** Returns the result without a final aggregate, if the router has finished each group in {@code rows}, a result of {@link #build}. */
    public Optional<Operator> projectFinishedGroups(Operator rows) {
        if (!hasOneRowPerGroup || groupCounts.size() != aggregate.aggregates().size()) {
            return Optional.empty();
        }
        return Optional.of(new Project(
                rows,
                aggregate.outputs().stream()
                        .map(column -> new Assignment(column, groupCounts.getOrDefault(column, column.toScalar())))
                        .toList()));
    }

    /** Whether a tree only filters and projects the rows of one table. */
    public static boolean isScanOfOneTable(Operator input) {
        return input instanceof Scan
                || ((input instanceof Filter || input instanceof Project)
                        && input.expressions().stream().noneMatch(Scalars::returnsSet)
                        && isScanOfOneTable(input.inputs().getFirst()));
    }

    private static String render(Scalar expression, Map<ColumnId, String> names) {
        return new SqlGenerator(SqlGenerator.Site.WORKER)
                .generateExpression(expression, names)
                .render(SqlTemplate.Part::sql);
    }

    private Step.CountDistinct.Groups createGroups(List<Intermediate.Field> keyFields) {
        int keyCount = keyFields.size();
        Intermediate members = steps.createIntermediate(
                appendFields(
                        keyFields,
                        "pg_catalog.int8",
                        1
                                + countColumns.size()
                                + orderStatistics.getAggregates().size()),
                new Step.Supplied(),
                Intermediate.Purpose.MERGE);
        List<String> columns = IntStream.range(0, members.columns().size())
                .mapToObj(GeneratedNames::column)
                .toList();
        Map<ColumnId, String> keyNames = new HashMap<>();
        aggregate
                .keys()
                .forEach(key -> keyNames.put(key, columns.get(aggregate.keys().indexOf(key))));
        SqlTemplate sql = TemplateBuilder.concat(
                "SELECT max(%s), %s, %s FROM "
                        .formatted(
                                columns.get(keyCount),
                                CountColumn.set(hasSets ? columns.subList(0, keyCount) : List.of()),
                                columns.stream()
                                        .skip(keyCount + 1L)
                                        .map(name -> "pg_catalog.array_agg(" + name + ")")
                                        .collect(joining(", "))),
                new SqlTemplate.Rows(members, members.columns()),
                " AS members" + GeneratedNames.columnList(columns.size()) + " GROUP BY ",
                aggregate.sets() == null
                        ? String.join(", ", columns.subList(0, keyCount))
                        : render(aggregate.sets().clause(), keyNames),
                " HAVING count(*) > 0 ORDER BY 1");
        return new Step.CountDistinct.Groups(
                keyCount,
                members,
                new Step.OnCoordinator(sql, false, false),
                hasSets,
                !hasSets && keyFields.stream().allMatch(DistinctCountBuilder::isBytewise));
    }

    private static boolean isBytewise(Intermediate.Field key) {
        return !key.asText()
                && (key.column().baseTypeOid() == Oid.BOOL
                        || ColumnId.createTyped("", key.column()).isEqualityExact());
    }

    /** Returns some fields, followed by {@code count} fields of one type. */
    private static List<Intermediate.Field> appendFields(List<Intermediate.Field> first, String type, int count) {
        Column added =
                Declarations.create("count", type, type, type.endsWith("text") ? 25 : 20, Column.TypeKind.SCALAR, null);
        List<Intermediate.Field> fields = new ArrayList<>(first);
        for (int i = 0; i < count; i++) {
            fields.add(new Intermediate.Field(fields.size(), added, false, false));
        }
        return fields;
    }
}
