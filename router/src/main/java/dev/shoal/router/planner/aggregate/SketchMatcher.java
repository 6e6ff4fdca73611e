package dev.shoal.router.planner.aggregate;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.shoal.catalog.Column;
import dev.shoal.hll.Precision;
import dev.shoal.router.plan.SqlTemplate;
import dev.shoal.router.plan.Step;
import dev.shoal.router.plan.distinct.DistinctAggregate;
import dev.shoal.router.plan.distinct.DistinctAggregateQuery;
import dev.shoal.router.plan.distinct.MaterializedSketch;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.TableInstance;
import dev.shoal.router.planner.sqlgen.SqlGenerator;
import dev.shoal.router.planner.sqlgen.TemplateBuilder;
import dev.shoal.sql.Quote;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Answers distinct counts from materialized sketches. Valid when the aggregate reads one table, and its keys and conditions
 * are equal for all rows of a sketch's group: they read only the columns that the sketch is grouped by, and are not volatile.
 */
public final class SketchMatcher {
    private static final int FIRST_USER_OID = 16384;
    private static final String ALIAS = "sketches";

    private final TableInstance table;
    private final List<Scalar> keys;
    private final List<Scalar> conjuncts;
    private final IdentityHashMap<CountedArgument, MaterializedSketch> sketches = new IdentityHashMap<>();

    private SketchMatcher(TableInstance table, List<Scalar> keys, List<Scalar> conjuncts) {
        this.table = table;
        this.keys = keys;
        this.conjuncts = conjuncts;
    }

    /** Returns the ungrouped sketch of an argument; empty unless it means the same for every writer, under any search_path. */
    public static Optional<MaterializedSketch> define(Metadata metadata, CountedArgument argument) {
        List<String> spellings = argument.call().fieldSpellings();
        List<String> fields = new ArrayList<>();
        List<String> computed = new ArrayList<>();
        List<Column> reads = new ArrayList<>();
        for (Scalar field : argument.fields()) {
            List<Column> columns = getTableColumns(field).orElse(null);
            if (columns != null && field instanceof Scalar.ColumnRef) {
                fields.add("(" + columns.getFirst().sql() + ")");
            } else if (columns != null
                    && spellings.size() == argument.fields().size()
                    && isBuiltIn(metadata, field, columns)) {
                fields.add("(" + spellings.get(fields.size()) + ")");
                computed.add(fields.getLast());
            } else {
                return Optional.empty();
            }
            reads.addAll(columns);
        }
        return new DistinctAggregateFactory(metadata)
                .of(argument.toSql(fields, null), Precision.FINEST).stream()
                        .map(set -> new MaterializedSketch(
                                ((DistinctAggregate.Sketched) set).hash(), reads, computed, List.of()))
                        .findFirst();
    }

    /** Returns empty unless every argument has a sketch. */
    static Optional<SketchMatcher> match(
            Metadata metadata, Aggregate aggregate, Collection<CountedArgument> arguments) {
        Operator input = aggregate.input();
        Map<ColumnId, Scalar> computed = new HashMap<>();
        if (input instanceof Project project) {
            project.assignments().forEach(assignment -> computed.put(assignment.column(), assignment.expression()));
            input = project.input();
        }
        List<Scalar> conjuncts = input instanceof Filter filter ? filter.conjuncts() : List.of();
        if (!((input instanceof Filter filter ? filter.input() : input) instanceof Scan scan)
                || scan.sample() != null
                || (scan.table().isOnly()
                        && scan.table()
                                .getDistributedTable()
                                .orElseThrow()
                                .traits()
                                .partitioned())
                || computed.values().stream().anyMatch(Scalars::returnsSet)) {
            return Optional.empty();
        }
        List<MaterializedSketch.Installed> installed =
                metadata.getSketches(scan.table().getDistributedTable().orElseThrow());
        List<Scalar> keys = aggregate.keys().stream()
                .map(key -> computed.getOrDefault(key, key.toScalar()))
                .toList();
        SketchMatcher matcher = new SketchMatcher(scan.table(), keys, conjuncts);
        return !installed.isEmpty()
                        && arguments.stream().allMatch(argument -> matcher.addSketch(metadata, argument, installed))
                ? Optional.of(matcher)
                : Optional.empty();
    }

