package dev.shoal.router.planner.aggregate;

import dev.shoal.router.plan.GeneratedNames;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The shards' half of an aggregation under construction: the values of each row, the keys, and the partial aggregates. */
public final class PartialAggregate {
    private final Operator input;
    private final List<ColumnId> keys = new ArrayList<>();
    private final List<Assignment> partials = new ArrayList<>();

    /** The FILTER conditions. Values read them as columns, so that a volatile one is evaluated once. */
    private final List<Assignment> conditions = new ArrayList<>();

    private final List<Assignment> values = new ArrayList<>();

    /** @param input a tree that has not been planned */
    public PartialAggregate(Operator input) {
        this.input = input;
    }

    public Operator getInput() {
        return input;
    }

    public List<ColumnId> getKeys() {
        return List.copyOf(keys);
    }

    public List<Assignment> getPartials() {
        return List.copyOf(partials);
    }

    /** Returns the tree that computes, for each input row, all that the keys and the partial aggregates read. */
    public Operator createValues() {
        return new Project(Project.extend(input, conditions), List.copyOf(values));
    }

    /** Returns the partial aggregate over the planned form of {@link #createValues}. */
    public Aggregate createAggregate(Operator plannedValues, boolean perTask) {
        return new Aggregate(
                perTask ? new Exchange(plannedValues, Exchange.Kind.SHARD_UNION, "") : plannedValues,
                getKeys(),
                null,
                getPartials());
    }

    /** Groups the partial rows by an expression too, and returns its column. */
    public ColumnId addKey(Scalar expression) {
        ColumnId column = addValue(expression);
        if (!keys.contains(column)) {
            keys.add(column);
        }
        return column;
    }

    /** Returns the column that holds an expression for each input row. */
    ColumnId addValue(Scalar expression) {
        return addTo(values, expression);
    }

    /** Returns the name by which generated SQL reads a result of {@link #addValue}. */
    String getValueName(ColumnId value) {
        return GeneratedNames.column(Assignment.getColumns(values).indexOf(value));
    }

    /** Returns a reader of one call's arguments. */
    public CallInput forCall(Scalar.AggregateCall call) {
        return new CallInput(
                call, call.filter() == null ? null : addTo(conditions, Scalars.concat(call.filter(), " IS TRUE")));
    }

    private static ColumnId addTo(List<Assignment> assignments, Scalar expression) {
        if (!new PropertyDeriver().isVolatile(expression)) {
            for (Assignment known : assignments) {
                if (known.expression().equals(expression)) {
                    return known.column();
                }
            }
        }
        assignments.add(
                expression instanceof Scalar.ColumnRef reference
                        ? Assignment.createIdentity(reference.column())
                        : Assignment.create("", expression));
        return assignments.getLast().column();
    }

    /** What one aggregate call reads, from which its partial aggregates are made. */
    public final class CallInput {
        private final Scalar.AggregateCall call;
        private final @Nullable ColumnId condition;
        private final Map<Integer, Scalar> arguments = new HashMap<>();

        private CallInput(Scalar.AggregateCall call, @Nullable ColumnId condition) {
            this.call = call;
            this.condition = condition;
        }

        /** A constant stays where it is, since its type may depend on the function that it is passed to. */
        Scalar getArgument(int index) {
            Scalar argument = call.arguments().get(index);
            return argument instanceof Scalar.Constant
                    ? argument
                    : arguments.computeIfAbsent(
                            index, key -> addValue(guard(argument)).toScalar());
        }

        /** Returns the arguments as a part for {@link Scalars#concat}. */
        Object getArguments() {
            return call.arguments().isEmpty()
                    ? "*"
                    : IntStream.range(0, call.arguments().size())
                            .mapToObj(this::getArgument)
                            .toList();
        }

        /** Returns an expression that is not evaluated, and so cannot fail, for rows that the FILTER rejects. */
        public Scalar guard(Scalar value) {
            return condition == null || value instanceof Scalar.ColumnRef
                    ? value
                    : Scalars.createGuarded(condition.toScalar(), value);
        }

        /** Returns the column of the FILTER condition, which is never NULL. */
        @Nullable
        ColumnId getCondition() {
            return condition == null ? null : addValue(condition.toScalar());
        }

        /** Adds the partial aggregate {@code function(arguments)} under the call's FILTER, and returns its column. */
        public ColumnId addPartial(String function, Object arguments) {
            return addPartial(function, arguments, "");
        }

        /** @param suffix SQL to follow the aggregate, such as a cast */
        ColumnId addPartial(String function, Object arguments, String suffix) {
            ColumnId filter = getCondition();
            Scalar aggregate = filter == null
                    ? Scalars.create(Scalar.Form.CALL, function, function + "(", arguments, ")" + suffix)
                    : Scalars.create(
                            Scalar.Form.CALL,
                            function,
                            function + "(",
                            arguments,
                            ") FILTER (WHERE ",
                            filter,
                            ")" + suffix);
            return addTo(partials, aggregate);
        }
    }
}
