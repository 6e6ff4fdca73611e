package dev.shoal.router.planner.analyzer;

import dev.shoal.router.planner.operator.Assignment;
import dev.shoal.router.planner.operator.ColumnId;
import dev.shoal.router.planner.operator.Distinct;
import dev.shoal.router.planner.operator.Filter;
import dev.shoal.router.planner.operator.Limit;
import dev.shoal.router.planner.operator.LockRows;
import dev.shoal.router.planner.operator.Operator;
import dev.shoal.router.planner.operator.Project;
import dev.shoal.router.planner.operator.Scalar;
import dev.shoal.router.planner.operator.Scalars;
import dev.shoal.router.planner.operator.Scan;
import dev.shoal.router.planner.operator.Sort;
import dev.shoal.router.planner.operator.SortKey;
import dev.shoal.router.planner.operator.Window;
import dev.shoal.router.planner.property.PropertyDeriver;
import dev.shoal.sql.ast.query.Expression;
import dev.shoal.sql.ast.query.Query;
import dev.shoal.sql.ast.query.Select;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Builds the operators of one query's clauses, in the order in which SQL evaluates them. */
final class SelectAnalyzer {
    private final QueryAnalyzer analyzer;
    private final Query query;
    private final NameScope outer;
    private final Scan.@Nullable Lock inheritedLock;

    /** The select list, then the expressions that only ORDER BY or DISTINCT ON have. */
    private final List<NamedValue> targets = new ArrayList<>();

    private int visibleCount;

    SelectAnalyzer(QueryAnalyzer analyzer, Query query, NameScope outer, Scan.@Nullable Lock inheritedLock) {
        this.analyzer = analyzer;
        this.query = query;
        this.outer = outer;
        this.inheritedLock = inheritedLock;
    }

    AnalyzedQuery analyzeSelect(Select select) {
        AnalyzedFrom from = new FromAnalyzer(analyzer, outer, query.locks(), inheritedLock)
                .analyzeList(select.from(), Namespace.EMPTY);
        SelectState state = new SelectState(from.operator(), select.windows());
        NameScope scope = outer.enterSelect(from.namespace(), state);
        Operator input = Filter.create(from.operator(), analyzeCondition(select.where(), scope));
        targets.addAll(analyzer.analyzeTargets(select.targets(), scope));
        visibleCount = targets.size();
        List<Integer> order = findTargets(
                query.order().stream().map(Query.SortItem::expression).toList(), scope);
        List<Integer> distinctOn = findTargets(select.distinctOn(), scope);
        List<Scalar> having = analyzeCondition(select.having(), scope);
        List<Assignment> windowFunctions = state.getWindowFunctions();
        if (select.groupBy() != null
                || select.having() != null
                || !state.getAggregates().isEmpty()) {
            GroupingAnalyzer grouping = new GroupingAnalyzer(analyzer, scope, state, targets.subList(0, visibleCount));
            grouping.analyzeGroupBy(select.groupBy());
            for (int i = 0; i < targets.size(); i++) {
                targets.set(
                        i,
                        new NamedValue(
                                targets.get(i).name(),
                                grouping.rewriteTarget(i, targets.get(i).value())));
            }
            having = having.stream().map(grouping::rewrite).toList();
            windowFunctions = windowFunctions.stream()
                    .map(function -> new Assignment(function.column(), grouping.rewrite(function.expression())))
                    .toList();
            input = Filter.create(grouping.createAggregate(input), having);
        }
        input = windowFunctions.isEmpty() ? input : addWindow(input, windowFunctions);
        return finish(input, order, select.distinct() ? distinctOn : null);
    }