    private boolean addSketch(
            Metadata metadata, CountedArgument argument, List<MaterializedSketch.Installed> installed) {
        MaterializedSketch counted = define(metadata, argument).orElse(null);
        Scalar deciding = Scalars.concat(
                keys, conjuncts, Stream.ofNullable(argument.call().filter()).toList());
        List<Column> needed = getTableColumns(deciding).orElse(null);
        if (counted == null
                || needed == null
                || Scalars.contains(deciding, node -> node.traits().isVolatile())) {
            return false;
        }
        installed.stream()
                .filter(sketch -> sketch.groupBy().containsAll(needed)
                        && counted.groupedBy(sketch.groupBy()).name().equals(sketch.name()))
                .min(Comparator.comparingInt(sketch -> sketch.groupBy().size()))
                .ifPresent(sketch -> sketches.put(argument, counted.groupedBy(sketch.groupBy())));
        return sketches.containsKey(argument);
    }

    /** @param arguments one for each distinct aggregate of {@code query} */
    Step.CountDistinct.Materialized createReadings(DistinctAggregateQuery query, List<CountedArgument> arguments) {
        SqlTemplate tail = new TemplateBuilder()
                .append(") AS " + ALIAS)
                .appendAll(
                        " WHERE ",
                        " AND ",
                        conjuncts.stream()
                                .map(conjunct -> render(Scalars.concat(conjunct)))
                                .toList())
                .append(IntStream.rangeClosed(0, keys.size())
                        .mapToObj(DistinctAggregateQuery.Column::name)
                        .collect(joining(", ", ") AS partial (", ")")))
                .build();

        List<Step.CountDistinct.Reading> readings = new ArrayList<>();
        for (CountedArgument argument : arguments) {
            Scalar body = Scalars.createGuarded(argument.call().filter(), Scalars.concat(MaterializedSketch.BODY));
            SqlTemplate head = TemplateBuilder.concat(
                    query.selectOne(readings.size(), DistinctAggregateQuery.Column.name(keys.size()))
                            + " FROM (SELECT ",
                    render(Scalars.concat(Operators.concat(keys, List.of(body)))),
                    " FROM (");
            readings.add(new Step.CountDistinct.Reading(requireNonNull(sketches.get(argument)), head, tail));
        }
        return new Step.CountDistinct.Materialized(table.getDistributedTable().orElseThrow(), readings);
    }

    private SqlTemplate render(Scalar expression) {
        Map<ColumnId, String> names = new HashMap<>();
        table.getColumns().forEach(column -> names.put(column, ALIAS + "." + Quote.identifier(column.getName())));
        return new SqlGenerator(SqlGenerator.Site.WORKER).generateExpression(expression, names);
    }

    /** Returns the table column of each reference in an expression; empty if it reads anything else. */
    private static Optional<List<Column>> getTableColumns(Scalar expression) {
        List<ColumnId> columns = new ArrayList<>();
        Scalars.walk(expression, node -> {
            if (node instanceof Scalar.ColumnRef reference) {
                columns.add(reference.column());
            }
        });
        boolean readsMore =
                Scalars.contains(expression, node -> node instanceof Scalar.Subquery || node instanceof Scalar.WholeRow)
                        || columns.stream().anyMatch(column -> column.getTable().isEmpty() || column.isSystemColumn());
        return readsMore
                ? Optional.empty()
                : Optional.of(columns.stream()
                        .map(column -> column.getDeclaration().orElseThrow())
                        .toList());
    }

    private static boolean isBuiltIn(Metadata metadata, Scalar expression, List<Column> columns) {
        return columns.stream().allMatch(column -> Integer.compareUnsigned(column.baseTypeOid(), FIRST_USER_OID) < 0)
                && !Scalars.contains(
                        expression,
                        node -> (node instanceof Scalar.Slot slot && slot.part() instanceof SqlTemplate.Parameter)
                                || (node instanceof Scalar.Compound call
                                        && call.form() == Scalar.Form.CALL
                                        && metadata.findFunction(call.name())
                                                .filter(function -> !function.builtIn())
                                                .isPresent()));
    }
}
