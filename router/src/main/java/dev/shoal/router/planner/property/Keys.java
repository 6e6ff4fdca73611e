package dev.shoal.router.planner.property;

import dev.shoal.catalog.Column;
import dev.shoal.router.planner.operator.Aggregate;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Join;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.operator.With;
import java.util.Collection;
import java.util.List;

/** Derives uniqueness and nullability. */
public final class Keys {
    private Keys() {}

    /** Whether no two rows of an operator are equal in all of {@code columns}. */
    public static boolean isUnique(Operator operator, Collection<ColumnId> columns) {
        return switch (operator) {
            case Scan scan -> {
                List<ColumnId> primaryKey = scan.table().getPrimaryKey();
                yield !primaryKey.isEmpty() && columns.containsAll(primaryKey);
            }
            case Aggregate aggregate -> aggregate.sets() == null && columns.containsAll(aggregate.keys());
            case Distinct distinct ->
                columns.containsAll(distinct.getComparedColumns()) || isUnique(distinct.input(), columns);
            case Project project ->
                project.expressions().stream().noneMatch(Scalars::returnsSet) && isUnique(project.input(), columns);
            case Filter filter -> isUnique(filter.input(), columns);
            case Sort sort -> isUnique(sort.input(), columns);
            case Limit limit -> isUnique(limit.input(), columns);
            case Window window -> isUnique(window.input(), columns);
            default -> false;
        };
    }

    /** Whether an output column of an operator is never NULL. */
    public static boolean isNotNull(Operator operator, ColumnId column) {
        return switch (operator) {
            case Scan scan ->
                column.getDeclaration().filter(Column::notNull).isPresent()
                        && scan.outputs().contains(column);
            case Join join ->
                (!join.kind().preservesRight() && isNotNull(join.left(), column))
                        || (!join.kind().preservesLeft() && isNotNull(join.right(), column));
            case Aggregate aggregate ->
                aggregate.getCommonKeys().contains(column) && isNotNull(aggregate.input(), column);
            case Operator.Unary unary -> isNotNull(unary.input(), column);
            case With with -> isNotNull(with.body(), column);
            default -> false;
        };
    }
}
