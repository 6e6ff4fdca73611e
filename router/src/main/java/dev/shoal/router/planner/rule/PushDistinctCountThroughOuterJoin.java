package dev.shoal.router.planner.rule;

import dev.shoal.catalog.hash.HashFamily;
import dev.shoal.catalog.hash.KeyHash;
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
import dev.shoal.router.planner.sqlgen.TypeResolver;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Aggregates the nullable side of a left join by its join keys first, so that its distinct counts use sketches or packed values.
 * Valid if the join has only equalities, whose preserved operands are fixed by the grouping keys: all rows of one group then match
 * the same one row of the first aggregate.
 */
final class PushDistinctCountThroughOuterJoin implements DistributionRule {
    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Aggregate aggregate)
                || aggregate.sets() != null
                || !((aggregate.input() instanceof Project project ? project.input() : aggregate.input())
                        instanceof Join join)
                || join.kind() != Join.Kind.LEFT
                || join.isLateral()
                || SelectLists.mayFail(join.right())
                || join.conjuncts().isEmpty()
                || context.getProperties().getEffects(aggregate).isVolatile()
                || context.getPartitioning(join).isPresent()
                || context.getPartitioning(join.right()).isEmpty()) {
            return Optional.empty();
        }
        List<Assignment> computed = aggregate.input() instanceof Project project
                ? project.assignments().stream()
                        .filter(each -> !each.isIdentity())
                        .toList()
                : List.of();
        List<ColumnId> available = Operators.concat(join.left().outputs(), Assignment.getColumns(computed));
        if (!available.containsAll(aggregate.keys())
                || !join.left().outputs().containsAll(Scalars.getColumns(Assignment.getExpressions(computed)))
                || aggregate.expressions().stream()
                        .noneMatch(each -> each instanceof Scalar.AggregateCall call && call.distinct())
                || !aggregate.expressions().stream()
                        .allMatch(each -> isPushable(each, join.right(), context.getMetadata()))) {
            return Optional.empty();
        }
        List<Assignment> innerKeys = new ArrayList<>();
        List<Scalar> conjuncts = new ArrayList<>();
        for (Scalar conjunct : join.conjuncts()) {
            Scalar inner = findInnerOperand(conjunct, join, aggregate.keys(), computed, context.getTypes())
                    .orElse(null);
            if (inner == null) {
                return Optional.empty();
            }
            innerKeys.add(Assignment.create("", inner));
            conjuncts.add(conjunct.mapOperands(operand ->
                    operand.equals(inner) ? innerKeys.getLast().column().toScalar() : operand));
        }
        List<Assignment> pushed = aggregate.aggregates().stream()
                .map(each -> Assignment.create(each.column().getName(), each.expression()))
                .toList();
        Operator grouped = new Aggregate(
                Project.extend(context.reduceBySemiJoins(join.right()), innerKeys),
                Assignment.getColumns(innerKeys),
                null,
                pushed);
        List<Assignment> finalForms = IntStream.range(0, pushed.size())
                .mapToObj(i -> new Assignment(
                        aggregate.aggregates().get(i).column(),
                        createFinalForm(pushed.get(i), grouped, context.getTypes())))
                .toList();
        return Optional.of(new Aggregate(
                Project.extend(new Join(Join.Kind.LEFT, join.left(), grouped, conjuncts), computed),
                aggregate.keys(),
                null,
                finalForms));
    }

    /** Each argument is a column, so that it is NULL in a row that the join adds, and cannot fail for a row that matches nothing. */
    private static boolean isPushable(Scalar aggregate, Operator inner, Metadata metadata) {
        return aggregate instanceof Scalar.AggregateCall call
                && AggregateSplitter.isBuiltInName(metadata, call)
                && (call.distinct() ? Set.of("count") : Set.of("count", "sum", "min", "max"))
                        .contains(call.getSimpleName())
                && call.order().isEmpty()
                && call.arguments().stream().allMatch(Scalar.ColumnRef.class::isInstance)
                && (call.filter() == null || (!call.arguments().isEmpty() && Scalars.cannotFail(call.filter())))
                && inner.outputs().containsAll(Scalars.getColumns(call));
    }

    private static Optional<Scalar> findInnerOperand(
            Scalar conjunct, Join join, List<ColumnId> keys, List<Assignment> computed, TypeResolver types) {
        if (!(conjunct instanceof Scalar.Compound equals && equals.is(Scalar.Form.OPERATOR, "="))
                || Scalars.hasSubquery(conjunct)) {
            return Optional.empty();
        }
        for (List<Scalar> operands :
                List.of(equals.operands(), equals.operands().reversed())) {
            Scalar inner = operands.getFirst();
            Scalar outer = operands.getLast();
            boolean isKey = computed.stream()
                    .anyMatch(each ->
                            keys.contains(each.column()) && each.expression().equals(outer));
            Set<ColumnId> outerColumns = Scalars.getColumns(outer);
            if (join.right().outputs().containsAll(Scalars.getColumns(inner))
                    && join.left().outputs().containsAll(outerColumns)
                    && (isKey
                            || (keys.containsAll(outerColumns)
                                    && outerColumns.stream().allMatch(ColumnId::isEqualityExact)))) {
                List<ColumnId> typed = types.getTypesOf(operands, join).stream()
                        .map(type -> ColumnId.createTyped("", type.declaration()))
                        .toList();
                return Optional.of(inner).filter(found -> matchesOneValue(typed.getFirst(), typed.getLast()));
            }
        }
        return Optional.empty();
    }

    /** Whether no two different inner values equal one outer value. A date converts to a distinct timestamp. */
    private static boolean matchesOneValue(ColumnId inner, ColumnId outer) {
        Set<HashFamily> timestamps = Set.of(HashFamily.TIMESTAMP, HashFamily.TIMESTAMPTZ);
        HashFamily innerFamily = inner.getHash().map(KeyHash::family).orElse(HashFamily.OTHER);
        HashFamily outerFamily = outer.getHash().map(KeyHash::family).orElse(HashFamily.OTHER);
        return inner.isEqualityExact()
                && (inner.hashesLike(outer)
                        || (innerFamily == HashFamily.DATE && timestamps.contains(outerFamily))
                        || (outerFamily == HashFamily.DATE && timestamps.contains(innerFamily))
                        || (innerFamily == HashFamily.TIMESTAMPTZ && outerFamily == HashFamily.TIMESTAMP));
    }

    private static Scalar createFinalForm(Assignment pushed, Operator grouped, TypeResolver types) {
        Scalar.AggregateCall call = (Scalar.AggregateCall) pushed.expression();
        ColumnId value = pushed.column();
        if (call.distinct()) {
            return Scalars.format("coalesce(max({0}), 0)", value);
        }
        return switch (call.getSimpleName()) {
            case "count" ->
                AggregateSplitter.sumCounts(
                        call.arguments().isEmpty() ? Scalars.createCall("coalesce", value, "1") : value);
            case "sum" ->
                Scalars.createCast(
                        Scalars.createCall("sum", value),
                        types.getTypesOf(List.of(value.toScalar()), grouped)
                                .getFirst()
                                .declaration()
                                .baseType());
            default -> Scalars.createCall(call.getSimpleName(), value);
        };
    }
}
