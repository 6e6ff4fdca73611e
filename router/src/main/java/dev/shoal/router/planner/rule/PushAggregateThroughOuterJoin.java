package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.aggregate.AggregateSplitter;
import dev.shoal.router.planner.aggregate.PartialAggregate;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Aggregates the one partitioned input of a join that the coordinator evaluates, so that partial rows move in place of its rows.
 * Valid if that input is grouped by all that the rest of the query reads of it, and each aggregate is either split over its
 * columns or ignores duplicates. There must be a key: without one, a partial aggregate returns a row for empty input.
 */
final class PushAggregateThroughOuterJoin implements DistributionRule {
    /** These skip NULLs, so the rows that an outer join adds do not count, just as the NULL partials in them do not. */
    private static final Set<String> NULL_SKIPPING = Set.of("count", "sum", "avg", "min", "max", "stddev", "variance");

    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        PropertyDeriver properties = context.getProperties();
        if (!(operator instanceof Aggregate aggregate)
                || properties.getEffects(aggregate).isVolatile()
                || context.getPartitioning(aggregate.input()).isPresent()) {
            return Optional.empty();
        }
        List<Operator> path = new ArrayList<>(List.of(aggregate));
        while (path.size() == 1 || hasJoinBelow(path.getLast())) {
            List<Operator> readers = Operators.getChildren(path.getLast()).stream()
                    .filter(properties::readsShards)
                    .toList();
            if (readers.size() != 1
                    || path.getLast().inputs().stream()
                            .noneMatch(input -> Operators.isSame(input, readers.getFirst()))) {
                return Optional.empty();
            }
            path.add(readers.getFirst());
            if (properties.isSelfContained(path.getLast())
                    && context.getPartitioning(path.getLast()).isPresent()) {
                return SelectLists.mayFail(path.getLast())
                        ? Optional.empty()
                        : new Rewrite(aggregate, path, context).apply();
            }
        }
        return Optional.empty();
    }

    private static boolean hasJoinBelow(Operator operator) {
        return operator instanceof Join
                || ((operator instanceof Filter || operator instanceof Project)
                        && hasJoinBelow(operator.inputs().getFirst()));
    }

    private static final class Rewrite {
        private final Aggregate aggregate;
        private final RuleContext context;

        /** The operators between the aggregate and {@code source}, from the lowest. */
        private final List<Operator> between;

        private final Operator source;
        private final List<ColumnId> sourceColumns;
        private final PartialAggregate partial;

        Rewrite(Aggregate aggregate, List<Operator> path, RuleContext context) {
            this.aggregate = aggregate;
            this.context = context;
            this.between = new ArrayList<>(path.subList(1, path.size() - 1).reversed());
            this.source = path.getLast();
            this.sourceColumns = source.outputs();
            this.partial = new PartialAggregate(context.reduceBySemiJoins(source));
        }

        Optional<Operator> apply() {
            Optional<List<Assignment>> finalForms = splitAggregates();
            if (finalForms.isEmpty()) {
                return Optional.empty();
            }
            replaceComparedOperands();
            Set<ColumnId> read = Scalars.getColumns(Assignment.getExpressions(finalForms.get()));
            read.addAll(aggregate.keys());
            for (Operator operator : between) {
                read.addAll(Scalars.getColumns(
                        operator instanceof Project project
                                ? project.assignments().stream()
                                        .filter(each -> !each.isIdentity())
                                        .map(Assignment::expression)
                                        .toList()
                                : operator.expressions()));
                operator.inputs().forEach(input -> read.addAll(Operators.getFreeColumns(input)));
            }
            sourceColumns.stream().filter(read::contains).forEach(column -> partial.addKey(column.toScalar()));
            Operator values = partial.createValues();
            if (partial.getKeys().isEmpty() || context.getPartitioning(values).isEmpty()) {
                return Optional.empty();
            }
            return context.merge(partial.createAggregate(context.plan(values), true))
                    .filter(rows -> partial.getKeys().stream().allMatch(this::isEqualityExact))
                    .map(rows -> new Aggregate(rebuild(rows), aggregate.keys(), aggregate.sets(), finalForms.get()));
        }

        private boolean isEqualityExact(ColumnId key) {
            return ColumnId.createTyped("", context.getTypes().getType(key).declaration())
                    .isEqualityExact();
        }

        private Optional<List<Assignment>> splitAggregates() {
            List<Scalar.AggregateCall> calls = aggregate.expressions().stream()
                    .flatMap(expression ->
                            expression instanceof Scalar.AggregateCall call ? Stream.of(call) : Stream.empty())
                    .toList();
            AggregateSplitter all = new AggregateSplitter(
                    context.getMetadata(), context.getTypes(), new PartialAggregate(aggregate.input()), calls);
            AggregateSplitter splitter = new AggregateSplitter(
                    context.getMetadata(),
                    context.getTypes(),
                    partial,
                    calls.stream().filter(this::readsOnlySource).toList());
            List<Assignment> finalForms = new ArrayList<>();
            for (Assignment assignment : aggregate.aggregates()) {
                Optional<Scalar> finalForm;
                if (!(assignment.expression() instanceof Scalar.AggregateCall call)) {
                    finalForm = Optional.of(assignment.expression())
                            .filter(other -> other instanceof Scalar.Compound compound
                                    && compound.name().equals("grouping"));
                } else if (readsOnlySource(call) && all.isBuiltIn(call)) {
                    finalForm = splitter.split(call);
                } else if (call.getSimpleName().equals("count")
                        && call.operands().isEmpty()
                        && all.isBuiltIn(call)) {
                    finalForm = Optional.of(AggregateSplitter.sumCounts(
                            Scalars.createCall("coalesce", partial.forCall(call).addPartial("count", "*"), "1")));
                } else {
                    finalForm = all.ignoresDuplicates(call) ? Optional.of(call) : Optional.empty();
                }
                if (finalForm.isEmpty()) {
                    return Optional.empty();
                }
                finalForms.add(new Assignment(assignment.column(), finalForm.get()));
            }
            return Optional.of(finalForms);
        }

        /** Its argument must be NULL where the source's columns are, and safe to compute for rows that match nothing. */
        private boolean readsOnlySource(Scalar.AggregateCall call) {
            return NULL_SKIPPING.contains(call.getSimpleName())
                    && !call.distinct()
                    && call.arguments().size() == 1
                    && call.operands().stream()
                            .allMatch(operand -> isComputableOnSource(operand) && Scalars.cannotFail(operand))
                    && !Scalars.contains(call.arguments().getFirst(), node -> !propagatesNull(node));
        }

        private static boolean propagatesNull(Scalar node) {
            return node instanceof Scalar.Compound compound
                    ? compound.form() == Scalar.Form.OPERATOR
                            && Set.of("+", "-", "*").contains(compound.name())
                    : !(node instanceof Scalar.WholeRow);
        }

        private boolean isComputableOnSource(Scalar expression) {
            Set<ColumnId> columns = Scalars.getColumns(expression);
            return !columns.isEmpty()
                    && sourceColumns.containsAll(columns)
                    && !Scalars.hasSubquery(expression)
                    && PropertyDeriver.isShippable(expression);
        }

        /** Grouping by {@code day(t.time)} in {@code day(t.time) = other.day} leaves far fewer rows than by the column. */
        private void replaceComparedOperands() {
            if (!between.isEmpty() && between.getFirst() instanceof Join join) {
                between.set(
                        0,
                        join.mapExpressions(conjunct -> conjunct instanceof Scalar.Compound equals
                                        && equals.is(Scalar.Form.OPERATOR, "=")
                                ? equals.mapOperands(operand -> isComputableOnSource(operand)
                                                && Scalars.getFields(operand).size() == 1
                                        ? partial.addKey(operand).toScalar()
                                        : operand)
                                : conjunct));
            }
        }

        private Operator rebuild(Operator partialRows) {
            Operator rebuilt = partialRows;
            for (Operator operator : between) {
                Operator input = rebuilt;
                rebuilt = operator instanceof Project project
                        ? Project.extend(
                                input,
                                project.assignments().stream()
                                        .filter(each -> !each.isIdentity())
                                        .toList())
                        : operator.mapInputs(old -> context.getProperties().readsShards(old) ? input : old);
            }
            return rebuilt;
        }
    }
}
