package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.aggregate.AggregateSplitter;
import dev.shoal.router.planner.metadata.Metadata;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.SetOperation;
import dev.shoal.router.planner.operator.With;
import dev.shoal.router.planner.sqlgen.TypeResolver;
import dev.shoal.sql.ast.query.Query;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Aggregates the inner join in place of a left join on any condition, such as a calendar's date range, and then adds the groups
 * without a match. A distinct count can then use sketches or packed values. Valid if the keys come from the preserved side,
 * which gives the same rows twice, and if every aggregate ignores the rows that the left join adds.
 */
final class AggregateMatchedRows implements DistributionRule {
    private static final Set<String> NULL_IGNORING_AGGREGATES = Set.of("count", "sum", "avg", "min", "max");

    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Aggregate aggregate)
                || aggregate.sets() != null
                || !((aggregate.input() instanceof Project project ? project.input() : aggregate.input())
                        instanceof Join join)
                || aggregate.expressions().stream()
                        .noneMatch(each -> each instanceof Scalar.AggregateCall call && call.distinct())
                || join.kind() != Join.Kind.LEFT
                || join.isLateral()
                || context.getProperties().getEffects(aggregate).isVolatile()
                || !context.getProperties().getEffects(join.left()).isRepeatable()
                || context.getProperties().readsShards(join.left())
                || !context.hasOneSnapshot()
                || context.getPartitioning(join).isPresent()) {
            return Optional.empty();
        }
        List<Assignment> computed = aggregate.input() instanceof Project project
                ? project.assignments().stream()
                        .filter(each -> !each.isIdentity())
                        .toList()
                : List.of();
        Operator preserved = Project.extend(join.left(), computed);
        Operator matched =
                Project.extend(new Join(Join.Kind.INNER, join.left(), join.right(), join.conjuncts()), computed);
        boolean applies = preserved.outputs().containsAll(aggregate.keys())
                && join.left().outputs().containsAll(Scalars.getColumns(Assignment.getExpressions(computed)))
                && computed.stream().noneMatch(each -> Scalars.returnsSet(each.expression()))
                && aggregate.expressions().stream()
                        .allMatch(call -> ignoresUnmatchedRows(call, join.right(), context.getMetadata()))
                && Operators.findAll(aggregate, With.class).isEmpty();
        if (!applies) {
            return Optional.empty();
        }
        Operator matchedGroups = Operators.copy(aggregate.withInput(matched));
        return context.getPartitioning(matchedGroups.inputs().getFirst())
                .map(partitioning -> addUnmatchedGroups(aggregate, matchedGroups, preserved, context.getTypes()));
    }

    private static boolean ignoresUnmatchedRows(Scalar aggregate, Operator nullable, Metadata metadata) {
        return aggregate instanceof Scalar.AggregateCall call
                && NULL_IGNORING_AGGREGATES.contains(call.getSimpleName())
                && AggregateSplitter.isBuiltInName(metadata, call)
                && call.arguments().size() == 1
                && call.arguments().getFirst() instanceof Scalar.ColumnRef argument
                && nullable.outputs().contains(argument.column());
    }

    /** A group has at most one row with results, so their maximum selects it. */
    private static Operator addUnmatchedGroups(
            Aggregate aggregate, Operator matchedGroups, Operator preserved, TypeResolver types) {
        int keyCount = aggregate.keys().size();
        List<Assignment> emptyGroup = new ArrayList<>(
                aggregate.keys().stream().map(Assignment::createIdentity).toList());
        types.getTypes(matchedGroups).stream()
                .skip(keyCount)
                .forEach(type -> emptyGroup.add(Assignment.create(
                        "", Scalars.createCast(Scalars.NULL, type.declaration().baseType()))));
        List<ColumnId> columns =
                aggregate.outputs().stream().map(ColumnId::copy).toList();
        Operator groups = new SetOperation(
                Query.SetOperation.Kind.UNION,
                true,
                List.of(matchedGroups, Operators.copy(new Project(preserved, emptyGroup))),
                columns);
        List<Assignment> results = new ArrayList<>();
        for (Assignment each : aggregate.aggregates()) {
            boolean isCount =
                    ((Scalar.AggregateCall) each.expression()).getSimpleName().equals("count");
            results.add(new Assignment(
                    each.column(),
                    Scalars.format(
                            isCount ? "coalesce(max({0}), 0)" : "max({0})", columns.get(keyCount + results.size()))));
        }
        List<Assignment> keys = IntStream.range(0, keyCount)
                .mapToObj(index -> new Assignment(
                        aggregate.keys().get(index), columns.get(index).toScalar()))
                .toList();
        return new Aggregate(Project.extend(groups, keys), aggregate.keys(), null, results);
    }
}