    /**
     * A volatile or set-returning key of a window is evaluated once, below the window, and equal expressions in the select list read
     * that value.
     */
    private Operator addWindow(Operator input, List<Assignment> functions) {
        Map<Scalar, Assignment> keys = new LinkedHashMap<>();
        UnaryOperator<Scalar> computeOnce = key -> Scalars.contains(
                        key, node -> node.traits().isVolatile() || node.traits().returnsSet())
                ? keys.computeIfAbsent(key, value -> Assignment.create("", value))
                        .column()
                        .toScalar()
                : key;
        List<Assignment> rewritten = new ArrayList<>();
        for (Assignment function : functions) {
            Scalar.WindowCall call = (Scalar.WindowCall) function.expression();
            rewritten.add(new Assignment(
                    function.column(),
                    new Scalar.WindowCall(
                            call.function(),
                            call.partition().stream().map(computeOnce).toList(),
                            SortKey.mapAll(call.order(), computeOnce),
                            call.frame())));
        }
        if (!keys.isEmpty()) {
            targets.replaceAll(target -> new NamedValue(
                    target.name(),
                    Scalars.replace(target.value(), node -> keys.containsKey(node) ? computeOnce.apply(node) : null)));
        }
        return new Window(Project.extend(input, List.copyOf(keys.values())), List.copyOf(rewritten));
    }

    /** Adds the clauses that follow a set operation or VALUES. */
    AnalyzedQuery addOrderAndPaging(AnalyzedQuery body) {
        if (query.order().isEmpty() && query.paging().equals(Query.Paging.NONE)) {
            return body;
        }
        analyzer.types.addProducer(body.operator());
        targets.addAll(NamedValue.zip(body.names(), body.operator().outputs()));
        visibleCount = targets.size();
        NameScope scope =
                outer.enter(Namespace.create(Namespace.Item.create("*VALUES*", List.copyOf(targets), null, null)));
        return finish(
                body.operator(),
                findTargets(
                        query.order().stream().map(Query.SortItem::expression).toList(), scope),
                null);
    }

    private List<Scalar> analyzeCondition(@Nullable Expression condition, NameScope scope) {
        return condition == null ? List.of() : Scalars.getConjuncts(analyzer.analyzeExpression(condition, scope));
    }

    /** Returns the index of the target that an item names or numbers, as ORDER BY and GROUP BY may. */
    static OptionalInt findReferencedTarget(Expression item, List<NamedValue> selectList) {
        return switch (item.unwrap()) {
            case Expression.Literal literal
            when literal.getIntegerValue().isPresent() ->
                OptionalInt.of((int) literal.getIntegerValue().getAsLong() - 1);
            case Expression.ColumnName column
            when column.names().size() == 1 ->
                IntStream.range(0, selectList.size())
                        .filter(i ->
                                selectList.get(i).name().equals(column.names().getFirst()))
                        .findFirst();
            default -> OptionalInt.empty();
        };
    }

    /** Returns the index of each item's target, which it adds if no equal one exists. */
    private List<Integer> findTargets(List<Expression> items, NameScope scope) {
        List<Integer> indexes = new ArrayList<>();
        for (Expression item : items) {
            OptionalInt referenced = findReferencedTarget(item, targets.subList(0, visibleCount));
            Scalar value = referenced.isPresent()
                    ? targets.get(referenced.getAsInt()).value()
                    : analyzer.analyzeExpression(item, scope);
            if (referenced.isEmpty() && !NamedValue.getValues(targets).contains(value)) {
                targets.add(new NamedValue("", value));
            }
            boolean isOwnValue =
                    Scalars.contains(value, node -> node.traits().isVolatile() || node instanceof Scalar.Constant);
            indexes.add(
                    referenced.isPresent() && isOwnValue
                            ? referenced.getAsInt()
                            : NamedValue.getValues(targets).indexOf(value));
        }
        return indexes;
    }

