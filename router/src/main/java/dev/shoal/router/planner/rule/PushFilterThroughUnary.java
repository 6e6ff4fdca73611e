package dev.shoal.router.planner.rule;

import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.operator.With;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Moves conjuncts below a projection, a sort, a grouping, a window or a WITH clause. Valid for conjuncts on columns that the
 * operator passes on. If it compares rows, it must treat different values of those columns separately, and no conjunct may
 * be able to distinguish equal ones. An aggregate without keys returns a row for empty input, so nothing passes it.
 */
final class PushFilterThroughUnary implements Rule {
    @Override
    public Optional<Operator> apply(Operator operator, PropertyDeriver properties) {
        if (!(operator instanceof Filter filter)) {
            return Optional.empty();
        }
        Map<ColumnId, Scalar> passedOn = findPassedColumns(filter.input());
        Conjuncts.Partition split = Conjuncts.partitionByMovability(filter.conjuncts(), passedOn.keySet(), properties);
        if (passedOn.isEmpty() || split.matching().isEmpty()) {
            return Optional.empty();
        }
        List<Scalar> pushed = split.matching().stream()
                .map(conjunct -> Scalars.substitute(conjunct, passedOn))
                .toList();
        Operator filtered = filter.input() instanceof With with
                ? new With(with.recursive(), with.ctes(), Filter.create(with.body(), pushed))
                : filter.input().mapInputs(input -> Filter.create(input, pushed));
        return Optional.of(Filter.create(filtered, split.others()));
    }

    /** Returns the input column for each output column that a conjunct may read below the operator. */
    private static Map<ColumnId, Scalar> findPassedColumns(Operator operator) {
        Map<ColumnId, Scalar> passedOn = new HashMap<>();
        if (operator instanceof Project project) {
            project.assignments().stream()
                    .filter(assignment -> assignment.expression() instanceof Scalar.ColumnRef)
                    .forEach(assignment -> passedOn.put(assignment.column(), assignment.expression()));
            return passedOn;
        }
        Stream<ColumnId> columns =
                switch (operator) {
                    case Sort sort -> sort.outputs().stream();
                    case With with -> with.outputs().stream();
                    case Aggregate aggregate ->
                        aggregate.getCommonKeys().stream().filter(ColumnId::isEqualityExact);
                    case Distinct distinct ->
                        distinct.getComparedColumns().stream().filter(ColumnId::isEqualityExact);
                    case Window window ->
                        window.input().outputs().stream()
                                .filter(ColumnId::isEqualityExact)
                                .filter(column ->
                                        window.getPartitionColumns().stream().allMatch(keys -> keys.contains(column)));
                    default -> Stream.empty();
                };
        columns.forEach(column -> passedOn.put(column, column.toScalar()));
        return passedOn;
    }
}
