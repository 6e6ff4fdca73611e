package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Operators;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Stops a join from preserving rows that a filter or a join above it would drop anyway. Valid if a conjunct cannot be true where all columns
 * of the other side are NULL.
 */
final class ReduceOuterJoin implements Rule {
    private static final Set<String> COMPARISONS = Set.of("=", "<>", "<", "<=", ">", ">=");

    @Override
    public Optional<Operator> apply(Operator operator, PropertyDeriver properties) {
        Operator reduced =
                switch (operator) {
                    case Filter filter -> reduceInputs(filter, input -> true, filter.conjuncts());
                    case Join join
                    when join.kind() != Join.Kind.FULL ->
                        reduceInputs(
                                join,
                                input -> join.kind() == Join.Kind.INNER || Operators.isSame(input, join.right()),
                                join.conjuncts());
                    default -> operator;
                };
        return Operators.isSame(reduced, operator) ? Optional.empty() : Optional.of(reduced);
    }

    /** Returns {@code operator} itself if no input changes. */
    private static Operator reduceInputs(Operator operator, Predicate<Operator> isRestricted, List<Scalar> conjuncts) {
        for (Operator input : operator.inputs()) {
            Operator reduced = isRestricted.test(input) ? reduce(input, conjuncts) : input;
            if (!Operators.isSame(reduced, input)) {
                return operator.mapInputs(each -> Operators.isSame(each, input) ? reduced : each);
            }
        }
        return operator;
    }

    /** Reduces one join of a tree whose rows matter only if they satisfy {@code conjuncts}. */
    private static Operator reduce(Operator operator, List<Scalar> conjuncts) {
        if (!(operator instanceof Join join)) {
            boolean passesRows = (operator instanceof Filter || operator instanceof Project)
                    && operator.expressions().stream()
                            .noneMatch(value -> Scalars.contains(
                                    value, node -> node.traits().isVolatile()));
            return passesRows ? reduceInputs(operator, input -> true, conjuncts) : operator;
        }
        boolean needsRight = join.kind().preservesLeft() && rejectsNulls(conjuncts, join.right());
        if (needsRight && join.kind() == Join.Kind.FULL) {
            return Project.select(
                    new Join(Join.Kind.LEFT, join.right(), join.left(), join.conjuncts()), join.outputs());
        } else if (needsRight || (join.kind() == Join.Kind.FULL && rejectsNulls(conjuncts, join.left()))) {
            return new Join(needsRight ? Join.Kind.INNER : Join.Kind.LEFT, join.left(), join.right(), join.conjuncts());
        }
        return reduceInputs(join, input -> true, conjuncts);
    }

    private static boolean rejectsNulls(List<Scalar> conjuncts, Operator side) {
        List<ColumnId> columns = side.outputs();
        return conjuncts.stream().anyMatch(conjunct -> rejectsNulls(conjunct, columns));
    }

    /** Only PostgreSQL's own comparisons with a column of a known hash family are taken to be strict. */
    private static boolean rejectsNulls(Scalar condition, List<ColumnId> columns) {
        if (!(condition instanceof Scalar.Compound compound)
                || compound.traits().mayBeUserDefined()) {
            return false;
        }
        boolean hasKnownType =
                Scalars.getHashedColumns(compound.operands()).stream().anyMatch(ColumnId::isPartitionable);
        Predicate<Scalar> isNull = operand -> {
            ColumnId column = Scalars.getHashedColumn(operand);
            return column != null && hasKnownType && columns.contains(column);
        };
        List<Scalar> operands = compound.operands();
        return switch (compound.form()) {
            case AND -> operands.stream().anyMatch(operand -> rejectsNulls(operand, columns));
            case OR -> operands.stream().allMatch(operand -> rejectsNulls(operand, columns));
            case OPERATOR ->
                COMPARISONS.contains(compound.name())
                        && !Scalars.mayTestForNull(compound)
                        && operands.stream().anyMatch(isNull);
            case IN_LIST -> isNull.test(operands.getFirst());
            case IS -> compound.name().equals("is not null") && isNull.test(operands.getFirst());
            case OTHER ->
                Set.of("between", "like", "ilike").contains(compound.name()) && isNull.test(operands.getFirst());
            default -> false;
        };
    }
}