    /** @param distinctOn indexes of targets; empty for a plain DISTINCT, and null without DISTINCT */
    private AnalyzedQuery finish(Operator input, List<Integer> order, @Nullable List<Integer> distinctOn) {
        List<Assignment> assignments = createAssignments(input);
        List<SortKey> sortKeys = IntStream.range(0, order.size())
                .mapToObj(i -> new SortKey(
                        assignments.get(order.get(i)).column().toScalar(),
                        analyzer.expressions.getDirection(query.order().get(i))))
                .toList();
        List<Assignment> postponed = distinctOn == null ? findPostponed(assignments, order) : List.of();
        Operator result = new Project(input, createEarlyAssignments(input, assignments, postponed));
        if (distinctOn != null) {
            List<ColumnId> on = distinctOn.stream()
                    .map(index -> assignments.get(index).column())
                    .toList();
            result = new Distinct(result, on, on.isEmpty() ? List.of() : sortKeys);
        }
        result = sortKeys.isEmpty() ? result : new Sort(result, sortKeys);
        boolean hasPaging = !query.paging().equals(Query.Paging.NONE);
        if (!query.locks().isEmpty() || (inheritedLock != null && (hasPaging || !sortKeys.isEmpty()))) {
            result = new LockRows(result);
        }
        boolean addsRows = Assignment.getExpressions(postponed).stream().anyMatch(Scalars::returnsSet);
        result = addsRows ? Project.extend(result, postponed) : result;
        result = hasPaging ? addLimit(result) : result;
        result = addsRows ? result : Project.extend(result, postponed);
        return new AnalyzedQuery(
                Project.select(result, Assignment.getColumns(assignments.subList(0, visibleCount))),
                NamedValue.getNames(targets.subList(0, visibleCount)));
    }

    /** An input column keeps its identity the first time that it is a target. */
    private List<Assignment> createAssignments(Operator input) {
        Set<ColumnId> unused = new HashSet<>(input.outputs());
        return targets.stream()
                .map(target -> target.value() instanceof Scalar.ColumnRef reference && unused.remove(reference.column())
                        ? Assignment.createIdentity(reference.column())
                        : Assignment.create(target.name(), target.value()))
                .toList();
    }

    /**
     * Returns the targets to evaluate after the sort, as PostgreSQL does: set-returning ones, whose rows keep their order
     * that way, those that call a user's function, which may fail for a row beyond the limit, and those that need the
     * coordinator, so that the shards can still sort and limit.
     */
    private List<Assignment> findPostponed(List<Assignment> assignments, List<Integer> order) {
        boolean sortsSets = order.stream()
                .anyMatch(index -> Scalars.returnsSet(assignments.get(index).expression()));
        if ((order.isEmpty() && !query.paging().limited()) || query.paging().withTies() || sortsSets) {
            return List.of();
        }
        return IntStream.range(0, assignments.size())
                .filter(index -> !order.contains(index))
                .mapToObj(assignments::get)
                .filter(target -> Scalars.returnsSet(target.expression())
                        || !PropertyDeriver.isShippable(target.expression())
                        || (query.paging().limited() && callsUserFunction(target.expression())))
                .toList();
    }

    /** A subquery is left out, since only the shards may be able to evaluate it cheaply. */
    private static boolean callsUserFunction(Scalar target) {
        return !Scalars.hasSubquery(target)
                && Scalars.contains(
                        target,
                        node -> node instanceof Scalar.Compound call
                                && call.form() == Scalar.Form.CALL
                                && call.traits().mayBeUserDefined());
    }

    private static List<Assignment> createEarlyAssignments(
            Operator input, List<Assignment> all, List<Assignment> postponed) {
        List<Assignment> early = new ArrayList<>(all);
        early.removeAll(postponed);
        Set<ColumnId> missing = Scalars.getColumns(Assignment.getExpressions(postponed));
        missing.retainAll(input.outputs());
        Assignment.getColumns(early).forEach(missing::remove);
        missing.forEach(column -> early.add(Assignment.createIdentity(column)));
        return early;
    }

    private Operator addLimit(Operator input) {
        Query.Paging paging = query.paging();
        Scalar offset = paging.offset() == null ? null : analyzer.analyzeExpression(paging.offset(), outer);
        Scalar count = paging.count() != null
                ? analyzer.analyzeExpression(paging.count(), outer)
                : paging.limited() ? Scalars.createInteger(1) : null;
        return new Limit(input, count, Scalars.createInteger(0).equals(offset) ? null : offset, paging.withTies());
    }
}
