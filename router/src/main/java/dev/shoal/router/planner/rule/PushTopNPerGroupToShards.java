package dev.shoal.router.planner.rule;

import dev.shoal.catalog.function.FunctionProperties;
import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.Exchange;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.property.PropertyDeriver;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * For {@code row_number() OVER (...) <= n}, has each task keep only its first n rows of each partition. Valid for the ranking
 * functions of one window: a row's rank in its task is no greater than its rank overall, and the rows that are dropped come after
 * all that satisfy the condition, so the ranks of those do not change.
 */
final class PushTopNPerGroupToShards implements DistributionRule {
    private static final Set<String> RANKING_FUNCTIONS = Set.of("row_number", "rank", "dense_rank");

    @Override
    public Optional<Operator> apply(Operator operator, RuleContext context) {
        if (!(operator instanceof Filter filter && filter.input() instanceof Window window)
                || window.functions().size() != 1
                || !isRanking((Scalar.WindowCall) window.expressions().getFirst(), context)
                || context.getPartitioning(window.input()).isEmpty()
                || context.getPartitioning(window).isPresent()) {
            return Optional.empty();
        }
        Assignment rank = window.functions().getFirst();
        Assignment taskRank = Assignment.create(rank.column().getName(), rank.expression());
        return filter.conjuncts().stream()
                .flatMap(conjunct -> findUpperBound(conjunct, rank.column().toScalar()).stream())
                .findFirst()
                .flatMap(bound -> {
                    Operator rows = new Exchange(
                            Project.select(
                                    context.plan(window.input()), window.input().outputs()),
                            Exchange.Kind.SHARD_UNION,
                            "");
                    Scalar isFirst = Scalars.create(Scalar.Form.OPERATOR, "<=", taskRank.column(), " <= ", bound);
                    return context.merge(Project.select(
                            new Filter(new Window(rows, List.of(taskRank)), List.of(isFirst)), rows.outputs()));
                })
                .map(rows -> filter.withInput(window.withInput(rows)));
    }

    private static boolean isRanking(Scalar.WindowCall call, RuleContext context) {
        String name = call.function().name();
        return RANKING_FUNCTIONS.contains(name)
                && context.getMetadata()
                        .findFunction(name)
                        .filter(FunctionProperties::builtIn)
                        .isPresent()
                && isSameOnEveryNode(call);
    }

    private static boolean isSameOnEveryNode(Scalar expression) {
        return PropertyDeriver.isShippable(expression)
                && !Scalars.contains(
                        expression,
                        node -> node instanceof Scalar.Subquery || node.traits().isVolatile());
    }

    private static Optional<Scalar> findUpperBound(Scalar conjunct, Scalar rank) {
        if (!(conjunct instanceof Scalar.Compound comparison)
                || comparison.operands().size() < 2) {
            return Optional.empty();
        }
        Scalar first = comparison.operands().getFirst();
        Scalar last = comparison.operands().getLast();
        boolean isBuiltIn =
                comparison.form() == Scalar.Form.OPERATOR || comparison.name().equals("between");
        Scalar bound = first.equals(rank) && Set.of("=", "<", "<=", "between").contains(comparison.name())
                ? last
                : last.equals(rank) && Set.of("=", ">", ">=").contains(comparison.name()) ? first : null;
        return Optional.ofNullable(bound)
                .filter(value -> isBuiltIn && Scalars.getColumns(value).isEmpty() && isSameOnEveryNode(value));
    }
}
